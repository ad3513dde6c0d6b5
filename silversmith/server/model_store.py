"""The models and indexes that the server keeps loaded, and their replacement by new versions.

A new version is loaded while the old version still answers, and then takes its place.
"""

import ctypes
import gc
import re
import sys
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from typing import Any

from fastapi import HTTPException

from silversmith.errors import LOG, SilversmithError
from silversmith.infra.storage import leases
from silversmith.infra.storage.digests import folder_digest
from silversmith.infra.terminal import say
from silversmith.models.bundle import pipeline_of
from silversmith.pipelines import DEMO_PREFIX, PIPELINES
from silversmith.server.batching import Batcher, LoadedModel
from silversmith.server.metrics import FAILED_LOADS
from silversmith.tasks.common.registry.lookup import is_exported, load_model, resolve_model

INDEX = "index"

_POLL_SECONDS, _RETRY_SECONDS = 2, 30
_TIDY_SECONDS = 20


@dataclass(frozen=True)
class ModelSource:
    """The source of a served model or index: how to detect a new version, and how to load it.

    Attributes:
        name: The name by which requests choose the model or index.
        stamp: A cheap function whose value changes when there is a new version to load. It returns None if
            the registry no longer has the name or the alias.
        load: Loads the current version.
        is_index: Whether this is an index and not a model.
        is_discovered: Whether the server found the model in the registry, as opposed to being given its name.
            The server starts even if such a model fails to load.
    """

    name: str
    stamp: Callable[[], Any]
    load: Callable[[], LoadedModel]
    is_index: bool = False
    is_discovered: bool = False

    @property
    def label(self) -> str:
        return f"{'index' if self.is_index else 'model'} {self.name}"

    @property
    def is_demo(self) -> bool:
        return not self.is_index and self.name.startswith(DEMO_PREFIX)


def _load_and_warm_up(folder: Path, version: int | str, stamp: Any, device: str) -> LoadedModel:
    """Load a model and run it once, so that no client has to wait for its first call's set-up."""
    predictor, pipeline = load_model(folder, device), pipeline_of(folder)
    import_module(f"silversmith.server.routes.{pipeline}").warm_up(predictor)
    return LoadedModel(pipeline, predictor, version, stamp)


def _stamp(version: Any) -> tuple[int, int]:
    """Return a version's number and creation time, since a deleted and remade model restarts at 1."""
    return int(version.version), version.creation_timestamp


def model_source(model: str, device: str, is_discovered: bool = False) -> ModelSource:
    """Return the source of a registered model, whose alias is followed, or of a folder, loaded once."""
    if not is_discovered and is_exported(model):
        pipeline_of(folder := resolve_model(model)[1])
        digest = folder_digest(folder)[:12]
        return ModelSource(
            folder.resolve().name, lambda: digest, lambda: _load_and_warm_up(folder, digest, digest, device)
        )
    from silversmith.infra.tracking import registry

    def stamp() -> tuple[int, int] | None:
        try:
            return _stamp(registry.find_version(model))
        except SilversmithError:
            # If the registry itself is unreachable, this call raises, so that an outage is not taken for a
            # removed name.
            registry.is_registered(re.split("[@/]", name)[0])
            return None

    def load() -> LoadedModel:
        version = registry.find_version(model)
        with ExitStack() as held:
            held.enter_context(leases.serving(f"{version.name}/{version.version}"))
            loaded = _load_and_warm_up(
                registry.bundle_of(version), int(version.version), _stamp(version), device
            )
            return replace(loaded, release=held.pop_all().close)

    name = re.sub(r"^models:/|@champion$", "", model)
    return ModelSource(name, stamp, load, is_discovered=is_discovered)


def _load_in_a_thread(source: ModelSource) -> LoadedModel:
    """Load in a short-lived thread, so that torch's OpenMP threads end with it. `Batcher` explains why."""
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(source.load).result()


def _trim_memory() -> None:
    """Return freed memory to the system. glibc would keep the memory of old versions and of large batches."""
    if sys.platform == "linux" and hasattr(libc := ctypes.CDLL(None), "malloc_trim"):
        libc.malloc_trim(0)


class ModelStore:
    """The served models and indexes, each with its request queue, kept up to date by `watch`.

    `sources()` is called at every poll, so a model that is first trained after the server starts is served
    too. `problems` maps whatever failed to load to the cause, and its older version, if any, goes on serving.
    So does a model that was named on the command line and whose name or alias has since been removed.
    """

    def __init__(self, sources: Callable[[], Sequence[ModelSource]], max_queue: int) -> None:
        self._sources, self._max_queue = sources, max_queue
        self._known = sources()
        # Requests read these dicts from another thread, so each is replaced whole and never modified in
        # place.
        self.served: dict[str, Batcher] = {}
        self.problems: dict[str, str] = {}
        self._withdrawn: frozenset[str] = frozenset()
        self._demos: frozenset[str] = frozenset()
        self._defaults: dict[str, str] = {}
        self._retries: dict[str, tuple[Any, float]] = {}
        self._collections_due = 0

    def _of_kind(self, kind: str) -> dict[str, Batcher]:
        return {batcher.name: batcher for batcher in self.served.values() if batcher.loaded.kind == kind}

    def find(self, kind: str, name: str | None) -> Batcher:
        """Return the queue of the named model or index, or of its kind's default if `name` is None."""
        choices = self._of_kind(kind)
        if found := choices.get(name or self._defaults.get(kind, "")):
            return found
        field, what = ("index", "index") if kind == INDEX else ("model", f"{kind} model")
        if not choices:
            raise HTTPException(404, f"No {what} is served. Name one when you start the server.")
        problem = f"`{field}` must be one of: {', '.join(choices)}."
        if not name and kind != INDEX and choices.keys() <= self._demos:
            problem = f"Only the demo's {what} is served, and it is no default. Train your own, or {problem}"
        raise HTTPException(404 if name else 422, problem)

    def _choose_defaults(self, sources: Sequence[ModelSource]) -> None:
        """Choose each kind's default: the only candidate, or else the candidate named after its pipeline.

        An existing default is kept when another model appears. A demo's model is a candidate only if it was
        named on the command line and no other model of its kind is served.
        """
        demos = [source for source in sources if source.is_demo]
        asked_for = {source.name for source in demos if not source.is_discovered}
        self._demos = frozenset(source.name for source in demos)
        for kind in (*PIPELINES, INDEX):
            names = self._of_kind(kind).keys()
            eligible = list(names if kind == INDEX else names - self._demos or names & asked_for)
            if self._defaults.get(kind) not in eligible:
                self._defaults[kind] = eligible[0] if len(eligible) == 1 else kind

    def _put(self, source: ModelSource, loaded: LoadedModel) -> None:
        """Start serving a loaded version, in place of the source's previous version if there is one."""
        if (old := self.served.get(source.label)) and old.loaded.kind == loaded.kind:
            old.replace(loaded)
        else:
            self._drop(source.label)
            self.served = self.served | {source.label: Batcher(source.name, loaded, self._max_queue)}
        say(f"Serving the {source.label}, version {loaded.version}.", stderr=True)

    def _drop(self, label: str) -> None:
        if old := self.served.get(label):
            self.served = {other: batcher for other, batcher in self.served.items() if other != label}
            old.retire()

    def _update(self, source: ModelSource) -> None:
        """Load a source's version if it has changed.

        A version that failed to load is retried only after a delay.
        """
        batcher, stamp = self.served.get(source.label), source.stamp()
        if batcher and stamp is None:
            if source.label not in self._withdrawn:
                LOG.warning(f"The registry no longer has the {source.label}, so what is loaded stays.")
            self._withdrawn |= {source.label}
            return
        self._withdrawn -= {source.label}
        if batcher and batcher.loaded.stamp == stamp:
            return
        failed, retry_at = self._retries.get(source.label, (None, 0))
        if failed == stamp and time.monotonic() < retry_at:
            raise SilversmithError(self.problems.get(source.label, "It failed to load a moment ago."))
        try:
            self._put(source, _load_in_a_thread(source))
        except Exception:
            self._retries[source.label] = stamp, time.monotonic() + _RETRY_SECONDS
            FAILED_LOADS.labels(source.name).inc()
            raise
        # Collect garbage twice, because a running batch may still hold the old version at the first
        # collection.
        self._collections_due = 2

    def _note_problem(self, label: str, error: Exception) -> dict[str, str]:
        """Log a failure to refresh unless it is already known, and return it as an entry for `problems`."""
        cause = str(error) if isinstance(error, SilversmithError) else f"{type(error).__name__}: {error}"
        if self.problems.get(label) != cause:
            LOG.warning(f"Cannot refresh the {label}, so what is loaded stays. {cause}")
        return {label: cause}

    def _refresh(self, sources: Sequence[ModelSource], is_start: bool = False) -> dict[str, str]:
        """Update every source, drop whatever is no longer listed, and return the problems by label."""
        problems: dict[str, str] = {}
        for source in sources:
            try:
                self._update(source)
            except Exception as error:
                if is_start and not source.is_discovered:
                    raise
                problems |= self._note_problem(source.label, error)
        for label in self.served.keys() - {source.label for source in sources}:
            self._drop(label)
        self._choose_defaults(sources)
        return problems

    def load_all(self) -> None:
        """Load everything at start-up. Raise an error if something that the user named cannot be loaded."""
        labels = [source.label for source in self._known]
        if repeated := [label for label in labels if labels.count(label) > 1]:
            raise SilversmithError(f"Two would be served as the {repeated[0]}. Give one, or rename a folder.")
        self.problems = self._refresh(self._known, is_start=True)
        self._tidy()

    def close(self) -> None:
        """Stop serving, so that `prune` is free to remove the versions."""
        for label in self.served:
            self._drop(label)

    def _tidy(self) -> None:
        """Return unused memory to the system.

        Garbage is collected only after a load, since that stalls requests.
        """
        if self._collections_due:
            self._collections_due -= 1
            gc.collect()
        _trim_memory()

    def watch(self, stopped: threading.Event) -> None:
        """Poll for new versions and tidy the memory until `stopped` is set. This runs in its own thread."""
        tidied_at = time.monotonic()
        while not stopped.wait(_POLL_SECONDS):
            if time.monotonic() - tidied_at >= _TIDY_SECONDS:
                self._tidy()
                tidied_at = time.monotonic()
            problems = {}
            try:
                self._known = self._sources()
            except Exception as error:
                problems = self._note_problem("registry", error)
            self.problems = problems | self._refresh(self._known)

    def _listed(self, label: str, batcher: Batcher) -> dict[str, Any]:
        name, loaded = batcher.name, batcher.loaded
        shared = {"name": name, "version": loaded.version, "default": self._defaults.get(loaded.kind) == name}
        if loaded.kind == INDEX:
            return shared | {"model": loaded.model, "documents": len(loaded.predictor)}
        flags = {"demo": name in self._demos, "withdrawn": label in self._withdrawn}
        return shared | {"pipeline": loaded.kind, **flags}

    def listed(self) -> dict[str, Any]:
        """Return the reply of `/v1/served`."""
        entries = [self._listed(label, batcher) for label, batcher in self.served.items()]
        return {
            "models": [entry for entry in entries if "pipeline" in entry],
            "indexes": [entry for entry in entries if "pipeline" not in entry],
            "problems": self.problems,
        }
