"""What the server holds loaded. A new version is loaded beside the old one, and then takes its place."""

import ctypes
import gc
import re
import sys
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

from fastapi import HTTPException

from silversmith.errors import LOG, SilversmithError
from silversmith.infra.storage.digests import folder_digest
from silversmith.infra.terminal import say
from silversmith.models.bundle import pipeline_of
from silversmith.pipelines import PIPELINES
from silversmith.server.batching import Batcher, Loaded
from silversmith.server.metrics import FAILED_LOADS
from silversmith.tasks.common.promotion.loading import is_exported, load_model, pinned

INDEX = "index"

_POLL_SECONDS, _RETRY_SECONDS = 2, 30
_TIDY_SECONDS = 20


@dataclass(frozen=True)
class Supply:
    """Where something comes from. `stamp` is quick to ask, and changes whenever `load` would give another.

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


def _warm(folder: Path, version: int | str, stamp: Any, device: str) -> Loaded:
    """A predictor does some of its setting up on its first call, which no client should wait for."""
    predictor, pipeline = load_model(folder, device), pipeline_of(folder)
    import_module(PIPELINES[pipeline].routes).warm_up(predictor)
    return Loaded(pipeline, predictor, version, stamp)


def _stamp(version: Any) -> tuple[int, int]:
    """A model that is deleted and made again starts from version 1."""
    return int(version.version), version.creation_timestamp


def model_supply(model: str, device: str, is_discovered: bool = False) -> Supply:
    """A registered model goes by the name that it was given as. A folder is read once."""
    if not is_discovered and is_exported(model):
        pipeline_of(folder := pinned(model)[1])
        digest = folder_digest(folder)[:12]
        return Supply(folder.resolve().name, lambda: digest, lambda: _warm(folder, digest, digest, device))
    from silversmith.infra.tracking import registry

    def load() -> Loaded:
        version = registry.find_version(model)
        return _warm(registry.bundle_of(version), int(version.version), _stamp(version), device)

    name = re.sub(r"^models:/|@champion$", "", model)
    return Supply(name, lambda: _stamp(registry.find_version(model)), load, is_discovered=is_discovered)


def _load_in_a_thread(supply: Supply) -> Loaded:
    """The thread ends, for the reason that a `Batcher`'s does."""
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(supply.load).result()


def _give_memory_back() -> None:
    """glibc would keep what an old version took, and what each thread's largest batch did."""
    if sys.platform == "linux" and hasattr(libc := ctypes.CDLL(None), "malloc_trim"):
        libc.malloc_trim(0)


class Stock:
    """`supplies()` is asked again and again, so that a model that is first trained later is served too.

    `problems` has what could not be loaded, with the cause. Its older version, if any, is still served.
    """

    def __init__(self, supplies: Callable[[], Sequence[Supply]], most_waiting: int) -> None:
        self._supplies, self._most_waiting = supplies, most_waiting
        self._known = supplies()
        # Requests read these mappings at any time, so each is replaced and never changed.
        self.served: dict[str, Batcher] = {}
        self.problems: dict[str, str] = {}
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
        raise HTTPException(404 if name else 422, f"`{field}` must be one of: {', '.join(choices)}.")

    def _choose_defaults(self) -> None:
        """The only one of its kind, or the one that is named after it. No newcomer takes its clients away."""
        for kind in (*PIPELINES, INDEX):
            if self._defaults.get(kind) not in (names := list(self._of_kind(kind))):
                self._defaults[kind] = names[0] if len(names) == 1 else kind

    def _put(self, supply: Supply, loaded: Loaded) -> None:
        if (old := self.served.get(supply.label)) and old.loaded.kind == loaded.kind:
            old.replace(loaded)
        else:
            self._drop(supply.label)
            self.served = self.served | {supply.label: Batcher(supply.name, loaded, self._most_waiting)}
        say(f"Serving the {supply.label}, version {loaded.version}.", stderr=True)

    def _drop(self, label: str) -> None:
        if old := self.served.get(label):
            self.served = {other: batcher for other, batcher in self.served.items() if other != label}
            old.retire()

    def _update(self, supply: Supply) -> None:
        batcher, stamp = self.served.get(supply.label), supply.stamp()
        if batcher and batcher.loaded.stamp == stamp:
            return
        failed, retry_at = self._retries.get(supply.label, (None, 0))
        if failed == stamp and time.monotonic() < retry_at:
            raise SilversmithError(self.problems.get(supply.label, "It failed to load a moment ago."))
        try:
            self._put(supply, _load_in_a_thread(supply))
        except Exception:
            self._retries[supply.label] = stamp, time.monotonic() + _RETRY_SECONDS
            FAILED_LOADS.labels(supply.name).inc()
            raise
        # The old version's last batch may outlast the first of them.
        self._collections_due = 2

    def _cause(self, label: str, error: Exception) -> dict[str, str]:
        cause = str(error) if isinstance(error, SilversmithError) else f"{type(error).__name__}: {error}"
        if self.problems.get(label) != cause:
            LOG.warning(f"Cannot refresh the {label}, so what is loaded stays. {cause}")
        return {label: cause}

    def _refresh(self, supplies: Sequence[Supply], is_start: bool = False) -> dict[str, str]:
        """The problems that it met."""
        problems: dict[str, str] = {}
        for supply in supplies:
            try:
                self._update(supply)
            except Exception as error:
                if is_start and not supply.is_discovered:
                    raise
                problems |= self._cause(supply.label, error)
        for label in self.served.keys() - {supply.label for supply in supplies}:
            self._drop(label)
        self._choose_defaults()
        return problems

    def load_all(self) -> None:
        labels = [supply.label for supply in self._known]
        if repeated := [label for label in labels if labels.count(label) > 1]:
            raise SilversmithError(f"Two would be served as the {repeated[0]}. Give one, or rename a folder.")
        self.problems = self._refresh(self._known, is_start=True)
        self._tidy()

    def _tidy(self) -> None:
        """Collecting garbage holds every request up, so it is done only after a load."""
        if self._collections_due:
            self._collections_due -= 1
            gc.collect()
        _give_memory_back()

    def watch(self, stopped: threading.Event) -> None:
        tidied_at = time.monotonic()
        while not stopped.wait(_POLL_SECONDS):
            if time.monotonic() - tidied_at >= _TIDY_SECONDS:
                self._tidy()
                tidied_at = time.monotonic()
            problems = {}
            try:
                self._known = self._supplies()
            except Exception as error:
                problems = self._cause("registry", error)
            self.problems = problems | self._refresh(self._known)

    def listed(self) -> dict[str, Any]:
        served = self.served.values()
        return {
            "models": [
                {"name": one.name, "pipeline": one.loaded.kind, "version": one.loaded.version}
                for one in served
                if one.loaded.kind != INDEX
            ],
            "indexes": [
                {"name": one.name, "version": one.loaded.version, "documents": len(one.loaded.predictor)}
                for one in served
                if one.loaded.kind == INDEX
            ],
            "problems": self.problems,
        }
