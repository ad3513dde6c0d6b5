"""Leases: small JSON files by which machines that share a storage tell each other what they are doing.

A lease announces a running flow, a running `silversmith prune`, or a model version that is being served, so
that nothing is deleted while it is in use. Its holder renews it every minute. If the holder dies, the lease
expires after five minutes.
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
    """Keep a lease file in the storage during the `with` block, to tell other machines of this activity.

    The file holds `fields` and an expiry time, which a background thread extends every minute.
    """
    url, ended, writing = f"{_folder()}/{name}", threading.Event(), threading.Lock()

    def write() -> None:
        with writing:
            if not ended.is_set():
                storage.write_json(url, {**fields, "until": time.time() + _LAPSE_SECONDS})

    def renew() -> None:
        while not ended.wait(_RENEW_SECONDS):
            # Ignore a failed renewal. If the storage stays unreachable, the flow's own reads and writes will
            # fail and report it.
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
    """Announce to other machines that share the storage that `activity` is running, during the `with` block.

    `activity` is a pipeline's name or "prune". This keeps `prune` from deleting files that a run is using.
    """
    with _renewed(f"{settings.home_id()}-{activity}.json", activity=activity):
        yield


def _leases() -> Iterator[tuple[str, dict[str, Any]]]:
    for name in storage.sizes(_folder()):
        if not name.startswith("."):
            # Skip a lease file that cannot be read: its holder may have deleted it since the folder was
            # listed.
            with suppress(SilversmithError, ValueError):
                yield name, json.loads(storage.read_bytes(f"{_folder()}/{name}"))


def activities_of_other_homes() -> set[str]:
    """Return what other installations that share this storage are running: pipelines' names, or "prune".

    This installation's own activities are left out. Its lock files are a better guide to those, because a
    lock is released as soon as its process dies, whereas a lease file takes minutes to expire.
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
            # Only warn: a model server may have read-only access to the storage, and should still start.
            LOG.warning(f"`prune` cannot be told that {version} is served, so give it an alias. {error}")
        yield


def _is_held(name: str, until: float) -> bool:
    """Return whether the model server that wrote the lease file `name` is still running.

    A server that uses this SILVERSMITH_HOME holds a file lock while it runs. If that lock is free, the server
    has died, and its lease file is deleted. Any other server counts as running until the expiry time `until`.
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

    Each server announces its versions in lease files. Those left by killed local servers are deleted here.
    """
    servers = [(name, fields) for name, fields in _leases() if fields["activity"] == _SERVING]
    return {fields["version"] for name, fields in servers if _is_held(name, fields["until"])}
