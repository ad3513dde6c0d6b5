# Set POSTGRES_PASSWORD (letters and digits), S3_ACCESS_KEY and S3_SECRET_KEY, here in .env or in the shell. Then:
#   docker compose up -d                  # or, with a GPU: docker compose --profile gpu up -d
# Services listen on the Compose network, and only the host's loopback is forwarded to them.
name: silversmith

x-image: &image
  build: { context: ../.., dockerfile: infra/deploy/Dockerfile }
  restart: unless-stopped

x-storage: &storage
  SILVERSMITH_STORAGE: s3://silversmith
  AWS_ENDPOINT_URL: http://s3:9000
  AWS_DEFAULT_REGION: us-east-1
  AWS_ACCESS_KEY_ID: ${S3_ACCESS_KEY:?choose one}
  AWS_SECRET_ACCESS_KEY: ${S3_SECRET_KEY:?choose one}

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_DB: prefect
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose one}
    configs: [{ source: databases, target: /docker-entrypoint-initdb.d/mlflow.sql }]
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck: { test: [CMD, pg_isready, -h, 127.0.0.1, -U, postgres], interval: 5s, retries: 20 }

  s3:
    image: rclone/rclone:1
    restart: unless-stopped
    entrypoint: [sh, -c, 'mkdir -p /data/silversmith && exec rclone serve s3 /data --addr :9000 --auth-key "$$KEYS"']
    environment:
      KEYS: ${S3_ACCESS_KEY:?choose one},${S3_SECRET_KEY:?choose one}
    volumes: ["s3:/data"]
    ports: ["127.0.0.1:9000:9000"]

  prefect:
    <<: *image
    command: prefect server start --host 0.0.0.0
    environment:
      PREFECT_API_DATABASE_CONNECTION_URL: postgresql+asyncpg://postgres:${POSTGRES_PASSWORD:?choose one}@postgres/prefect
      PREFECT_UI_API_URL: http://127.0.0.1:4200/api
    depends_on: { postgres: { condition: service_healthy } }
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:4200/api/health')"]
      interval: 5s
      retries: 40
    ports: ["127.0.0.1:4200:4200"]

  mlflow:
    <<: *image
    command: >-
      mlflow server --host 0.0.0.0 --allowed-hosts mlflow:5000,127.0.0.1:5000,localhost:5000
      --no-serve-artifacts --default-artifact-root s3://silversmith/mlflow
    environment:
      <<: *storage
      MLFLOW_BACKEND_STORE_URI: postgresql+psycopg2://postgres:${POSTGRES_PASSWORD:?choose one}@postgres/mlflow
    depends_on: { postgres: { condition: service_healthy } }
    ports: ["127.0.0.1:5000:5000"]

  dask-scheduler:
    <<: *image
    command: dask scheduler --no-dashboard
    ports: ["127.0.0.1:8786:8786"]

  cpu-worker:
    <<: *image
    command: dask worker tcp://dask-scheduler:8786 --nworkers 2 --nthreads 1 --memory-limit 0 --no-dashboard
    environment: *storage

  gpu-worker:
    <<: *image
    profiles: [gpu]
    # A worker for each GPU. The host needs NVIDIA driver 580 or later.
    command: python -m silversmith.infra.deploy.gpu_workers tcp://dask-scheduler:8786
    # NCCL passes gradients through shared memory, of which a container has only 64 MB.
    shm_size: 2gb
    environment: *storage
    deploy:
      resources: { reservations: { devices: [{ driver: nvidia, count: all, capabilities: [gpu] }] } }

  prefect-worker:
    <<: *image
    command:
      - sh
      - -c
      - >-
        prefect work-pool create silversmith --type process --overwrite &&
        prefect --no-prompt deploy --all --prefect-file /source/prefect.yaml &&
        exec prefect worker start --pool silversmith --limit 1
    stop_signal: SIGINT
    environment:
      <<: *storage
      PREFECT_API_URL: http://prefect:4200/api
      PREFECT_UI_URL: http://127.0.0.1:4200
      MLFLOW_TRACKING_URI: http://mlflow:5000
      DASK_SCHEDULER_ADDRESS: tcp://dask-scheduler:8786
    depends_on: { prefect: { condition: service_healthy } }

configs:
  databases: { content: "CREATE DATABASE mlflow;" }

volumes:
  postgres:
  s3:
