# POSTGRES_PASSWORD=... docker compose up; the link that creates the admin is in the output.
services:
  skillops:
    build: .
    init: true
    ports: ["127.0.0.1:3000:3000"]
    environment:
      DATABASE_URL: postgres://postgres:${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD}@postgres/postgres
    volumes: ["data:/data", "./skills:/skills:ro"]
    # Running calls get 60 s to finish.
    stop_grace_period: 75s
    depends_on:
      postgres: { condition: service_healthy }
  postgres:
    image: postgres:17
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
