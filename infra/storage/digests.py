"""Hashes of local files and of code. Those that are slow to work out are remembered in the home."""

import hashlib
import json
import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from silversmith.infra import settings

_LARGE_BYTES = 2**23
# A file that is changed twice in one tick of its file system's clock keeps its times.
_SETTLED_SECONDS = 2


def file_digest(path: str | Path) -> bytes:
    with open(path, "rb") as stream:
        if (stat := os.fstat(stream.fileno())).st_size < _LARGE_BYTES:
            return hashlib.sha256(stream.read()).digest()
        if time.time() - stat.st_ctime <= _SETTLED_SECONDS:
            return hashlib.file_digest(stream, "sha256").digest()
        # Every write changes `st_ctime`, even a write after which the other times are restored.
        state = stat.st_dev, stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns
        key = os.fsencode(f"{os.path.abspath(path)} {state}")
        digest = cached_on_disk(key, lambda: hashlib.file_digest(stream, "sha256").hexdigest())
        return bytes.fromhex(digest)


def folder_digest(folder: Path) -> str:
    digest = hashlib.sha256()
    for file in sorted(filter(Path.is_file, folder.rglob("*")) if folder.is_dir() else [folder]):
        digest.update(file.relative_to(folder).as_posix().encode() + file_digest(file))
    return digest.hexdigest()[:24]


def cached_on_disk(key: bytes, compute: Callable[[], Any]) -> Any:
    """A JSON value that each process would otherwise work out anew."""
    file = settings.home_folder("digests") / hashlib.sha256(key).hexdigest()
    # Another process may be writing it.
    with suppress(FileNotFoundError, ValueError):
        return json.loads(file.read_bytes())
    file.write_text(json.dumps(value := compute()))
    return value
