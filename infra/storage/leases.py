"""Lease files, which keep `silversmith prune` from deleting data that another machine is using.

A lease is a small JSON file in the shared storage. It announces a running flow, a running prune, or a model
version that is being served. The process that wrote it renews it every minute. If that process dies, the
lease expires after five minutes.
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
    """Keep a JSON file `name` in the shared storage during the `with` block, as a heartbeat.

    The file tells other machines what this process is doing. It holds `fields` and an expiry time, which a
    background thread extends every minute.
    """
    url, ended, writing = f"{_folder()}/{name}", threading.Event(), threading.Lock()

    def write() -> None:
        with writing:
            if not ended.is_set():
                storage.write_json(url, {**fields, "until": time.time() + _LAPSE_SECONDS})

    def renew() -> None:
        while not ended.wait(_RENEW_SECONDS):
            # Ignore a failure to renew the lease file. If the storage stays unreachable, the flow's own reads
            # and writes will fail and report it.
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
    """Tell other machines that `activity` is running, by a file in the shared storage, during the block.

    `activity` is a pipeline's name, such as "factcheck", or else "prune". `silversmith prune` reads these
    files so that it does not delete data that a run is using.
    """
    with _renewed(f"{settings.home_id()}-{activity}.json", activity=activity):
        yield


def _leases() -> Iterator[tuple[str, dict[str, Any]]]:
    for name in storage.sizes(_folder()):
        if not name.startswith("."):
            # Skip a lease file that cannot be read. Its owner may have deleted it since the folder was
            # listed.
            with suppress(SilversmithError, ValueError):
                yield name, json.loads(storage.read_bytes(f"{_folder()}/{name}"))


def activities_of_other_homes() -> set[str]:
    """Return what other installations that share this storage are running, as in {"factcheck", "prune"}.

    Each running flow or prune keeps renewing a lease file in the storage. This installation's own leases are
    ignored, because local file locks are more accurate: a lock is freed as soon as its process dies, but a
    lease takes minutes to expire.
    """
    others = (fields for name, fields in _leases() if not name.startswith(settings.home_id()))
    return {fields["activity"] for fields in others if fields["until"] > time.time()} - {_SERVING}


def _lock_file(name: str) -> Path:
    return settings.home_folder("locks") / f"{name}.lock"


@contextmanager
def serving(version: str) -> Iterator[None]:
    """Mark a model version, such as "factcheck/3", as being served during the `with` block.

    `silversmith prune` does not delete a version that has this mark.
    """
    name = f"{settings.home_id()}-{_SERVING}-{uuid.uuid4().hex}.json"
    with ExitStack() as held:
        try:
            held.callback(_lock_file(name).unlink, missing_ok=True)
            held.enter_context(FileLock(_lock_file(name), thread_local=False))
            held.enter_context(_renewed(name, activity=_SERVING, version=version))
        except (SilversmithError, OSError) as error:
            # Only warn: a model server may have read-only access to the storage, and should still start.
            LOG.warning(f"`prune` cannot be told that {version} is served, so give it an alias. {error}")
        yield


def _is_held(name: str, until: float) -> bool:
    """Return whether the model server that wrote the lease file `name` is still running.

    A server of another installation counts as running until the lease's expiry time, `until`. A server of
    this installation holds a file lock while it runs. If that lock is free, the server has died, and this
    function deletes its lease file.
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
    """Return the model versions that any running `silversmith serve` has loaded, such as "factcheck/3".

    Each server writes a small lease file to the storage for each loaded version. This function also deletes
    stale lease files left by a local server that was killed.
    """
    servers = [(name, fields) for name, fields in _leases() if fields["activity"] == _SERVING]
    return {fields["version"] for name, fields in servers if _is_held(name, fields["until"])}
