"""The location of MLflow's artifacts."""

import pytest

from silversmith.infra.tracking.artifacts import artifact_root


@pytest.mark.parametrize(
    ("storage", "artifacts"),
    [
        ("s3a://bucket/a/", "s3://bucket/a/mlflow"),
        ("gcs://bucket", "gs://bucket/mlflow"),
        ("abfs://box@me.dfs.core.windows.net/a", "abfss://box@me.dfs.core.windows.net/a/mlflow"),
    ],
)
def test_a_storage_url_is_spelled_as_mlflow_does(storage, artifacts, monkeypatch):
    monkeypatch.setenv("SILVERSMITH_STORAGE", storage)
    assert artifact_root() == artifacts
