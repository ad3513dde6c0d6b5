"""MLflow runs: parameters, metrics and reports."""

import hashlib
import json
import logging
import os
import socket
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import mlflow
from filelock import FileLock
from mlflow import MlflowClient
from mlflow.entities import Metric, Param
from mlflow.exceptions import MlflowException

from silversmith import __version__
from silversmith.errors import SilversmithError
from silversmith.infra import settings
from silversmith.infra.urls import redact

_MAX_PARAM_LENGTH = 6000


def connect() -> MlflowClient:
    """A client for the configured store, at which MLflow's own functions then point too."""
    logging.getLogger("mlflow").setLevel(logging.ERROR)
    os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
    os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "4")
    uri, chosen = settings.tracking_uri(), os.environ.get("MLFLOW_TRACKING_URI")
    mlflow.set_tracking_uri(uri)
    if not chosen:
        # MLflow exports the URI, which would pass for the user's choice from here on.
        os.environ.pop("MLFLOW_TRACKING_URI", None)
    try:
        # Two processes must not both create a new SQLite store's tables.
        with FileLock(settings.home_folder("mlflow") / "setup.lock"):
            client = MlflowClient(uri)
            client.search_registered_models(max_results=1)
    except MlflowException as error:
        raise SilversmithError(
            f"Cannot use MLflow at {redact(uri)}: {redact(str(error))[:200]}\n"
            "Start that server, or unset MLFLOW_TRACKING_URI to use the embedded store."
        ) from error
    return client


def _experiment(client: MlflowClient, name: str) -> str:
    with FileLock(settings.home_folder("mlflow") / "setup.lock"):
        if experiment := client.get_experiment_by_name(name):
            if experiment.lifecycle_stage == "deleted":
                client.restore_experiment(experiment.experiment_id)
            return experiment.experiment_id
        # A server knows where its artifacts go; a bare store would put them in the working folder.
        served = os.environ.get("MLFLOW_TRACKING_URI", "").startswith(("http", "databricks"))
        location = None if served else f"{settings.storage_root()}/mlflow/{name}"
        # Without this tag, the UI opens on its pages for LLM applications.
        return client.create_experiment(name, location, {"mlflow.experimentKind": "custom_model_development"})


@dataclass(frozen=True)
class Run:
    client: MlflowClient
    id: str

    @property
    def url(self) -> str | None:
        """The run's page, if MLflow is a server."""
        uri, experiment = settings.tracking_uri(), self.client.get_run(self.id).info.experiment_id
        return (
            f"{redact(uri).rstrip('/')}/#/experiments/{experiment}/runs/{self.id}"
            if uri.startswith("http")
            else None
        )

    def log_metrics(self, metrics: Mapping[str, float]) -> None:
        self.log_curves({name: [(0, value)] for name, value in metrics.items()})

    def log_curves(self, curves: Mapping[str, Sequence[tuple[int, float]]]) -> None:
        now = int(time.time() * 1000)
        points = [Metric(name, value, now, step) for name, curve in curves.items() for step, value in curve]
        self.client.log_batch(self.id, metrics=points)

    def log_report(self, html: str, name: str = "report.html") -> str:
        """Store the run's report, and say where it is."""
        self.client.log_text(self.id, html, name)
        return redact(f"{self.client.get_run(self.id).info.artifact_uri}/{name}")


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except MlflowException as error:
        raise SilversmithError(
            f"MLflow at {redact(settings.tracking_uri())} failed: {redact(error.message)[:200]}\n"
            "Check that it is up, and run again. Finished stages and trainings are kept."
        ) from error


@contextmanager
def start_run(
    experiment: str, name: str, params: Mapping[str, Any], tags: Mapping[str, str]
) -> Iterator[Run]:
    """Call this in the pipeline's turn: any other run from this home that is still open was killed."""
    with _explained():
        client, home = (
            connect(),
            hashlib.sha256(f"{socket.gethostname()}{settings.home()}".encode()).hexdigest()[:16],
        )
        number = _experiment(client, experiment)
        for stale in client.search_runs([number], f"attributes.status = 'RUNNING' and tags.home = '{home}'"):
            client.set_terminated(stale.info.run_id, "KILLED")
        tags = {**tags, "silversmith.version": __version__, "home": home}
        run = Run(client, client.create_run(number, run_name=name, tags=tags).info.run_id)
        try:
            texts = {
                key: value if isinstance(value, str) else json.dumps(value) for key, value in params.items()
            }
            client.log_batch(
                run.id, params=[Param(key, text[:_MAX_PARAM_LENGTH]) for key, text in texts.items()]
            )
            yield run
        except BaseException as error:
            with suppress(MlflowException):
                client.set_terminated(run.id, "FAILED" if isinstance(error, Exception) else "KILLED")
            raise
        client.set_terminated(run.id, "FINISHED")
