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
from silversmith.pipelines import BUILT_IN_RECIPES, DEMO_PREFIX, PIPELINES
from silversmith.server.batching import Batcher, LoadedModel
from silversmith.server.metrics import FAILED_LOADS
from silversmith.tasks.common.registry import built_in
from silversmith.tasks.common.registry.lookup import is_exported, load_model, resolve_model
from silversmith.tasks.common.registry.names import BUILT_IN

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
        is_on_demand: Whether this is a built-in model that the user did not name. It may need a large
            download, so it is loaded only when a request needs it. Its `name` is its pipeline's.
    """

    name: str
    stamp: Callable[[], Any]
    load: Callable[[], LoadedModel]
    is_index: bool = False
    is_discovered: bool = False
    is_on_demand: bool = False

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
    """Return a value that identifies a registered model version: its number and its creation time.

    The number alone is not enough, because numbering restarts at 1 if a model is deleted and trained again.
    """
    return int(version.version), version.creation_timestamp


def model_source(model: str, device: str, is_discovered: bool = False) -> ModelSource:
    """Return a `ModelSource`, with which the server loads `model` and checks it for new versions.

    `model` is a name in the MLflow registry, or an exported folder. A registered model is reloaded whenever
    its alias, such as "champion", moves to another version. A name that gives a built-in model is reloaded
    when it gets a champion. A folder is loaded only once.
    """
    if not is_discovered and is_exported(model):
        pipeline_of(folder := resolve_model(model)[1])
        digest = folder_digest(folder)[:12]
        return ModelSource(
            folder.resolve().name, lambda: digest, lambda: _load_and_warm_up(folder, digest, digest, device)
        )
    from silversmith.infra.tracking import registry

    def built_in_now() -> str | None:
        return built_in.pipeline_of(model) or (model if registry.means_built_in(model) else None)

    def stamp() -> tuple[int, int] | str | None:
        if built_in_now():
            return BUILT_IN
        try:
            return _stamp(registry.find_version(model))
        except SilversmithError:
            # The lookup fails if the model was deleted, but also if MLflow is down. To tell these apart, make
            # a second call that raises only if MLflow is down. None then means that the model or its alias is
            # gone.
            registry.is_registered(re.split("[@/]", name)[0])
            return None

    def load() -> LoadedModel:
        if pipeline := built_in_now():
            return _load_and_warm_up(built_in.folder_of(pipeline), BUILT_IN, BUILT_IN, device)
        version = registry.find_version(model)
        with ExitStack() as held:
            held.enter_context(leases.serving(f"{version.name}/{version.version}"))
            loaded = _load_and_warm_up(
                registry.bundle_of(version), int(version.version), _stamp(version), device
            )
            return replace(loaded, release=held.pop_all().close)

    name = re.sub(r"^models:/|@champion$", "", model)
    return ModelSource(name, stamp, load, is_discovered=is_discovered)


def discovered_sources(device: str) -> list[ModelSource]:
    """Return a source for every champion, and for the built-in model of each pipeline that has no champion.

    A champion of any name counts, except the demo's.
    """
    from silversmith.infra.tracking.registry import names_with_champions

    champions = names_with_champions()
    trained = {pipeline for name, pipeline in champions.items() if not name.startswith(DEMO_PREFIX)}
    untrained = [name for name in BUILT_IN_RECIPES if name not in trained and name not in champions]
    return [
        replace(model_source(name, device, is_discovered=True), is_on_demand=name in untrained)
        for name in (*champions, *untrained)
    ]


def _cause(error: Exception) -> str:
    return str(error) if isinstance(error, SilversmithError) else f"{type(error).__name__}: {error}"


def _load_in_a_thread(source: ModelSource) -> LoadedModel:
    """Load a model in a temporary thread, so that the OpenMP threads that torch starts exit afterwards.

    If they stayed alive, there would be more OpenMP threads than cores, which slows down inference.
    """
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(source.load).result()


def _trim_memory() -> None:
    """Make glibc return freed memory to the system, such as that of a replaced model or of a large batch."""
    if sys.platform == "linux" and hasattr(libc := ctypes.CDLL(None), "malloc_trim"):
        libc.malloc_trim(0)


class ModelStore:
    """The models and indexes that the server has loaded, each with a queue of requests.

    The callback `sources` lists what to serve. The method `watch` polls `sources` every few seconds, to pick
    up models that are trained after the server starts.

    If a new version fails to load, the old version keeps serving, and the error is stored in `problems`. A
    model named on the command line keeps serving even after removal from the registry.
    """

    def __init__(self, sources: Callable[[], Sequence[ModelSource]], max_queue: int) -> None:
        self._sources, self._max_queue = sources, max_queue
        self._known = sources()
        # Request handlers read these dicts from another thread, so always replace a dict instead of modifying
        # it.
        self.served: dict[str, Batcher] = {}
        self.problems: dict[str, str] = {}
        self._withdrawn: frozenset[str] = frozenset()
        self._demos: frozenset[str] = frozenset()
        self._defaults: dict[str, str] = {}
        self._retries: dict[str, tuple[Any, float, str]] = {}
        self._on_demand: dict[str, ModelSource] = {}
        # Held while the served models change, which both the watcher and a request may cause.
        self._changing = threading.Lock()
        self._collections_due = 0
        self._closed, self._watcher = threading.Event(), threading.Thread(target=self._poll, daemon=True)

    def _of_kind(self, kind: str) -> dict[str, Batcher]:
        return {batcher.name: batcher for batcher in self.served.values() if batcher.loaded.kind == kind}

    def awaiting_demand(self) -> list[str]:
        """Return the pipelines whose built-in model is offered, and has not been loaded yet."""
        return [kind for kind, source in self._on_demand.items() if source.label not in self.served]

    def load_on_demand(self, kind: str) -> None:
        """Load a pipeline's built-in model, if it awaits demand. Raise HTTP error 503 if that fails."""
        with self._changing:
            if kind not in self.awaiting_demand() or self._closed.is_set():
                return
            try:
                self._update(self._on_demand[kind])
            except SilversmithError as error:
                raise HTTPException(503, str(error), {"Retry-After": str(_RETRY_SECONDS)}) from error

    def find(self, kind: str, name: str | None) -> Batcher:
        """Return the request queue of the served model or index called `name`.

        `kind` is either "index" or a pipeline's name, such as "factcheck". If `name` is None, the default of
        that kind is used. Raise an HTTP error if there is no match.
        """
        choices = self._of_kind(kind)
        if found := choices.get(name or self._defaults.get(kind, "")):
            return found
        field, what = ("index", "index") if kind == INDEX else ("model", f"{kind} model")
        names = [*choices, *([kind] if kind in self.awaiting_demand() else [])]
        if not names:
            raise HTTPException(404, f"No {what} is served. Name one when you start the server.")
        problem = f"`{field}` must be one of: {', '.join(names)}."
        if not name and kind != INDEX and choices.keys() <= self._demos:
            problem = f"Only the demo's {what} is served, and it is no default. Train your own, or {problem}"
        raise HTTPException(404 if name else 422, problem)

    def _choose_defaults(self, sources: Sequence[ModelSource]) -> None:
        """Choose each pipeline's default model, and the default index, for requests that do not name one.

        In order of priority, the default is: the current default if it is still served, the pipeline's only
        model, or the model named after the pipeline, such as "factcheck".

        A model from `silversmith demo` is eligible only if the user named it on the command line and the
        pipeline has no regular models.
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
        """Start serving a newly loaded model or index, replacing its previous version if there is one."""
        if (old := self.served.get(source.label)) and old.loaded.kind == loaded.kind:
            old.replace(loaded)
        else:
            self._drop(source.label)
            self.served = self.served | {source.label: Batcher(source.name, loaded, self._max_queue)}
        if loaded.version == BUILT_IN:
            say(f"Serving the built-in {loaded.kind} model as {source.name}.", stderr=True)
        else:
            say(f"Serving the {source.label}, version {loaded.version}.", stderr=True)

    def _drop(self, label: str) -> None:
        if old := self.served.get(label):
            self.served = {other: batcher for other, batcher in self.served.items() if other != label}
            old.retire()

    def _update(self, source: ModelSource) -> None:
        """Load and serve the current version of a model or index, if it differs from the one being served.

        A version that has failed to load is not tried again for `_RETRY_SECONDS`.
        """
        batcher, stamp = self.served.get(source.label), source.stamp()
        if batcher and stamp == BUILT_IN != batcher.loaded.stamp and not source.is_discovered:
            # The name has lost its champion. The user named a trained model, so that one stays.
            stamp = None
        if batcher and stamp is None:
            if source.label not in self._withdrawn:
                LOG.warning(f"The registry no longer has the {source.label}, so what is loaded stays.")
            self._withdrawn |= {source.label}
            return
        self._withdrawn -= {source.label}
        if batcher and batcher.loaded.stamp == stamp:
            return
        failed, retry_at, cause = self._retries.get(source.label, (None, 0, ""))
        if failed == stamp and time.monotonic() < retry_at:
            raise SilversmithError(cause)
        try:
            self._put(source, _load_in_a_thread(source))
        except Exception as error:
            self._retries[source.label] = stamp, time.monotonic() + _RETRY_SECONDS, _cause(error)
            FAILED_LOADS.labels(source.name).inc()
            raise
        # Schedule two garbage collections to free the old model version. One may not be enough, because a
        # running batch can still be using that version.
        self._collections_due = 2

    def _note_problem(self, label: str, error: Exception) -> dict[str, str]:
        """Log a failure to look up or load a model, unless it is already known, and return `{label: cause}`.

        `label` says what failed, as in "model factcheck".
        """
        if self.problems.get(label) != (cause := _cause(error)):
            LOG.warning(f"Cannot refresh the {label}, so what is loaded stays. {cause}")
        return {label: cause}

    def _refresh(self, sources: Sequence[ModelSource], is_start: bool = False) -> dict[str, str]:
        """Load any new versions of the models and indexes in `sources`, and stop serving all others.

        Return the cause of each failure, as in `{"model factcheck": "..."}`. At start-up (`is_start`), a
        failure is raised instead, if the user named that model or index.
        """
        problems: dict[str, str] = {}
        for source in sources:
            try:
                if source.label in self.served or not source.is_on_demand:
                    self._update(source)
            except Exception as error:
                if is_start and not source.is_discovered:
                    raise
                problems |= self._note_problem(source.label, error)
        for label in self.served.keys() - {source.label for source in sources}:
            self._drop(label)
        self._on_demand = {source.name: source for source in sources if source.is_on_demand}
        self._choose_defaults(sources)
        return problems

    def load_all(self) -> None:
        """Load the models and indexes at start-up. Raise an error if one that the user named fails.

        Built-in models that were not named are loaded now only if there is nothing else to serve.
        """
        labels = [source.label for source in self._known]
        if repeated := [label for label in labels if labels.count(label) > 1]:
            raise SilversmithError(f"Two would be served as the {repeated[0]}. Give one, or rename a folder.")
        self.problems = self._refresh(self._known, is_start=True)
        for source in [] if self.served else self._on_demand.values():
            try:
                self._update(source)
            except SilversmithError as error:
                LOG.warning(str(error))
        self._tidy()

    def close(self) -> None:
        """Stop serving every model, so that `silversmith prune` no longer treats their versions as in use.

        This waits for a load that is in progress. If Python exits while a thread runs torch, it aborts.
        """
        self._closed.set()
        if self._watcher.is_alive():
            self._watcher.join()
        with self._changing:
            for label in self.served:
                self._drop(label)

    def _tidy(self) -> None:
        """Return unused memory to the system.

        A full garbage collection pauses all requests, so one is run only after a model has been loaded.
        """
        if self._collections_due:
            self._collections_due -= 1
            gc.collect()
        _trim_memory()

    def watch(self) -> None:
        """Start a thread that loads new model versions as they appear, and frees memory, until `close`."""
        self._watcher.start()

    def _poll(self) -> None:
        tidied_at = time.monotonic()
        while not self._closed.wait(_POLL_SECONDS):
            if time.monotonic() - tidied_at >= _TIDY_SECONDS:
                self._tidy()
                tidied_at = time.monotonic()
            problems = {}
            try:
                self._known = self._sources()
            except Exception as error:
                problems = self._note_problem("registry", error)
            with self._changing:
                self.problems = problems | self._refresh(self._known)

    def _listed(self, label: str, batcher: Batcher) -> dict[str, Any]:
        name, loaded = batcher.name, batcher.loaded
        shared = {"name": name, "version": loaded.version, "default": self._defaults.get(loaded.kind) == name}
        if loaded.kind == INDEX:
            return shared | {"model": loaded.model, "documents": len(loaded.predictor)}
        flags = {"demo": name in self._demos, "withdrawn": label in self._withdrawn}
        return shared | {"pipeline": loaded.kind, **flags, "loaded": True}

    def listed(self) -> dict[str, Any]:
        """Describe the served models and indexes, and any failures to load them, for `GET /v1/served`."""
        entries = [self._listed(label, batcher) for label, batcher in self.served.items()]
        flags = {"default": True, "demo": False, "withdrawn": False, "loaded": False}
        entries += [
            {"name": kind, "version": BUILT_IN, "pipeline": kind, **flags} for kind in self.awaiting_demand()
        ]
        return {
            "models": [entry for entry in entries if "pipeline" in entry],
            "indexes": [entry for entry in entries if "pipeline" not in entry],
            "problems": self.problems,
        }
