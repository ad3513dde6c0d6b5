"""What every flow stands on: a cluster, an MLflow run, and stages that show as Prefect tasks."""

import json
import os
import re
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import cache, wraps
from pathlib import Path
from typing import Any, TypeVar

from distributed import Client
from filelock import FileLock, Timeout
from prefect import flow, get_run_logger, task
from prefect.artifacts import (
    create_link_artifact,
    create_progress_artifact,
    create_table_artifact,
    update_progress_artifact,
)
from prefect.cache_policies import NO_CACHE
from prefect.runtime import flow_run

from silversmith import __version__
from silversmith.flows.configs.base import Distributed
from silversmith.infra import cluster, registry, settings, storage, tracking
from silversmith.infra.processes import guard_embedded_server
from silversmith.infra.registry import Registration, Serving
from silversmith.infra.urls import absolute, is_remote, name_of, redact
from silversmith.tasks import terminal
from silversmith.tasks.contest import Merit, contest
from silversmith.tasks.reading.files import holds_data
from silversmith.tasks.reports import Report, Table, stage_table
from silversmith.tasks.seeds import fingerprint
from silversmith.tasks.shards import Output
from silversmith.tasks.stages import Runner, Work

_ARTIFACT_SECONDS = 3
_MAX_TAG = 5000
_ALSO_READ = ("encoder", "parser", "exclude", "queries", "vocabulary", "triplets")

Settings = TypeVar("Settings", bound=Distributed)


@dataclass(frozen=True)
class Outcome:
    """What a flow returns. `run_id` is MLflow's, and `report` is where the HTML report lies."""

    run_id: str
    report: str
    metrics: dict[str, float]
    stages: list[dict[str, Any]]
    model: Registration | None = None
    _tables: list[Table] = field(default_factory=list, repr=False)


def _as_task(name: str, work: Work) -> Output:
    @task(name=name, task_run_name=name, cache_policy=NO_CACHE, persist_result=False)
    def stage() -> Output:
        artifact: Any = create_progress_artifact(0, description=name)
        started = updated = time.monotonic()
        with terminal.progress_bar(name) as advance:

            def progress(share: float) -> None:
                nonlocal updated
                advance(share)
                if time.monotonic() - updated > _ARTIFACT_SECONDS:
                    update_progress_artifact(artifact, 100 * share, description=name)
                    updated = time.monotonic()

            output = work(progress)
        update_progress_artifact(artifact, 100, description=name)
        rows = f"{output.rows_out:,} rows, " if output.shards else ""
        took = f"{time.monotonic() - started:.0f} s" if output.computed else "reused"
        terminal.say(f"{name}: {rows}{took}", stderr=True)
        get_run_logger().info("%s%s; dropped: %s", rows, took, json.dumps(output.dropped))
        return output

    return stage()


@dataclass(frozen=True)
class Session:
    runner: Runner
    run: tracking.Run
    config: Distributed

    def register(
        self,
        serving: Serving,
        build: Callable[[Path], Any],
        made_from: Any,
        merit: Merit,
        metrics: Mapping[str, float],
    ) -> Registration:
        """Register what `build` writes, unless a version is `made_from` the same, and settle its alias."""
        values = self.config.model_dump(mode="json")
        inputs = [key for output in self.runner.outputs if output.stage == "read" for key in output.digests]
        tags = {
            "fingerprint": fingerprint(made_from),
            "input_fingerprint": fingerprint(inputs),
            "profile": values["profile"],
            "seed": str(values["seed"]),
            "silversmith.version": __version__,
            **{
                name: json.dumps(value)[:_MAX_TAG]
                for name, value in (("config", values), ("metrics", metrics))
            },
        }
        version, is_new = registry.add_version(self.run, values["name"], serving, build, tags)
        if not (reason := version.tags.get("reason")):
            alias, reason = contest(self.runner, version, serving.pipeline, merit)
            registry.settle(version, alias, reason)
            get_run_logger().info("Version %s is the %s: %s.", version.version, alias, reason)
        champion = registry.champion_of(version.name)
        return Registration(
            version.name, int(version.version), is_new, int(champion.version) if champion else 0, reason
        )

    def log_training(self, history: Mapping[str, Any], validation: str, prefix: str = "") -> None:
        self.run.log_curves({f"{prefix}loss": history["losses"], prefix + validation: history["validation"]})
        self.run.log_metrics({f"{prefix}training_{n}": history[n] for n in ("steps", "examples", "seconds")})

    def finish(
        self, report: Report, metrics: Mapping[str, float], model: Registration | None = None
    ) -> Outcome:
        """Log the metrics and the report to MLflow, and the report's tables to Prefect."""
        stages = [output.counts() for output in self.runner.outputs]
        tables = [stage_table(stages), *report.tables]
        values = self.config.model_dump(mode="json").items()
        used = Table(
            "Settings",
            ["Setting", "Value"],
            [[k, json.dumps(v, ensure_ascii=False)] for k, v in values],
            words=(0, 1),
        )
        counts = {
            f"{stage['stage'].replace(' ', '_')}_{name}": stage[name]
            for stage in stages
            for name in ("rows_in", "rows_out", "computed")
        }
        self.run.log_metrics({**counts, **metrics})
        page = replace(report, tables=[*report.tables, tables[0]], details=[*report.details, used])
        location = self.run.log_report(page.html())
        for table in tables:
            create_table_artifact(
                [dict(zip(table.columns, row, strict=True)) for row in table.rows], description=table.title
            )
        return Outcome(self.run.id, location, dict(metrics), stages, model, tables)


def _has_gpu(device: str) -> bool:
    # Not at the top, because some flows need no torch.
    from silversmith.models.runtime import pick_device

    return pick_device(device).type == "cuda"


@contextmanager
def _turn(pipeline: str) -> Iterator[None]:
    """Runs of a pipeline take turns, and the later one reuses what the earlier one made."""
    lock = FileLock(settings.home_folder("locks") / f"{pipeline}.lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        terminal.say(f"Waiting for another {pipeline} run to end …", stderr=True)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def _inputs(config: Distributed) -> list[str]:
    first = getattr(config, next(iter(type(config).model_fields)))
    return [first] if isinstance(first, str) else first


def _local_paths(config: Distributed) -> list[str]:
    """What workers will read."""
    others = [getattr(config, name, None) for name in _ALSO_READ]
    urls = [
        *_inputs(config),
        *(url for one in others if one for url in ([one] if isinstance(one, str) else one)),
    ]
    paths = (absolute(url) for url in (settings.storage_root(), *urls) if not is_remote(url))
    return [path if os.path.exists(path) else re.split(r"/[^/]*[*?\[]", path)[0] for path in paths]


@contextmanager
def open_session(pipeline: str, config: Distributed, device: str = "cpu") -> Iterator[Session]:
    """A local cluster starts when a stage first has something to compute."""
    with ExitStack() as stack:
        if not settings.prefect_api_url():
            guard_embedded_server()
        stack.enter_context(_turn(pipeline))
        stack.enter_context(storage.explained("use the storage"))
        external = settings.scheduler_address()
        gpu = device != "cpu" and not external and _has_gpu(device)

        @cache
        def client() -> Client:
            return stack.enter_context(cluster.connect(config.workers, gpu))

        if external:
            cluster.check_visible(client(), _local_paths(config))
        if device == "cuda":
            cluster.resources_for(client(), device)
        tags = {"prefect.flow_run_id": str(flow_run.id)}
        if settings.prefect_api_url():
            tags["mlflow.note.content"] = f"[This run in Prefect]({redact(str(flow_run.ui_url))})"
        run = stack.enter_context(
            tracking.start_run(pipeline, str(flow_run.name), config.model_dump(mode="json"), tags)
        )
        if run.url:
            create_link_artifact(run.url, "This run in MLflow", description="MLflow")
        yield Session(Runner(settings.storage_root(), client, _as_task), run, config)


@contextmanager
def one_cluster() -> Iterator[None]:
    """Let all the flows within share a cluster, in place of each starting its own."""
    if settings.scheduler_address():
        yield
        return
    with cluster.connect(gpu=_has_gpu("auto")) as client:
        os.environ["DASK_SCHEDULER_ADDRESS"] = client.scheduler.address
        try:
            yield
        finally:
            del os.environ["DASK_SCHEDULER_ADDRESS"]


def pipeline_flow(name: str) -> Callable[[Callable[[Settings], Outcome]], Callable[[Settings], Outcome]]:
    """A Prefect flow whose runs are named after their input, and which idles on an empty inputs folder."""

    def run_name() -> str:
        config = flow_run.parameters["config"]
        first = (
            re.sub(r"[^\w. -]", "_", name_of(_inputs(config)[0].rstrip("/")))
            if _inputs(config)
            else "an index"
        )
        return f"{name} on {first}, {time.strftime('%Y-%m-%d %H:%M')}"

    def decorate(function: Callable[[Settings], Outcome]) -> Any:
        @wraps(function)
        def run(config: Settings) -> Outcome:
            inputs, inbox = _inputs(config), f"{settings.storage_root()}/inputs/"
            if inputs and all(
                re.fullmatch(rf"{re.escape(inbox)}\w+", url) and not holds_data(url) for url in inputs
            ):
                message = f"There is nothing to do: {redact(inputs[0])} is empty. Put the input there."
                get_run_logger().warning(message)
                terminal.say(message, stderr=True)
                return Outcome("", "", {}, [])
            return function(config)

        return flow(name=name, flow_run_name=run_name, persist_result=False)(run)

    return decorate
