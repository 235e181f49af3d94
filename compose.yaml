# POSTGRES_PASSWORD=... docker compose up; the link that creates the admin is in the output.
x-environment: &environment
  DATABASE_URL: postgres://postgres@postgres/postgres
  # Outside the URL, a password may hold any character.
  PGPASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD}
  # With a key, secrets can be stored.
  SKILLOPS_SECRET_KEY: ${SKILLOPS_SECRET_KEY:-}
  SKILLOPS_NEW_SECRET_KEY: ${SKILLOPS_NEW_SECRET_KEY:-}
  # Other containers call http://skillops:3000.
  SKILLOPS_ALLOWED_HOSTS: skillops,${SKILLOPS_ALLOWED_HOSTS:-}
  SKILLOPS_SKILLS_DIR: /project/skills
  SKILLOPS_SANDBOX: ${SKILLOPS_SANDBOX:-}

x-server: &server
  build: .
  init: true
  restart: unless-stopped
  # SKILLOPS_SANDBOX=bubblewrap needs this line too. docs/sandbox.md says what it gives up.
  # security_opt: ["seccomp=unconfined", "apparmor=unconfined", "systempaths=unconfined"]
  # Running calls get 60 s to finish.
  stop_grace_period: 75s
  depends_on:
    postgres: { condition: service_healthy }

# The folder that holds `skills`, because skills may import modules that lie beside it.
x-project: &project "${SKILLOPS_PROJECT_DIR:-.}:/project:ro"

services:
  # The gateway answers agents itself, and passes the console and the rest of the API on to control.
  skillops:
    <<: *server
    command: ["skillops", "serve", "--role", "gateway", "--workers", "${SKILLOPS_GATEWAYS:-1}"]
    ports: ["127.0.0.1:3000:3000"]
    environment:
      <<: *environment
      SKILLOPS_CONTROL_URL: http://control:3000
    volumes: ["data:/data", *project]
  control:
    <<: *server
    command: ["skillops", "serve", "--role", "control"]
    environment:
      <<: *environment
      SKILLOPS_BEHIND_PROXY: "true"
    volumes: ["control:/data", *project]
  worker:
    <<: *server
    command: ["skillops", "serve", "--role", "worker"]
    environment: *environment
    volumes: ["worker:/data", *project]
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: ["CMD", "pg_isready", "-h", "127.0.0.1", "-U", "postgres"]
      interval: 2s
      retries: 30
volumes:
  data:
  control:
  worker:
  postgres:
