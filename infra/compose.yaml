# Needs SGRDB_PROJECT (a folder that uid 1000 can write), POSTGRES_PASSWORD (letters and digits) and
# PREFECT_AUTH (user:password). In that project's sgrdb.toml: [compute] scheduler = "tcp://scheduler:8786".

x-sgrdb: &sgrdb
  build: { context: .., dockerfile: infra/Dockerfile }
  init: true
  restart: unless-stopped
  volumes:
    - ${SGRDB_PROJECT:?the project folder}:/project
    - cache:/cache

services:
  postgres:
    image: postgres:16
    restart: unless-stopped
    environment:
      POSTGRES_USER: prefect
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?a password for the database}
    volumes: [database:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, -U, prefect]
      interval: 5s
      retries: 20

  prefect:
    <<: *sgrdb
    volumes: []
    command: prefect server start --host 0.0.0.0
    environment:
      PREFECT_SERVER_DATABASE_CONNECTION_URL: postgresql+asyncpg://prefect:${POSTGRES_PASSWORD}@postgres/prefect
      PREFECT_SERVER_API_AUTH_STRING: ${PREFECT_AUTH:?user and password for the UI}
      PREFECT_SERVER_UI_API_URL: /api
      PREFECT_SERVER_UI_STATIC_DIRECTORY: /home/sgrdb/ui
    ports: ["127.0.0.1:4200:4200"]
    depends_on:
      postgres: { condition: service_healthy }
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:4200/api/health')"]
      interval: 10s
      retries: 30

  flows:
    <<: *sgrdb
    command: sgrdb serve
    environment:
      PREFECT_API_URL: http://prefect:4200/api
      PREFECT_API_AUTH_STRING: ${PREFECT_AUTH}
      SGRDB_TAP_USER:
      SGRDB_TAP_PASSWORD:
    depends_on:
      prefect: { condition: service_healthy }
      worker: { condition: service_started }

  # Dask has no password, so its port is not published.
  scheduler:
    <<: *sgrdb
    command: dask scheduler --no-dashboard

  worker:
    <<: *sgrdb
    command: dask worker tcp://scheduler:8786 --nthreads 1 --memory-limit 0 --no-dashboard
    depends_on: [scheduler]
    deploy: { replicas: 2 }

volumes:
  cache:
  database:
