"""Read and write whole files, locally or on any fsspec store."""

import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import fsspec

from silversmith.errors import SilversmithError
from silversmith.infra.settings import cached_folder
from silversmith.infra.urls import absolute, is_remote, redact

_CLIENTS = ("botocore", "aiobotocore", "aiohttp", "boto3")


class _Probe(Exception):
    """Abandons a trial write."""


def locate(url: str) -> tuple[Any, str]:
    """The file system of a URL, and the path on it."""
    if not is_remote(url):
        return fsspec.filesystem("file"), absolute(url)
    # A cached listing would hide what other workers have written.
    options = {"use_listings_cache": False} if url.startswith("s3://") else {}
    try:
        return fsspec.url_to_fs(url, **options)
    except (ImportError, ValueError) as error:
        raise SilversmithError(
            f"Cannot open {redact(url)}: {error}. Use a local path, or an s3://, https:// or hf:// URL."
        ) from error


@contextmanager
def explained(action: str) -> Iterator[None]:
    """A store that is full, gone or closed to us gets a message, and no traceback."""
    try:
        yield
    except Exception as error:
        if not isinstance(error, OSError) and type(error).__module__.partition(".")[0] not in _CLIENTS:
            raise
        raise SilversmithError(
            f"Cannot {action}: {redact(str(error) or type(error).__name__)}. Check the place, "
            "its permissions "
            "and its free space, and that its server is up. Another run will keep what was finished."
        ) from error


def exists(url: str) -> bool:
    filesystem, path = locate(url)
    with explained(f"reach {redact(url)}"):
        return filesystem.exists(path)


def is_folder(url: str) -> bool:
    filesystem, path = locate(url)
    return not url.startswith(("http://", "https://")) and filesystem.isdir(path)


def sizes(folder: str) -> dict[str, int]:
    """The size of each file beneath a folder, by its path from there."""
    filesystem, path = locate(folder)
    with explained(f"list {redact(folder)}"):
        found = filesystem.find(path, detail=True)
    return {name.removeprefix(f"{path}/"): details["size"] for name, details in found.items()}


def read_bytes(url: str) -> bytes:
    filesystem, path = locate(url)
    with explained(f"read {redact(url)}"):
        return filesystem.cat_file(path)


def read_many(urls: Sequence[str]) -> list[bytes]:
    with ThreadPoolExecutor(16 if urls and is_remote(urls[0]) else 1) as pool:
        return list(pool.map(read_bytes, urls))


def remove(url: str) -> None:
    filesystem, path = locate(url)
    with explained(f"remove {redact(url)}"), suppress(FileNotFoundError):
        filesystem.rm_file(path)


@contextmanager
def writing(url: str) -> Iterator[IO[bytes]]:
    """Write under a temporary name and then move, so that a file is whole or absent."""
    filesystem, path = locate(url)
    if not is_remote(url):
        path = os.path.realpath(path)
        if os.path.exists(path) and not os.path.isfile(path):
            raise SilversmithError(f"Cannot write {url}: it is a folder or a device. Give a file's name.")
    folder = path.rpartition("/")[0]
    temporary = f"{folder}/.{uuid.uuid4().hex}.tmp"
    with explained(f"write {redact(url)}"):
        try:
            if not is_remote(url):
                filesystem.makedirs(folder or "/", exist_ok=True)
            with filesystem.open(temporary, "wb") as stream:
                yield stream
            filesystem.mv(temporary, path)
        except BaseException:
            with suppress(Exception):
                filesystem.rm_file(temporary)
            raise


def check_writable(url: str) -> None:
    """Fail now, and not after the work, if a file could not be written."""
    with suppress(_Probe), writing(url):
        raise _Probe


def write_bytes(url: str, content: bytes) -> None:
    with writing(url) as stream:
        stream.write(content)


def write_json(url: str, value: Any) -> None:
    write_bytes(url, json.dumps(value, indent=1).encode())


def json_line(value: Any) -> bytes:
    line = json.dumps(value, ensure_ascii=False)
    # JSON allows these three raw, but many readers end a line at them.
    for separator in "\x85\u2028\u2029":
        line = line.replace(separator, f"\\u{ord(separator):04x}")
    return f"{line}\n".encode()


def folder_digest(folder: Path) -> str:
    digest = hashlib.sha256()
    for file in sorted(path for path in folder.rglob("*") if path.is_file()):
        with file.open("rb") as stream:
            digest.update(
                file.relative_to(folder).as_posix().encode() + hashlib.file_digest(stream, "sha256").digest()
            )
    return digest.hexdigest()[:24]


def copy(source: str, target: str) -> None:
    filesystem, path = locate(source)
    with writing(target) as stream, filesystem.open(path, "rb") as content:
        shutil.copyfileobj(content, stream, 2**22)


def remove_folder(url: str) -> None:
    filesystem, path = locate(url)
    with explained(f"remove {redact(url)}"), suppress(FileNotFoundError):
        filesystem.rm(path, recursive=True)


def upload(local: Path, folder: str) -> list[str]:
    """Copy the files beneath a local folder, and give their paths from there."""
    names = sorted(path.relative_to(local).as_posix() for path in local.rglob("*") if path.is_file())
    for name in names:
        copy(str(local / name), f"{folder}/{name}")
    return names


def download(files: Mapping[str, str], local: Path) -> Path:
    """Copy each URL to its path beneath a local folder."""
    for name, url in files.items():
        (local / name).parent.mkdir(parents=True, exist_ok=True)
        filesystem, path = locate(url)
        with explained(f"fetch {redact(url)}"):
            filesystem.get_file(path, str(local / name))
    return local


def local_copy(folder: str, kind: str, name: str) -> Path:
    """The folder itself if it is local. A remote one is copied into the home once, under this name."""
    if not is_remote(folder):
        return Path(absolute(folder))
    return cached_folder(
        kind,
        name,
        lambda scratch: download({file: f"{folder}/{file}" for file in sizes(folder)}, scratch / name),
    )
