"""Connect to MLflow, and record a flow's run there with its parameters, metrics and report."""

import json
import logging
import os
import textwrap
import time
import traceback
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from http import HTTPStatus
from typing import Any

import mlflow
from filelock import FileLock
from mlflow import MlflowClient
from mlflow.entities import Metric, Param
from mlflow.exceptions import MlflowException, RestException

from silversmith import __version__
from silversmith.errors import SilversmithError, StepFailed
from silversmith.infra import settings
from silversmith.infra.tracking.artifacts import artifact_root, check_artifacts
from silversmith.infra.tracking.relocation import relocate_artifacts
from silversmith.infra.urls import redact
from silversmith.pipelines import PIPELINES

_MAX_PARAM_LENGTH, _MAX_CAUSE_LENGTH, _MAX_NOTE_LENGTH = 6000, 3000, 5000
_NOTE = "mlflow.note.content"


def _opened(uri: str) -> MlflowClient:
    """Return an MLflow client, after a query that tests the connection and creates any missing tables."""
    # The lock keeps two processes from both creating a new SQLite store's tables.
    with FileLock(settings.home_folder("mlflow") / "setup.lock"):
        client = MlflowClient(uri)
        client.search_registered_models(max_results=1)
    return client


@cache
def _open_embedded(uri: str, storage_root: str) -> None:
    """Create MLflow's local SQLite database if needed, and fix its artifact paths if the storage has moved.

    `silversmith serve` connects to MLflow every few seconds, so `@cache` limits this work to once per
    process. `storage_root` serves only as part of the cache key, so that a new storage location repeats the
    work.
    """
    _opened(uri)
    relocate_artifacts(settings.embedded_database())


def _refuse_databricks() -> None:
    for variable in ("MLFLOW_TRACKING_URI", "MLFLOW_REGISTRY_URI"):
        if os.environ.get(variable, "").startswith(("databricks", "uc:")):
            raise SilversmithError(
                f"{variable} names Databricks or Unity Catalog, whose experiments and models need names that "
                "Silversmith does not give. Unset it, or set it to an open-source MLflow server."
            )


def connect() -> MlflowClient:
    """Return a client of the configured MLflow store, and point MLflow's module-level functions at it too."""
    logging.getLogger("mlflow").setLevel(logging.ERROR)
    os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
    os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "4")
    settings.bypass_proxy_for_loopback()
    _refuse_databricks()
    uri, chosen = settings.tracking_uri(), os.environ.get("MLFLOW_TRACKING_URI")
    mlflow.set_tracking_uri(uri)
    if not chosen:
        # `set_tracking_uri` also sets this variable. Unset it, or later code would assume that the user had
        # set it.
        os.environ.pop("MLFLOW_TRACKING_URI", None)
    try:
        if uri == settings.embedded_store():
            _open_embedded(uri, settings.storage_root())
            return MlflowClient(uri)
        return _opened(uri)
    except MlflowException as error:
        # MLflow keeps no status for a refusal whose body is another program's JSON, such as a gateway's.
        is_refused = error.get_http_status_code() in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN)
        advice = (
            "Check MLFLOW_TRACKING_USERNAME and MLFLOW_TRACKING_PASSWORD, or MLFLOW_TRACKING_TOKEN, and the "
            "address."
            if is_refused or isinstance(error, RestException)
            else "Start that server, or unset MLFLOW_TRACKING_URI to use the embedded store."
        )
        raise SilversmithError(
            f"Cannot use MLflow at {redact(uri)}: {redact(str(error))[:200]}\n{advice}"
        ) from error


def uses_tracking_server() -> bool:
    """Return whether MLFLOW_TRACKING_URI is the address of an MLflow server, as opposed to a database.

    A server decides for itself where artifacts are stored. With a database, Silversmith has to choose the
    location, or MLflow would put the artifacts in the working folder.
    """
    return os.environ.get("MLFLOW_TRACKING_URI", "").startswith("http")


def _experiment(client: MlflowClient, name: str) -> str:
    """Return the id of the experiment with this name, creating or restoring the experiment if need be."""
    with FileLock(settings.home_folder("mlflow") / "setup.lock"):
        if experiment := client.get_experiment_by_name(name):
            if experiment.lifecycle_stage == "deleted":
                client.restore_experiment(experiment.experiment_id)
            return experiment.experiment_id
        location = None if uses_tracking_server() else f"{artifact_root()}/{name}"
        # Tag the experiment as model training. Otherwise MLflow's UI uses its layout for LLM applications.
        return client.create_experiment(name, location, {"mlflow.experimentKind": "custom_model_development"})


@dataclass(frozen=True)
class Run:
    """The MLflow run that records the current flow. `config` holds the flow's settings as JSON values."""

    client: MlflowClient
    id: str
    pipeline: str
    config: Mapping[str, Any]

    @property
    def url(self) -> str | None:
        """The URL of the run's page in MLflow's UI, or None if MLflow is not a server."""
        uri, experiment = settings.tracking_uri(), self.client.get_run(self.id).info.experiment_id
        return (
            f"{redact(uri).rstrip('/')}/#/experiments/{experiment}/runs/{self.id}"
            if uri.startswith("http")
            else None
        )

    def describe(self, markdown: str) -> None:
        """Append Markdown to the run's description, which MLflow's UI shows at the top of the run's page."""
        note = self.client.get_run(self.id).data.tags.get(_NOTE, "")
        self.client.set_tag(self.id, _NOTE, f"{note}\n\n{markdown}".lstrip()[:_MAX_NOTE_LENGTH])

    def log_metrics(self, metrics: Mapping[str, float]) -> None:
        self.log_curves({name: [(0, value)] for name, value in metrics.items()})

    def log_curves(self, curves: Mapping[str, Sequence[tuple[int, float]]]) -> None:
        """Log metrics that each have a series of `(step, value)` points."""
        now = int(time.time() * 1000)
        points = [Metric(name, value, now, step) for name, curve in curves.items() for step, value in curve]
        self.client.log_batch(self.id, metrics=points)

    def log_table(self, columns: dict[str, list[Any]], name: str) -> None:
        """Store a table among the run's artifacts, as MLflow's UI shows one."""
        self.client.log_table(self.id, columns, name)

    def log_report(self, text: str, name: str = "report.html") -> str:
        """Store a text file among the run's artifacts, and return the file's location."""
        self.client.log_text(self.id, text, name)
        return redact(f"{self.client.get_run(self.id).info.artifact_uri}/{name}")


RUN = ContextVar[Run]("run")


def _record_failure(run: Run, error: BaseException) -> None:
    """Mark a run as failed or killed, with the cause in its tags and the traceback in `error.txt`."""
    cause = redact(str(error) or type(error).__name__)[:_MAX_CAUSE_LENGTH]
    run.client.set_terminated(run.id, "FAILED" if isinstance(error, Exception) else "KILLED")
    run.client.set_tag(run.id, "error", cause)
    run.describe(f"The run failed:\n\n{textwrap.indent(cause, '    ')}")
    location = run.log_report(redact("".join(traceback.format_exception(error))), "error.txt")
    if isinstance(error, StepFailed):
        error.args = (f"{error}\nThis is a fault in the code. Its traceback is in {location}",)


def pipeline_experiments(client: MlflowClient) -> list[str]:
    """Return the ids of the experiments of the pipelines that have run."""
    return [found.experiment_id for found in map(client.get_experiment_by_name, PIPELINES) if found]


def close_killed(flow_run_id: str) -> None:
    """Mark the MLflow run of a Prefect flow run as killed, if it is still running."""
    experiments = pipeline_experiments(client := connect())
    running = f"attributes.status = 'RUNNING' and tags.`prefect.flow_run_id` = '{flow_run_id}'"
    for run in client.search_runs(experiments, running) if experiments else ():
        client.set_terminated(run.info.run_id, "KILLED")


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
    """Open an MLflow run for the `with` block, and record whether the block finished or failed.

    This also cleans up after crashes: any earlier run of this installation that is still "RUNNING" in the
    experiment is marked as killed. The caller must hold the pipeline's lock, to be sure that those runs are
    really dead.
    """
    with _explained():
        client = connect()
        home = settings.home_id()
        number = _experiment(client, experiment)
        for stale in client.search_runs([number], f"attributes.status = 'RUNNING' and tags.home = '{home}'"):
            client.set_terminated(stale.info.run_id, "KILLED")
        tags = {**tags, "silversmith.version": __version__, "home": home}
        created = client.create_run(number, run_name=name, tags=tags).info
        run = Run(client, created.run_id, experiment, params)
        try:
            check_artifacts(created.artifact_uri, experiment)
            texts = {
                key: value if isinstance(value, str) else json.dumps(value) for key, value in params.items()
            }
            client.log_batch(
                run.id, params=[Param(key, text[:_MAX_PARAM_LENGTH]) for key, text in texts.items()]
            )
            yield run
        except BaseException as error:
            # Ignore any error in recording the failure, so that the original error is raised. The run may
            # have failed precisely because MLflow is unreachable.
            with suppress(Exception):
                _record_failure(run, error)
            raise
        client.set_terminated(run.id, "FINISHED")
