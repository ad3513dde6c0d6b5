"""Decide which cached results, downloaded copies, model versions and runs `silversmith prune` removes."""

import os
import re
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from filelock import FileLock, Timeout

from silversmith.errors import LOG, SilversmithError
from silversmith.infra import settings, storage
from silversmith.infra.engine.cache import unused_since
from silversmith.infra.storage import leases
from silversmith.infra.tracking import history
from silversmith.infra.urls import is_remote, redact
from silversmith.pipelines import BUILT_IN_RECIPES, PIPELINES
from silversmith.tasks.common.registry import built_in
from silversmith.tasks.common.registry.run_outputs import OUTPUTS
from silversmith.tasks.common.writers.folders import LEDGER, check_replaceable

# Matches the generated names of the downloaded and temporary copies that Silversmith makes. Only these are
# deleted, because anything else in the same folders was put there by the user.
_OWN_COPY = re.compile(
    rf"(?:(?:data|model|citations|{'|'.join(BUILT_IN_RECIPES)})-)?[0-9a-f]{{24}}"
    r"|[0-9a-f]{32}-\d+|[0-9a-f]{64}|tmp[a-z0-9_]{8}"
)


@dataclass(frozen=True)
class Removal:
    """One thing that `silversmith prune` can delete. Calling `remove()` frees `size` bytes.

    `kind` is "cache" (a step's cached results), "copies" (downloaded or temporary files), "version" (a model
    version) or "run" (an MLflow run). For an MLflow run, `flow_run_id` is the id of the matching Prefect run.
    """

    kind: str
    name: str
    size: int
    remove: Callable[[], Any] = field(repr=False)
    flow_run_id: str | None = None


@contextmanager
def blocking_new_runs() -> Iterator[set[str]]:
    """Keep new pipeline runs from starting during the `with` block.

    The block receives the names of the pipelines that are already running.
    """
    with ExitStack() as held:
        running = set[str]()
        for pipeline in PIPELINES:
            try:
                held.enter_context(FileLock(settings.home_folder("locks") / f"{pipeline}.lock", timeout=0))
            except Timeout:
                running.add(pipeline)
        held.enter_context(leases.lease(leases.PRUNING))
        yield running | leases.activities_of_other_homes() - {leases.PRUNING}


def _remove_files(urls: list[str], folder: str) -> None:
    """Delete the files, and then any local folders under `folder` that are left empty."""
    storage.map_in_threads(storage.remove, urls)
    for inner, _, _ in () if is_remote(folder) else os.walk(folder, topdown=False):
        with suppress(OSError):  # The folder is not empty.
            os.rmdir(inner)


def _cache(moment: float) -> Iterator[Removal]:
    """Find the cache files that have not been used since the timestamp `moment`.

    Yield one `Removal` for each pipeline step that has such files.
    """
    root, by_stage = settings.storage_root(), dict[str, dict[str, int]]()
    for url, size in unused_since(root, moment).items():
        by_stage.setdefault(url.removeprefix(f"{root}/stages/").partition("/")[0], {})[url] = size
    for stage, files in sorted(by_stage.items()):
        yield Removal(
            "cache", stage, sum(files.values()), partial(_remove_files, list(files), f"{root}/stages/{stage}")
        )


def _name(version: Any) -> str:
    return f"{version.name}/{version.version}"


def _copies(moment: float, served: list[Any]) -> Iterator[Removal]:
    """Yield a `Removal` for each cached download or temporary copy older than the timestamp `moment`.

    These files are safe to delete, because they are recreated when needed. The files of the model versions in
    `served` are kept, because a running server may still read them. So are this release's built-in models.
    """
    in_use = {f"{version.run_id}-{version.version}" for version in served}
    in_use.update(map(built_in.folder_name, BUILT_IN_RECIPES))
    in_home = (str(settings.home() / name) for name in settings.COPIES)
    for place in (f"{settings.storage_root()}/models", *in_home):
        sizes, newest = Counter[str](), dict[str, float]()
        for name, (changed, size) in storage.dated_sizes(place).items():
            sizes[top := name.partition("/")[0]] += size
            newest[top] = max(newest.get(top, 0), changed)
        old = (top for top, changed in newest.items() if changed < moment and top not in in_use)
        for top in filter(_OWN_COPY.fullmatch, old):
            yield Removal(
                "copies",
                redact(f"{place}/{top}"),
                sizes[top],
                partial(storage.remove_folder, f"{place}/{top}"),
            )


def _outputs(run: Any) -> tuple[str | None, int]:
    """Return an MLflow run's output folder and its size in bytes, if the folder is safe to delete.

    Return `(None, 0)` if the run has no such folder, or if a user has added or edited a file in it.
    """
    tags = run.data.tags
    # A user may have copied the SILVERSMITH_HOME folder, with its run history. Both copies then point at the
    # same output folder, unless that folder is under `storage://`. So the run's "home" tag is checked: only
    # the SILVERSMITH_HOME that wrote the output folder may delete it.
    if not (
        OUTPUTS in tags and (tags[OUTPUTS].startswith("storage://") or tags["home"] == settings.home_id())
    ):
        return None, 0
    files = storage.sizes(folder := settings.resolved(run.data.tags[OUTPUTS]))
    try:
        check_replaceable(folder, files.keys() - {LEDGER})
    except SilversmithError:
        LOG.warning(f"{redact(folder)} has a file that was added or edited, and stays.")
        return None, 0
    return folder, sum(files.values())


def _remove_run(run: Any, outputs: str | None) -> None:
    if outputs:
        storage.remove_folder(outputs)
    history.delete_run(run)


def _remove_version(version: Any) -> None:
    """Delete a model version, unless a server has loaded it since the deletion was planned."""
    if _name(version) not in leases.served_versions():
        history.delete_version(version)


def _is_served(version: Any, served: list[Any]) -> bool:
    """Return whether a running server needs this model version's files.

    It does if it has loaded this version, or another version that points at the same files.
    """
    return any(history.is_source(place, served) for place in (version.source, f"models:/{_name(version)}"))


def _history(moment: float, versions: list[Any], old: list[Any]) -> Iterator[Removal]:
    """Yield a `Removal` for each model version and MLflow run that `silversmith prune` should delete.

    `versions` lists all model versions, and `old` lists the versions to delete. A run is always kept if a
    remaining version needs the run's model files or output folder. Any other run is deleted if it is older
    than the timestamp `moment`.
    """
    staying = [version for version in versions if version not in old]
    runs, outputs = {kept.run_id for kept in staying}, {kept.tags.get(OUTPUTS) for kept in staying} - {None}
    for version in old:
        size = history.size_of(version.source)
        yield Removal("version", _name(version), size, partial(_remove_version, version))
    for run in history.old_runs(moment):
        is_needed = run.info.run_id in runs or history.is_source(run.info.artifact_uri, staying)
        if not is_needed and run.data.tags.get(OUTPUTS) not in outputs:
            folder, size = _outputs(run)
            size += history.size_of(run.info.artifact_uri, excluding="model")
            remove, flow_run_id = partial(_remove_run, run, folder), run.data.tags.get("prefect.flow_run_id")
            yield Removal("run", run.info.run_name, size, remove, flow_run_id)


def plan(days: float, keep: int, is_busy: bool, served_names: set[str]) -> list[Removal]:
    """List the cached results, downloaded copies, model versions and runs that are old enough to delete.

    `days` is the minimum age. `keep` is how many of each model's newest versions always stay. `is_busy` means
    that a pipeline is running. Only runs are then listed, because that pipeline may need any of the rest.
    """
    moment, versions = time.time() - days * 24 * 3600, history.all_versions()
    if is_busy:
        return list(_history(moment, versions, []))
    served = [version for version in versions if _name(version) in served_names]
    old = [
        version for version in history.old_versions(versions, moment, keep) if not _is_served(version, served)
    ]
    return [*_cache(moment), *_copies(moment, served), *_history(moment, versions, old)]
