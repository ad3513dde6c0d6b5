# One image for every service, so that versions match. Build it from the repository's root.
FROM python:3.11-slim-bookworm

WORKDIR /source
COPY . .
RUN pip install --no-cache-dir --upgrade pip \
    && pip install --no-cache-dir --constraint constraints.txt build psycopg2-binary \
    && python -m build --wheel --outdir /wheels \
    && pip install --no-cache-dir --constraint constraints.txt /wheels/*.whl \
    && python -m spacy download en_core_web_sm \
    && useradd --create-home --uid 1000 silversmith

USER 1000
WORKDIR /home/silversmith
ENV HOME=/home/silversmith \
    DO_NOT_TRACK=1 \
    MLFLOW_DISABLE_TELEMETRY=true \
    MLFLOW_MODEL_CATALOG_URI="" \
    PREFECT_SERVER_ANALYTICS_ENABLED=false
CMD ["silversmith", "doctor"]
