# Copy env.example to .env first. docs/operating/containers.md is the guide.
name: oct-triage

x-service: &service
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  stop_grace_period: 30s
  logging:
    driver: json-file
    options: {max-size: 20m, max-file: "10"}

x-check: &check
  interval: 30s
  timeout: 20s
  start_period: 5m

x-settings: &settings
  OCT_TRIAGE_HOME: /data
  OCT_TRIAGE_SECRET_KEY: ${OCT_TRIAGE_SECRET_KEY:?set it in docker/.env; see env.example}
  # The password goes apart from the URL, so that it may hold any character.
  DATABASE_URL: postgres://triage@postgres:5432/triage
  PGPASSWORD: &postgres-password ${POSTGRES_PASSWORD:?set it in docker/.env; see env.example}
  CELERY_BROKER_URL: redis://:${REDIS_PASSWORD:?set it in docker/.env; see env.example}@redis:6379/0

x-product: &product
  <<: *service
  # `web` builds it. A registry's image of this name would be a stranger's.
  image: oct-triage:cpu
  pull_policy: never
  env_file: .env
  environment: *settings
  volumes: ["home:/data"]
  depends_on:
    postgres: {condition: service_healthy}
    redis: {condition: service_healthy}

x-gpu: &gpu
  profiles: [gpu]
  image: oct-triage:cuda
  deploy:
    resources:
      reservations:
        devices: [{driver: nvidia, count: 1, capabilities: [gpu]}]

services:
  postgres:
    <<: *service
    image: postgres:17.10-bookworm
    user: postgres
    command: [postgres, -c, max_connections=200, -c, shared_buffers=1GB, -c, random_page_cost=1.1]
    environment:
      POSTGRES_USER: triage
      POSTGRES_PASSWORD: *postgres-password
      POSTGRES_INITDB_ARGS: --locale=C.UTF-8 --data-checksums --auth-host=scram-sha-256
    volumes: ["database:/var/lib/postgresql/data"]
    shm_size: 512m
    stop_grace_period: 2m
    healthcheck:
      <<: *check
      # Over TCP, because the server that sets up a new database listens on a socket only.
      test: [CMD, pg_isready, --host=127.0.0.1, --port=5432, --username=triage]
      interval: 5s

  redis:
    <<: *service
    image: redis:7.2.14-bookworm
    user: redis
    # It saves nothing: the work to do is in the database, and a message only wakes a worker.
    command:
      - sh
      - -c
      - |
        case "$$REDISCLI_AUTH" in *[!A-Za-z0-9_-]*)
          echo "REDIS_PASSWORD goes into a URL: use only letters, digits, _ and -." >&2; exit 1
        esac
        exec redis-server --port 6379 --save "" --requirepass "$$REDISCLI_AUTH"
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in docker/.env; see env.example}
    healthcheck:
      <<: *check
      test: [CMD-SHELL, "redis-cli -p 6379 ping | grep -q PONG"]
      interval: 5s

  web:
    <<: *product
    build: {context: .., dockerfile: docker/Dockerfile, target: cpu}
    command: [oct-triage, run, web, --address, 0.0.0.0, --port, "8000"]
    ports: ["127.0.0.1:${WEB_PORT:-8000}:8000"]
    healthcheck:
      <<: *check
      test: [CMD, curl, --fail, --silent, --noproxy, "*", "http://127.0.0.1:8000/readyz"]

  scheduler:
    <<: *product
    command: [oct-triage, run, scheduler]
    healthcheck:
      <<: *check
      test: [CMD, oct-triage, status, --here, scheduler]

  scoring: &scoring
    <<: *product
    command: [oct-triage, run, scoring]
    deploy: {replicas: "${SCORING_WORKERS:-1}"}
    # It finishes the upload or scan in hand.
    stop_grace_period: 2m
    healthcheck:
      <<: *check
      test: [CMD, oct-triage, status, --here, scoring]

  learning: &learning
    <<: *product
    command: [oct-triage, run, learning]
    deploy: {replicas: "${LEARNING_WORKERS:-1}"}
    healthcheck:
      <<: *check
      test: [CMD, oct-triage, status, --here, learning]

  exports:
    <<: *product
    command: [oct-triage, run, exports]
    healthcheck:
      <<: *check
      test: [CMD, oct-triage, status, --here, exports]

  scoring-gpu:
    <<: [*gpu, *scoring]
    build: {context: .., dockerfile: docker/Dockerfile, target: cuda}

  learning-gpu:
    <<: [*gpu, *learning]

  dicom:
    <<: *product
    profiles: [dicom]
    command: [oct-triage, receive]
    environment:
      <<: *settings
      OCT_TRIAGE_DICOM_ADDRESS: 0.0.0.0
      OCT_TRIAGE_DICOM_PORT: "11112"
    ports: ["${DICOM_ADDRESS:-127.0.0.1}:${DICOM_PORT:-11112}:11112"]
    healthcheck: {disable: true}

  watch:
    <<: *product
    profiles: [watch]
    command: [oct-triage, watch]
    environment:
      <<: *settings
      OCT_TRIAGE_WATCH_FOLDER: /incoming
    volumes:
      - home:/data
      - type: bind
        source: ${WATCH_FOLDER:-/srv/oct-triage/incoming}
        target: /incoming
        bind: {create_host_path: false}
    healthcheck: {disable: true}

volumes:
  database:
  home:
