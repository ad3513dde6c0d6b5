"""What the server holds loaded. A new version is loaded beside the old one, and then takes its place."""

import ctypes
import gc
import re
import sys
import threading
import time
from collections.abc import Callable, Sequence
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
from silversmith.server.metrics import FAILED_LOADS, VERSION
from silversmith.tasks.common.promotion.loading import is_exported, load_model, pinned

INDEX = "index"

_POLL_SECONDS, _RETRY_SECONDS = 2, 30


@dataclass(frozen=True)
class Supply:
    """Where something comes from. `version` is quick to ask. `load` also gives a pipeline, or INDEX."""

    name: str
    version: Callable[[], int | str]
    load: Callable[[], tuple[str, Loaded]]
    is_index: bool = False


def _warm(folder: Path, version: int | str, device: str) -> tuple[str, Loaded]:
    """A predictor does some of its setting up on its first call, which no client should wait for."""
    predictor, pipeline = load_model(folder, device), pipeline_of(folder)
    import_module(PIPELINES[pipeline].routes).warm_up(predictor)
    return pipeline, Loaded(predictor, version)


def model_supply(model: str, device: str) -> Supply:
    """A registered model goes by the name that it was given as. A folder is read once."""
    if is_exported(model):
        folder = pinned(model)[1]
        pipeline_of(folder)
        digest = folder_digest(folder)[:12]
        return Supply(folder.resolve().name, lambda: digest, lambda: _warm(folder, digest, device))
    from silversmith.infra.tracking import registry

    def load() -> tuple[str, Loaded]:
        version = registry.find_version(model)
        return _warm(registry.bundle_of(version), int(version.version), device)

    name = re.sub(r"^models:/|@champion$", "", model)
    return Supply(name, lambda: int(registry.find_version(model).version), load)


def _give_memory_back() -> None:
    """glibc would keep what an old version took."""
    gc.collect()
    if sys.platform == "linux" and hasattr(libc := ctypes.CDLL(None), "malloc_trim"):
        libc.malloc_trim(0)


class Stock:
    """`supplies()` is asked again and again, so that a model that is first trained later is served too.

    `problems` has what could not be loaded, with the cause. Its older version, if any, is still served.
    """

    def __init__(self, supplies: Callable[[], Sequence[Supply]], most_waiting: int) -> None:
        self._supplies, self._most_waiting = supplies, most_waiting
        self.served: dict[tuple[bool, str], Batcher] = {}
        self.problems: dict[str, str] = {}
        self._failed_at: dict[tuple[str, int | str], float] = {}

    def find(self, kind: str, name: str | None) -> Batcher:
        """With no name: the only one of its kind, or the one that is named after it."""
        choices = {one.name: one for one in self.served.values() if one.kind == kind}
        if found := choices.get(name or (next(iter(choices)) if len(choices) == 1 else kind)):
            return found
        field, what = ("index", "index") if kind == INDEX else ("model", f"{kind} model")
        if not choices:
            raise HTTPException(404, f"No {what} is served. Name one when you start the server.")
        raise HTTPException(404 if name else 422, f"`{field}` must be one of: {', '.join(choices)}.")

    def _update(self, supply: Supply) -> None:
        batcher, version = self.served.get(key := (supply.is_index, supply.name)), supply.version()
        if batcher and batcher.loaded.version == version:
            self.problems.pop(supply.name, None)
            return
        if time.monotonic() < self._failed_at.get((supply.name, version), -_RETRY_SECONDS) + _RETRY_SECONDS:
            return
        self._failed_at[supply.name, version] = time.monotonic()
        kind, loaded = supply.load()
        del self._failed_at[supply.name, version]
        if batcher:
            VERSION.remove(kind, supply.name, str(batcher.loaded.version))
            batcher.loaded = loaded
        else:
            # Requests may be going through the old mapping.
            self.served = self.served | {key: Batcher(supply.name, kind, loaded, self._most_waiting)}
        VERSION.labels(kind, supply.name, str(loaded.version)).set(1)
        self.problems.pop(supply.name, None)
        say(
            f"Serving the {'index' if supply.is_index else 'model'} {supply.name}, version {loaded.version}.",
            stderr=True,
        )
        _give_memory_back()

    def load_all(self) -> None:
        supplies = self._supplies()
        names = [(supply.is_index, supply.name) for supply in supplies]
        if repeated := [name for is_index, name in names if names.count((is_index, name)) > 1]:
            raise SilversmithError(f"Two would be served as {repeated[0]!r}. Give one, or rename its folder.")
        for supply in supplies:
            self._update(supply)

    def _note(self, name: str, error: Exception) -> None:
        FAILED_LOADS.labels(name).inc()
        cause = str(error) if isinstance(error, SilversmithError) else f"{type(error).__name__}: {error}"
        if self.problems.get(name) != cause:
            LOG.warning(f"Cannot refresh {name}, so what is loaded stays. {cause}")
        self.problems[name] = cause

    def watch(self, stopped: threading.Event) -> None:
        supplies: Sequence[Supply] = ()
        while not stopped.wait(_POLL_SECONDS):
            try:
                supplies = self._supplies()
                self.problems.pop("the registry", None)
            except Exception as error:
                self._note("the registry", error)
            for supply in supplies:
                try:
                    self._update(supply)
                except Exception as error:
                    self._note(supply.name, error)

    def listed(self) -> dict[str, Any]:
        served = self.served.values()
        return {
            "models": [
                {"name": one.name, "pipeline": one.kind, "version": one.loaded.version}
                for one in served
                if one.kind != INDEX
            ],
            "indexes": [
                {"name": one.name, "version": one.loaded.version, "documents": len(one.loaded.predictor)}
                for one in served
                if one.kind == INDEX
            ],
            "problems": dict(self.problems),
        }
