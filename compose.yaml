# POSTGRES_PASSWORD=... docker compose up; the link that creates the admin is in the output.
services:
  skillops:
    build: .
    init: true
    restart: unless-stopped
    ports: ["127.0.0.1:3000:3000"]
    environment:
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
    # SKILLOPS_SANDBOX=bubblewrap needs this line too. docs/sandbox.md says what it gives up.
    # security_opt: ["seccomp=unconfined", "apparmor=unconfined", "systempaths=unconfined"]
    # The folder that holds `skills`, because skills may import modules that lie beside it.
    volumes: ["data:/data", "${SKILLOPS_PROJECT_DIR:-.}:/project:ro"]
    # Running calls get 60 s to finish.
    stop_grace_period: 75s
    depends_on:
      postgres: { condition: service_healthy }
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
  postgres:
