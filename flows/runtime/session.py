"""The `@pipeline_flow` decorator, which sets up everything that a flow needs.

Before the flow's function runs, the decorator waits for any other run of the same pipeline to end, opens an
MLflow run, creates the `Runner` that executes steps on Dask, and checks the output paths.
"""

import os
import re
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime
from functools import partial, wraps
from typing import Any, TypeVar, get_type_hints

from filelock import FileLock, Timeout
from prefect import get_run_logger
from prefect.artifacts import create_link_artifact
from prefect.context import FlowRunContext
from prefect.runtime import deployment, flow_run
from prefect.settings import get_current_settings

from silversmith.errors import SilversmithError, forward_warnings
from silversmith.flows.runtime import endings, notifications, orphans
from silversmith.flows.runtime.outcome import IS_DEPLOYED, Outcome
from silversmith.flows.runtime.overrides import OverridableFlow, overridden, signature_for, without_flags
from silversmith.flows.runtime.prefect_server import is_temporary
from silversmith.infra import settings, storage, terminal
from silversmith.infra.engine import Device, cluster
from silversmith.infra.engine.jobs import set_context
from silversmith.infra.engine.runner import Runner, tell_prefect
from silversmith.infra.engine.steps import RUNNER
from silversmith.infra.engine.workers import WorkerWatch
from silversmith.infra.gpus import count_gpus
from silversmith.infra.services import run_markers
from silversmith.infra.services.processes import guard_embedded_server
from silversmith.infra.storage import leases
from silversmith.infra.tracking.runs import RUN, start_run
from silversmith.infra.urls import absolute, is_remote, name_of, redact
from silversmith.pipelines import DEPLOYMENTS
from silversmith.tasks.common.config import FlowConfig
from silversmith.tasks.common.readers.discovery import holds_data
from silversmith.tasks.common.settings import Reads
from silversmith.tasks.common.writers.overwrite_guard import check_outputs

Config = TypeVar("Config", bound=FlowConfig)


def find_device(choice: str) -> Device:
    """Choose the device for a flow's networks, given the user's `--device` and the available GPUs.

    `choice` is "auto", "cpu" or "cuda". Call this before the flow's first step, because it decides whether a
    local Dask cluster starts with GPU workers.
    """
    return RUNNER.get().device(choice)


def is_deployed() -> bool:
    """Return whether a Prefect deployment started the current flow run."""
    return IS_DEPLOYED.get()


@contextmanager
def _pipeline_lock(pipeline: str) -> Iterator[None]:
    """Hold a lock during the `with` block, so that only one run of this pipeline is active at a time.

    A run that waits its turn can reuse the earlier run's cached results. The lock covers the runs that share
    this SILVERSMITH_HOME, and a deployment's run also waits for other machines that share the storage. A
    concurrency limit in Prefect would do that too, but it ends a run whose lease cannot be renewed during an
    outage, and a killed run keeps its slot. Entering the block also waits for any `silversmith prune` to end.
    """
    lock = FileLock(settings.home_folder("locks") / f"{pipeline}.lock")
    try:
        held = lock.acquire(blocking=False)
    except Timeout:
        terminal.say(f"Waiting for another {pipeline} run to end …", stderr=True)
        held = lock.acquire()
    with held, ExitStack() as leased:
        while is_deployed() and pipeline in leases.activities_of_other_homes():
            terminal.warn_once(f"Another machine is running {pipeline}. This run waits for it.")
            time.sleep(2)
        leased.enter_context(leases.lease(pipeline))
        while leases.PRUNING in leases.activities_of_other_homes():
            terminal.warn_once("Another machine is pruning the storage. This run waits for it.")
            time.sleep(2)
        yield


def _paths_for_workers(config: FlowConfig) -> list[str]:
    """Return the local paths that Dask workers must be able to read: the storage folder and input files.

    For a glob such as /data/*.jsonl, the folder /data is returned.
    """
    urls = [settings.storage_root(), *(url for mark, url in config.places(Reads) if mark.on_workers)]
    paths = (absolute(url) for url in urls if not is_remote(url))
    return [path if os.path.exists(path) else re.split(r"/[^/]*[*?\[]", path)[0] for path in paths]


def _main_inputs(config: FlowConfig) -> list[str]:
    return [url for mark, url in config.places(Reads) if mark.main]


def _is_idle(inputs: list[str]) -> bool:
    """Return whether this is a scheduled nightly run that has no input, and so can end without an error.

    Nightly runs read a folder under the storage's inputs/, which the user may leave empty. An empty input
    anywhere else is an error, because on S3 it looks the same as a mistyped path. For the same reason, this
    function raises an error if the bucket does not exist.
    """
    inboxes = [[settings.resolved(each.inbox)] for each in DEPLOYMENTS.values()]
    if list(map(absolute, inputs)) not in inboxes or not is_deployed() or holds_data(nightly := inputs[0]):
        return False
    storage.check_bucket(nightly)
    return True


def _run(pipeline: str, function: Callable[[Config], Outcome], config: Config) -> Outcome:
    """Call a flow's `function`, with the pipeline locked, an MLflow run open, and a `Runner` for steps."""
    storage.check_root(settings.storage_root())
    if _is_idle(inputs := _main_inputs(config)):
        message = f"There is nothing to do: {redact(inputs[0])} is empty. Put the input there."
        get_run_logger().warning(message)
        terminal.say(message, stderr=True)
        return Outcome("", "", {}, [])
    tags = {"prefect.flow_run_id": str(flow_run.id)}
    if not is_temporary():
        tags["mlflow.note.content"] = f"[This run in Prefect]({redact(str(flow_run.ui_url))})"
    elif not get_current_settings().api.url:
        guard_embedded_server()
    with (
        forward_warnings(partial(get_run_logger().warning, "%s")),
        _pipeline_lock(pipeline),
        storage.explained("use the storage"),
        start_run(pipeline, str(flow_run.name), config.model_dump(mode="json"), tags) as run,
        set_context(RUN, run),
        Runner(
            settings.storage_root(), partial(cluster.connect, config.workers, grows=True), config.worker_wait
        ) as runner,
    ):
        if run.url:
            tell_prefect(create_link_artifact, run.url, "This run in MLflow", description="MLflow")
        check_outputs(config)
        if settings.scheduler_address():
            runner.enter_context(WorkerWatch(runner.client(), {}, config.worker_wait).summoning())
            cluster.check_visible(runner.client(), _paths_for_workers(config))
        return function(config)


def _prepare_prefect() -> None:
    notifications.prepare()
    started = datetime.now(UTC)
    if run_markers.orphans() and orphans.close() and is_temporary():
        notifications.await_failures(started)


def _run_name(flow_name: str) -> str:
    """Name the current run after its first input, unless a person started it from a deployment."""
    run = FlowRunContext.get().flow_run  # type: ignore[union-attr]
    if run and run.deployment_id and not run.auto_scheduled:
        return run.name
    inputs = []
    with suppress(SilversmithError):  # The run itself reports a wrong override.
        inputs = _main_inputs(overridden(**flow_run.parameters))
    shown = re.sub(r"[^\w. -]", "_", name_of(next(iter(inputs), "an index").rstrip("/")))
    return f"{flow_name} on {shown}, {time.strftime('%Y-%m-%d %H:%M')}"


@contextmanager
def _worded_for_the_form(config: FlowConfig) -> Iterator[None]:
    """In a deployment's run, make an error name the flow's parameters in place of the command's flags."""
    try:
        yield
    except SilversmithError as error:
        if is_deployed():
            error.args = (without_flags(str(error), type(config).model_fields),)
        raise


def pipeline_flow(pipeline: str) -> Callable[[Callable[[Config], Outcome]], Callable[[Config], Outcome]]:
    """Return a decorator that turns a function `f(config) -> Outcome` into a Prefect flow.

    The flow gets a name such as "factcheck-train", from the pipeline and the function. A caller can override
    any field of the config by keyword, as in `train(config, seed=1)`.
    """

    def decorate(function: Callable[[Config], Outcome]) -> Any:
        name = f"{pipeline}-{function.__name__}"

        @wraps(function)
        def run(config: Config, **overrides: Any) -> Outcome:
            run_markers.add(str(flow_run.id))
            settings.webhook()  # An invalid SILVERSMITH_WEBHOOK is refused, even if Prefect is away.
            tell_prefect(_prepare_prefect)
            with set_context(IS_DEPLOYED, deployment.id is not None), _worded_for_the_form(config):
                outcome = _run(pipeline, function, overridden(config, **overrides))
                endings.note_done(str(flow_run.id), outcome, is_deployed())
            return outcome

        run.__signature__ = signature_for(get_type_hints(function)["config"])  # type: ignore[attr-defined]
        return OverridableFlow(
            run, name, flow_run_name=partial(_run_name, name), persist_result=False, **endings.HOOKS
        )

    return decorate


@contextmanager
def shared_cluster() -> Iterator[None]:
    """Start one Dask cluster for all the flows in the `with` block, so that each need not start its own."""
    with (
        cluster.connect(gpus=count_gpus()) as client,
        settings.environment(DASK_SCHEDULER_ADDRESS=client.scheduler.address),
    ):
        yield
