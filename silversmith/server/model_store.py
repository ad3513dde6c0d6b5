"""What the server holds loaded. A new version is loaded beside the old one, and then takes its place."""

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
from silversmith.server.batching import Batcher, Loaded
from silversmith.server.metrics import FAILED_LOADS
from silversmith.tasks.common.registry.lookup import is_exported, load_model, pinned

INDEX = "index"

_POLL_SECONDS, _RETRY_SECONDS = 2, 30
_TIDY_SECONDS = 20


@dataclass(frozen=True)
class Supply:
    """Where something comes from. `stamp` is quick to ask, and changes whenever `load` would give another.
    It is None if the registry no longer has the name or the alias.

    One that `is_discovered` was not asked for by name, so the server starts without it if need be.
    """

    name: str
    stamp: Callable[[], Any]
    load: Callable[[], Loaded]
    is_index: bool = False
    is_discovered: bool = False

    @property
    def label(self) -> str:
        return f"{'index' if self.is_index else 'model'} {self.name}"

    @property
    def is_demo(self) -> bool:
        return not self.is_index and self.name.startswith(DEMO_PREFIX)


def _warm(folder: Path, version: int | str, stamp: Any, device: str) -> Loaded:
    """A predictor does some of its setting up on its first call, which no client should wait for."""
    predictor, pipeline = load_model(folder, device), pipeline_of(folder)
    import_module(f"silversmith.server.routes.{pipeline}").warm_up(predictor)
    return Loaded(pipeline, predictor, version, stamp)


def _stamp(version: Any) -> tuple[int, int]:
    """A model that is deleted and made again starts from version 1."""
    return int(version.version), version.creation_timestamp


def model_source(model: str, device: str, is_discovered: bool = False) -> Supply:
    """A registered model goes by the name that it was given as. A folder is read once."""
    if not is_discovered and is_exported(model):
        pipeline_of(folder := pinned(model)[1])
        digest = folder_digest(folder)[:12]
        return Supply(folder.resolve().name, lambda: digest, lambda: _warm(folder, digest, digest, device))
    from silversmith.infra.tracking import registry

    def stamp() -> tuple[int, int] | None:
        try:
            return _stamp(registry.find_version(model))
        except SilversmithError:
            # This raises too if the cause is a registry that does not answer.
            registry.is_registered(re.split("[@/]", name)[0])
            return None

    def load() -> Loaded:
        version = registry.find_version(model)
        with ExitStack() as held:
            held.enter_context(leases.serving(f"{version.name}/{version.version}"))
            loaded = _warm(registry.bundle_of(version), int(version.version), _stamp(version), device)
            return replace(loaded, release=held.pop_all().close)

    name = re.sub(r"^models:/|@champion$", "", model)
    return Supply(name, stamp, load, is_discovered=is_discovered)


def _load_in_a_thread(source: Supply) -> Loaded:
    """The thread ends, for the reason that a `Batcher`'s does."""
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(source.load).result()


def _trim_memory() -> None:
    """glibc would keep what an old version took, and what each thread's largest batch did."""
    if sys.platform == "linux" and hasattr(libc := ctypes.CDLL(None), "malloc_trim"):
        libc.malloc_trim(0)


class ModelStore:
    """`sources()` is asked again and again, so that a model that is first trained later is served too.

    `problems` has what could not be loaded, with the cause. Its older version, if any, is still served.
    So is a model that was asked for by a name or an alias that has since been removed.
    """

    def __init__(self, sources: Callable[[], Sequence[Supply]], max_queue: int) -> None:
        self._sources, self._max_queue = sources, max_queue
        self._known = sources()
        # Requests read these mappings at any time, so each is replaced and never changed.
        self.served: dict[str, Batcher] = {}
        self.problems: dict[str, str] = {}
        self._withdrawn: frozenset[str] = frozenset()
        self._demos: frozenset[str] = frozenset()
        self._defaults: dict[str, str] = {}
        self._retries: dict[str, tuple[Any, float]] = {}
        self._collections_due = 0

    def _of_kind(self, kind: str) -> dict[str, Batcher]:
        return {one.name: one for one in self.served.values() if one.loaded.kind == kind}

    def find(self, kind: str, name: str | None) -> Batcher:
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

    def _choose_defaults(self, sources: Sequence[Supply]) -> None:
        """The only one of its kind, or the one that is named after it. No newcomer takes its clients away.

        A demo's model counts only if it was asked for by name, and the user has none of that kind.
        """
        demos = [source for source in sources if source.is_demo]
        asked_for = {source.name for source in demos if not source.is_discovered}
        self._demos = frozenset(source.name for source in demos)
        for kind in (*PIPELINES, INDEX):
            names = self._of_kind(kind).keys()
            eligible = list(names if kind == INDEX else names - self._demos or names & asked_for)
            if self._defaults.get(kind) not in eligible:
                self._defaults[kind] = eligible[0] if len(eligible) == 1 else kind

    def _put(self, source: Supply, loaded: Loaded) -> None:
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

    def _update(self, source: Supply) -> None:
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
        # The old version's last batch may outlast the first of them.
        self._collections_due = 2

    def _cause(self, label: str, error: Exception) -> dict[str, str]:
        cause = str(error) if isinstance(error, SilversmithError) else f"{type(error).__name__}: {error}"
        if self.problems.get(label) != cause:
            LOG.warning(f"Cannot refresh the {label}, so what is loaded stays. {cause}")
        return {label: cause}

    def _refresh(self, sources: Sequence[Supply], is_start: bool = False) -> dict[str, str]:
        """The problems that it met."""
        problems: dict[str, str] = {}
        for source in sources:
            try:
                self._update(source)
            except Exception as error:
                if is_start and not source.is_discovered:
                    raise
                problems |= self._cause(source.label, error)
        for label in self.served.keys() - {source.label for source in sources}:
            self._drop(label)
        self._choose_defaults(sources)
        return problems

    def load_all(self) -> None:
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
        """Collecting garbage holds every request up, so it is done only after a load."""
        if self._collections_due:
            self._collections_due -= 1
            gc.collect()
        _trim_memory()

    def watch(self, stopped: threading.Event) -> None:
        tidied_at = time.monotonic()
        while not stopped.wait(_POLL_SECONDS):
            if time.monotonic() - tidied_at >= _TIDY_SECONDS:
                self._tidy()
                tidied_at = time.monotonic()
            problems = {}
            try:
                self._known = self._sources()
            except Exception as error:
                problems = self._cause("registry", error)
            self.problems = problems | self._refresh(self._known)

    def _listed(self, label: str, batcher: Batcher) -> dict[str, Any]:
        name, loaded = batcher.name, batcher.loaded
        shared = {"name": name, "version": loaded.version, "default": self._defaults.get(loaded.kind) == name}
        if loaded.kind == INDEX:
            return shared | {"model": loaded.model, "documents": len(loaded.predictor)}
        flags = {"demo": name in self._demos, "withdrawn": label in self._withdrawn}
        return shared | {"pipeline": loaded.kind, **flags}

    def listed(self) -> dict[str, Any]:
        entries = [self._listed(label, batcher) for label, batcher in self.served.items()]
        return {
            "models": [entry for entry in entries if "pipeline" in entry],
            "indexes": [entry for entry in entries if "pipeline" not in entry],
            "problems": self.problems,
        }
