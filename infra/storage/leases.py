"""A file in the storage, renewed each minute, that tells other machines what this one is doing there."""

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
    url, ended, writing = f"{_folder()}/{name}", threading.Event(), threading.Lock()

    def write() -> None:
        with writing:
            if not ended.is_set():
                storage.write_json(url, {**fields, "until": time.time() + _LAPSE_SECONDS})

    def renew() -> None:
        while not ended.wait(_RENEW_SECONDS):
            # The work itself will say so if the storage stays away.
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
    with _renewed(f"{settings.home_id()}-{activity}.json", activity=activity):
        yield


def _leases() -> Iterator[tuple[str, dict[str, Any]]]:
    for name in storage.sizes(_folder()):
        if not name.startswith("."):
            # It may have ended since the listing.
            with suppress(SilversmithError, ValueError):
                yield name, json.loads(storage.read_bytes(f"{_folder()}/{name}"))


def activities_of_other_homes() -> set[str]:
    """What other homes are running. This home's own locks say that of it, and end with their process."""
    others = (fields for name, fields in _leases() if not name.startswith(settings.home_id()))
    return {fields["activity"] for fields in others if fields["until"] > time.time()} - {_SERVING}


def _lock_file(name: str) -> Path:
    return settings.home_folder("locks") / f"{name}.lock"


@contextmanager
def serving(version: str) -> Iterator[None]:
    """Tell `prune` that a registered version, such as `factcheck/3`, is being served."""
    name = f"{settings.home_id()}-{_SERVING}-{uuid.uuid4().hex}.json"
    with ExitStack() as held:
        try:
            held.callback(_lock_file(name).unlink, missing_ok=True)
            held.enter_context(FileLock(_lock_file(name), thread_local=False))
            held.enter_context(_renewed(name, activity=_SERVING, version=version))
        except (SilversmithError, OSError) as error:
            # A server may have been given a storage that it can only read.
            LOG.warning(f"`prune` cannot be told that {version} is served, so give it an alias. {error}")
        yield


def _is_held(name: str, until: float) -> bool:
    """A server of this home holds a lock as long as it lives. One elsewhere is known by its renewals."""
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
    """The versions that live servers hold. This clears away the leases of this home's killed servers."""
    servers = [(name, fields) for name, fields in _leases() if fields["activity"] == _SERVING]
    return {fields["version"] for name, fields in servers if _is_held(name, fields["until"])}
