"""Hashes of local files and folders. The hashes of large files are cached in SILVERSMITH_HOME."""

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
# A file's hash is cached only if the file was last changed more than this many seconds ago. File timestamps
# are coarse, so a second write soon after the first could leave them unchanged, and the cached hash would
# then be wrong.
_SETTLED_SECONDS = 2


def file_digest(path: str | Path) -> bytes:
    """Return a file's SHA-256 hash. A large file is hashed again only when its size or its times change."""
    with open(path, "rb") as stream:
        if (stat := os.fstat(stream.fileno())).st_size < _LARGE_BYTES:
            return hashlib.sha256(stream.read()).digest()
        if time.time() - stat.st_ctime <= _SETTLED_SECONDS:
            return hashlib.file_digest(stream, "sha256").digest()
        # Include `st_ctime` in the cache key, because it reveals an edit even if `st_mtime` was set back.
        state = stat.st_dev, stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns
        key = os.fsencode(f"{os.path.abspath(path)} {state}")
        digest = cached_on_disk(key, lambda: hashlib.file_digest(stream, "sha256").hexdigest())
        return bytes.fromhex(digest)


def folder_digest(folder: Path) -> str:
    """Return a hash of the names and contents of all the files under a folder, or of a single file."""
    digest = hashlib.sha256()
    for file in sorted(filter(Path.is_file, folder.rglob("*")) if folder.is_dir() else [folder]):
        digest.update(file.relative_to(folder).as_posix().encode() + file_digest(file))
    return digest.hexdigest()[:24]


def cached_on_disk(key: bytes, compute: Callable[[], Any]) -> Any:
    """Return `compute()`, cached as a JSON file under `key` so that later processes can reuse it."""
    file = settings.home_folder("digests") / hashlib.sha256(key).hexdigest()
    # Invalid JSON counts as a cache miss, because another process may be halfway through writing the file.
    with suppress(FileNotFoundError, ValueError):
        return json.loads(file.read_bytes())
    file.write_text(json.dumps(value := compute()))
    return value
