"""What takes the disk, and which of it is old enough to remove."""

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
from silversmith.pipelines import PIPELINES
from silversmith.tasks.common.registry.run_outputs import OUTPUTS
from silversmith.tasks.common.writers.folders import LEDGER, check_own

# The names that Silversmith gives its copies. Anything else in those folders is the user's.
_OWN_COPY = re.compile(r"(?:(?:data|model)-)?[0-9a-f]{24}|[0-9a-f]{32}-\d+|[0-9a-f]{64}|tmp[a-z0-9_]{8}")


@dataclass(frozen=True)
class Removal:
    """`kind` is cache, copies, version or run. A run may have a twin in Prefect."""

    kind: str
    name: str
    size: int
    remove: Callable[[], Any] = field(repr=False)
    flow_run_id: str | None = None


@contextmanager
def blocking_new_runs() -> Iterator[set[str]]:
    """The pipelines that are running. Any run that starts meanwhile waits."""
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
    storage.side_by_side(storage.remove, urls)
    for inner, _, _ in () if is_remote(folder) else os.walk(folder, topdown=False):
        with suppress(OSError):  # It is not empty.
            os.rmdir(inner)


def _cache(moment: float) -> Iterator[Removal]:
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
    """Each is fetched or made again when it is next needed, but a server may still read from its own."""
    in_use = {f"{version.run_id}-{version.version}" for version in served}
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
    """A run's own folder of outputs and its size, unless someone has added or edited a file there."""
    tags = run.data.tags
    # A folder outside the storage may belong to the home of which this one is a copy.
    if not (
        OUTPUTS in tags and (tags[OUTPUTS].startswith("storage://") or tags["home"] == settings.home_id())
    ):
        return None, 0
    files = storage.sizes(folder := settings.resolved(run.data.tags[OUTPUTS]))
    try:
        check_own(folder, files.keys() - {LEDGER})
    except SilversmithError:
        LOG.warning(f"{redact(folder)} has a file that was added or edited, and stays.")
        return None, 0
    return folder, sum(files.values())


def _remove_run(run: Any, outputs: str | None) -> None:
    if outputs:
        storage.remove_folder(outputs)
    history.delete_run(run)


def _remove_version(version: Any) -> None:
    """A server may have loaded it since it was chosen."""
    if _name(version) not in leases.served_versions():
        history.delete_version(version)


def _is_served(version: Any, served: list[Any]) -> bool:
    """Whether it is served, or holds the files of a copy that is."""
    return any(history.is_source(place, served) for place in (version.source, f"models:/{_name(version)}"))


def _history(moment: float, versions: list[Any], old: list[Any]) -> Iterator[Removal]:
    """The `old` versions go. A run stays while a version has its model or its outputs."""
    staying = [version for version in versions if version not in old]
    runs, outputs = {one.run_id for one in staying}, {one.tags.get(OUTPUTS) for one in staying} - {None}
    for version in old:
        size = history.size_of(version.source)
        yield Removal("version", _name(version), size, partial(_remove_version, version))
    for run in history.old_runs(moment):
        is_needed = run.info.run_id in runs or history.is_source(run.info.artifact_uri, staying)
        if not is_needed and run.data.tags.get(OUTPUTS) not in outputs:
            folder, size = _outputs(run)
            size += history.size_of(run.info.artifact_uri, but="model")
            remove, twin = partial(_remove_run, run, folder), run.data.tags.get("prefect.flow_run_id")
            yield Removal("run", run.info.run_name, size, remove, twin)


def plan(days: float, keep: int, is_busy: bool, served_names: set[str]) -> list[Removal]:
    """A running flow may come to use any of the cache and any version, so then only old runs go."""
    moment, versions = time.time() - days * 24 * 3600, history.all_versions()
    if is_busy:
        return list(_history(moment, versions, []))
    served = [version for version in versions if _name(version) in served_names]
    old = [one for one in history.old_versions(versions, moment, keep) if not _is_served(one, served)]
    return [*_cache(moment), *_copies(moment, served), *_history(moment, versions, old)]
