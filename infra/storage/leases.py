"""Leases, which tell machines that share a storage about each other's flows, prunes and served models.

A lease is a JSON file in the storage. Its holder renews it every minute, and it expires after five.
"""

import json
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from silversmith.errors import LOG, SilversmithError
from silversmith.infra import settings, storage

PRUNING = "prune"

_SERVING = "serve"
_RENEW_SECONDS, _LAPSE_SECONDS = 60, 300


def _folder() -> str:
    return f"{settings.storage_root()}/leases"


@contextmanager
def _renewed(name: str, **fields: str) -> Iterator[None]:
    """Hold a lease with these fields for the length of the `with` block, renewing it from a thread."""
    url, ended, writing = f"{_folder()}/{name}", threading.Event(), threading.Lock()

    def write() -> None:
        with writing:
            if not ended.is_set():
                storage.write_json(url, {**fields, "until": time.time() + _LAPSE_SECONDS})

    def renew() -> None:
        while not ended.wait(_RENEW_SECONDS):
            # If the storage stays unreachable, the flow's own reads and writes will report it.
            with suppress(SilversmithError):
                write()

    write()
    threading.Thread(target=renew, daemon=True).start()
    try:
        yield
    finally:
        ended.set()
        with writing, suppress(SilversmithError):
            storage.remove(url)


@contextmanager
def lease(activity: str) -> Iterator[None]:
    """Tell other homes that a pipeline or a prune, named by `activity`, runs during the `with` block."""
    with _renewed(f"{settings.home_id()}-{activity}.json", activity=activity):
        yield


def _leases() -> Iterator[tuple[str, dict[str, Any]]]:
    for name in storage.sizes(_folder()):
        if not name.startswith("."):
            # The lease may have been removed since the folder was listed.
            with suppress(SilversmithError, ValueError):
                yield name, json.loads(storage.read_bytes(f"{_folder()}/{name}"))


def activities_of_other_homes() -> set[str]:
    """Return the pipelines and prunes that other homes are running on this storage.

    This home's own activities are known from its lock files, which are released as soon as a process dies.
    """
    others = (fields for name, fields in _leases() if not name.startswith(settings.home_id()))
    return {fields["activity"] for fields in others if fields["until"] > time.time()} - {_SERVING}


def _lock_file(name: str) -> Path:
    return settings.home_folder("locks") / f"{name}.lock"


@contextmanager
def serving(version: str) -> Iterator[None]:
    """Keep `prune` from removing a registered version, such as `factcheck/3`, during the `with` block."""
    name = f"{settings.home_id()}-{_SERVING}-{uuid.uuid4().hex}.json"
    with ExitStack() as held:
        try:
            held.callback(_lock_file(name).unlink, missing_ok=True)
            held.enter_context(FileLock(_lock_file(name), thread_local=False))
            held.enter_context(_renewed(name, activity=_SERVING, version=version))
        except (SilversmithError, OSError) as error:
            # A server may have read-only access to the storage, and should still start.
            LOG.warning(f"`prune` cannot be told that {version} is served, so give it an alias. {error}")
        yield


def _is_held(name: str, until: float) -> bool:
    """Return whether the server that wrote a lease is still alive, and remove a dead local server's lease.

    A server of this home holds a file lock while it lives. A server elsewhere counts as alive until its lease
    expires.
    """
    if not name.startswith(settings.home_id()):
        return until > time.time()
    try:
        with FileLock(_lock_file(name), timeout=0):
            _lock_file(name).unlink(missing_ok=True)
    except Timeout:
        return True
    storage.remove(f"{_folder()}/{name}")
    return False


def served_versions() -> set[str]:
    """Return the registered versions that running servers have loaded, each as `name/number`.

    This also removes the leases that killed servers of this home have left behind.
    """
    servers = [(name, fields) for name, fields in _leases() if fields["activity"] == _SERVING]
    return {fields["version"] for name, fields in servers if _is_held(name, fields["until"])}
