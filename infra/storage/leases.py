"""A file in the storage, renewed each minute, that tells other machines what this one is doing there."""

import json
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from silversmith.errors import SilversmithError
from silversmith.infra import settings, storage

PRUNING = "prune"

_RENEW_SECONDS, _LAPSE_SECONDS = 60, 300


def _folder() -> str:
    return f"{settings.storage_root()}/leases"


@contextmanager
def lease(activity: str) -> Iterator[None]:
    url, ended = f"{_folder()}/{settings.home_id()}-{activity}.json", threading.Event()

    def write() -> None:
        storage.write_json(url, {"activity": activity, "until": time.time() + _LAPSE_SECONDS})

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
        with suppress(SilversmithError):
            storage.remove(url)


def activities_elsewhere() -> set[str]:
    """What other homes are doing. This home's own locks say that of it, and end with their process."""
    found = []
    for name in storage.sizes(_folder()):
        if not name.startswith((".", settings.home_id())):
            # It may have ended since the listing.
            with suppress(SilversmithError, ValueError):
                found.append(json.loads(storage.read_bytes(f"{_folder()}/{name}")))
    return {one["activity"] for one in found if one["until"] > time.time()}
