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


def _state(stat: os.stat_result) -> tuple[int, ...]:
    """No write leaves the time of the last change as it was, even one that restores the other times."""
    return stat.st_dev, stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns


def file_digest(path: str | Path) -> bytes:
    with open(path, "rb") as stream:
        if (stat := os.fstat(stream.fileno())).st_size < _LARGE_BYTES:
            return hashlib.sha256(stream.read()).digest()
        note = (
            settings.home_folder("digests") / hashlib.sha256(os.fsencode(os.path.abspath(path))).hexdigest()
        )
        state = f"{_state(stat)} "
        with suppress(FileNotFoundError):
            if (noted := note.read_text()).startswith(state) and noted.endswith("\n"):
                return bytes.fromhex(noted.removeprefix(state))
        is_settled = time.time() - stat.st_ctime > _SETTLED_SECONDS
        digest = hashlib.file_digest(stream, "sha256").digest()
    if is_settled:
        note.write_text(f"{state}{digest.hex()}\n")
    return digest


def folder_digest(folder: Path) -> str:
    digest = hashlib.sha256()
    for file in sorted(filter(Path.is_file, folder.rglob("*")) if folder.is_dir() else [folder]):
        digest.update(file.relative_to(folder).as_posix().encode() + file_digest(file))
    return digest.hexdigest()[:24]


def remembered(question: bytes, answer: Callable[[], Any]) -> Any:
    """A JSON value that each process would otherwise work out anew."""
    note = settings.home_folder("digests") / hashlib.sha256(question).hexdigest()
    # Another process may be writing it.
    with suppress(FileNotFoundError, ValueError):
        return json.loads(note.read_bytes())
    note.write_text(json.dumps(value := answer()))
    return value
