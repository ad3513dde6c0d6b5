"""What every flow stands on: its turn, the guard of its outputs, a runner of steps, and an MLflow run."""

import json
import os
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial, wraps
from typing import Any, TypeVar
from unittest.mock import patch

from filelock import FileLock, Timeout
from prefect import flow, get_run_logger
from prefect.artifacts import create_link_artifact, create_table_artifact
from prefect.runtime import flow_run
from prefect.settings import get_current_settings

from silversmith.infra import settings, storage, terminal
from silversmith.infra.engine import Device, cluster
from silversmith.infra.engine.jobs import holding
from silversmith.infra.engine.runner import Runner
from silversmith.infra.engine.staffing import Staff
from silversmith.infra.engine.steps import RUNNER
from silversmith.infra.gpus import count_gpus
from silversmith.infra.services.processes import guard_embedded_server
from silversmith.infra.tracking.runs import RUN, start_run
from silversmith.infra.urls import absolute, is_remote, name_of, redact
from silversmith.tasks.common.promotion.registering import Registration
from silversmith.tasks.common.reading.finding import holds_data
from silversmith.tasks.common.reporting.reports import Report, Table, stage_table
from silversmith.tasks.common.settings import FlowConfig, Reads
from silversmith.tasks.common.writing.guard import check_outputs

Config = TypeVar("Config", bound=FlowConfig)


@dataclass(frozen=True)
class Outcome:
    """What a flow returns. `run_id` is MLflow's, and `report` is where the HTML report lies."""

    run_id: str
    report: str
    metrics: dict[str, float]
    stages: list[dict[str, Any]]
    model: Registration | None = None
    tables: list[Table] = field(default_factory=list, repr=False)


def find_device(choice: str) -> Device:
    return RUNNER.get().device(choice)


def finish(report: Report, model: Registration | None = None) -> Outcome:
    """Log the report and its metrics to MLflow, and its tables to Prefect."""
    run, stages = RUN.get(), [stage.summary() for stage in RUNNER.get().stages]
    counts = {
        f"{stage['stage'].replace(' ', '_')}_{name}": stage[name]
        for stage in stages
        for name in ("rows_in", "rows_out", "computed")
    }
    for (prefix, validation), history in report.histories.items():
        run.log_curves(
            {f"{prefix}loss": history.loss_curve(), prefix + validation: [*history.validation.items()]}
        )
        counts |= {
            f"{prefix}training_{name}": getattr(history, name) for name in ("steps", "examples", "seconds")
        }
    run.log_metrics({**counts, **report.metrics})
    of_stages = [stage_table(stages)] if stages else []
    tables = [*of_stages, *report.tables]
    for table in tables:
        rows = [dict(zip(table.columns, row, strict=True)) for row in table.rows]
        create_table_artifact(rows, description=table.title)
    values = [[name, json.dumps(value, ensure_ascii=False)] for name, value in run.config.items()]
    used = Table("Settings", ["Setting", "Value"], values, words=(0, 1))
    page = replace(report, tables=[*report.tables, *of_stages], details=[*report.details, used])
    return Outcome(run.id, run.log_report(page.html()), dict(report.metrics), stages, model, tables)


def _wait_for_turn(pipeline: str) -> Any:
    """Runs of a pipeline take turns, and the later one reuses what the earlier one made."""
    lock = FileLock(settings.home_folder("locks") / f"{pipeline}.lock")
    try:
        return lock.acquire(blocking=False)
    except Timeout:
        terminal.say(f"Waiting for another {pipeline} run to end …", stderr=True)
        return lock.acquire()


def _paths_for_workers(config: FlowConfig) -> list[str]:
    urls = [settings.storage_root(), *(url for mark, url in config.places(Reads) if mark.on_workers)]
    paths = (absolute(url) for url in urls if not is_remote(url))
    return [path if os.path.exists(path) else re.split(r"/[^/]*[*?\[]", path)[0] for path in paths]


def _main_inputs(config: FlowConfig) -> list[str]:
    return [url for mark, url in config.places(Reads) if mark.main]


def _run(pipeline: str, function: Callable[[Config], Outcome], config: Config) -> Outcome:
    storage.check_root(settings.storage_root())
    inputs, inbox = _main_inputs(config), re.escape(f"{settings.storage_root()}/inputs/")
    if inputs and all(re.fullmatch(rf"{inbox}\w+", url) and not holds_data(url) for url in inputs):
        message = f"There is nothing to do: {redact(inputs[0])} is empty. Put the input there."
        get_run_logger().warning(message)
        terminal.say(message, stderr=True)
        return Outcome("", "", {}, [])
    tags = {"prefect.flow_run_id": str(flow_run.id)}
    if settings.prefect_api_url():
        tags["mlflow.note.content"] = f"[This run in Prefect]({redact(str(flow_run.ui_url))})"
    elif not get_current_settings().api.url:
        guard_embedded_server()
    with (
        _wait_for_turn(pipeline),
        storage.explained("use the storage"),
        start_run(pipeline, str(flow_run.name), config.model_dump(mode="json"), tags) as run,
        holding(RUN, run),
        Runner(
            settings.storage_root(), partial(cluster.connect, config.workers, grows=True), config.worker_wait
        ) as runner,
    ):
        if run.url:
            create_link_artifact(run.url, "This run in MLflow", description="MLflow")
        check_outputs(config)
        if settings.scheduler_address():
            Staff(runner.client(), {}, config.worker_wait).wait()
            cluster.check_visible(runner.client(), _paths_for_workers(config))
        return function(config)


def pipeline_flow(pipeline: str) -> Callable[[Callable[[Config], Outcome]], Callable[[Config], Outcome]]:
    """A Prefect flow whose runs are named after their input, and which idles on an empty inputs folder."""

    def decorate(function: Callable[[Config], Outcome]) -> Any:
        name = f"{pipeline}-{function.__name__}"

        def run_name() -> str:
            first = next(iter(_main_inputs(flow_run.parameters["config"])), "an index")
            shown = re.sub(r"[^\w. -]", "_", name_of(first.rstrip("/")))
            return f"{name} on {shown}, {time.strftime('%Y-%m-%d %H:%M')}"

        run = wraps(function)(lambda config: _run(pipeline, function, config))
        return flow(name=name, flow_run_name=run_name, persist_result=False)(run)

    return decorate


@contextmanager
def one_cluster() -> Iterator[None]:
    """Let all the flows within share a cluster, in place of each starting its own."""
    with (
        cluster.connect(gpus=count_gpus()) as client,
        patch.dict(os.environ, DASK_SCHEDULER_ADDRESS=client.scheduler.address),
    ):
        yield
