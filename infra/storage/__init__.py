"""Read and write whole files, locally or on any fsspec store."""

import errno
import json
import os
import shutil
import sys
import uuid
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import IO, Any, TypeVar

from silversmith.errors import SilversmithError, StorageUnavailable
from silversmith.infra.settings import cached_folder
from silversmith.infra.urls import PIPE, absolute, is_remote, is_web, redact

Item = TypeVar("Item")
Result = TypeVar("Result")

# The real stdout, while a command that writes its rows there prints all else to stderr.
STDOUT = ContextVar[Any]("stdout")

_THREADS = 8
_OBJECT_STORES = ("s3", "s3a", "gs", "gcs", "az", "abfs", "abfss")
_CLIENTS = ("botocore", "aiobotocore", "aiohttp", "boto3", "httpx")
# s3fs reports a busy server as EBUSY, and a server's own fault as 121, which Linux calls EREMOTEIO.
_PASSING = (errno.EIO, errno.EBUSY, errno.ESTALE, 121)


def _is_object_store(url: str) -> bool:
    return url.partition("://")[0] in _OBJECT_STORES and is_remote(url)


def locate(url: str) -> tuple[Any, str]:
    """The file system of a URL, and the path on it."""
    import fsspec  # It is slow to import, and a search of a local index does without it.

    if not is_remote(url):
        return fsspec.filesystem("file"), absolute(url)
    # A cached listing would hide what other workers have written.
    options = {"use_listings_cache": False} if _is_object_store(url) else {}
    try:
        return fsspec.url_to_fs(url, **options)
    except (ImportError, ValueError) as error:
        raise SilversmithError(
            f"Cannot open {redact(url)}: {error}. Use a local path, or an s3://, https:// or hf:// URL."
        ) from error


def check_root(root: str) -> None:
    """Refuse a storage that cannot be opened, or that workers could not write to and share."""
    try:
        if not (is_web(root) or root.startswith("memory://")):
            locate(root)
            return
        cause = "Workers cannot share files there"
    except SilversmithError as error:
        cause = str(error.__cause__).rstrip(".")
    raise SilversmithError(
        f"SILVERSMITH_STORAGE is {redact(root)}. {cause}. Use a folder, or an s3://, gs:// or abfs:// URL."
    )


def failure(error: BaseException | None, action: str) -> SilversmithError | None:
    """What to tell the user, if the error or one behind it says that a store is full, gone or closed."""
    if error is None or isinstance(error, SilversmithError):
        return error
    of_client = any(kind.__module__.partition(".")[0] in _CLIENTS for kind in type(error).__mro__)
    if not (of_client or isinstance(error, OSError)):
        return failure(error.__cause__, action)
    passing = isinstance(error, ConnectionError | TimeoutError) or getattr(error, "errno", 0) in _PASSING
    return (StorageUnavailable if passing or of_client else SilversmithError)(
        f"Cannot {action}: {redact(str(error) or type(error).__name__)}. Check the place, its permissions "
        "and its free space, and that its server is up. Another run will keep what was finished."
    )


@contextmanager
def explained(action: str) -> Iterator[None]:
    try:
        yield
    except SilversmithError:
        raise
    except Exception as error:
        if explanation := failure(error, action):
            raise explanation from error
        raise


def exists(url: str) -> bool:
    if not is_remote(url):
        return os.path.exists(absolute(url))
    filesystem, path = locate(url)
    with explained(f"reach {redact(url)}"):
        return filesystem.exists(path)


def check_bucket(url: str) -> None:
    """Refuse a URL in a bucket that does not exist, whose listing would only be empty."""
    if _is_object_store(url) and not exists(bucket := "/".join(url.split("/")[:3])):
        raise SilversmithError(f"There is no bucket {redact(bucket)}, for {redact(url)}. Check its name.")


def is_folder(url: str) -> bool:
    filesystem, path = locate(url)
    return not is_web(url) and filesystem.isdir(path)


def _listing(folder: str) -> dict[str, dict[str, Any]]:
    filesystem, path = locate(folder)
    with explained(f"list {redact(folder)}"):
        found = filesystem.find(path, detail=True)
    return {name.removeprefix(f"{path}/"): details for name, details in found.items()}


def sizes(folder: str) -> dict[str, int]:
    """The size of each file beneath a folder, by its path from there."""
    return {name: details["size"] for name, details in _listing(folder).items()}


def dated_sizes(folder: str) -> dict[str, tuple[float, int]]:
    """The same, after the time of each file's last change."""
    filesystem, path = locate(folder)

    def changed(name: str, details: dict[str, Any]) -> float:
        # Local and S3 listings have the time. Other stores are asked for it.
        when = details.get("mtime") or details.get("LastModified") or filesystem.modified(f"{path}/{name}")
        return when if isinstance(when, int | float) else when.timestamp()

    return {name: (changed(name, details), details["size"]) for name, details in _listing(folder).items()}


def read_bytes(url: str) -> bytes:
    with explained(f"read {redact(url)}"):
        if not is_remote(url):
            return Path(absolute(url)).read_bytes()
        filesystem, path = locate(url)
        return filesystem.cat_file(path)


def side_by_side(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """In threads, because reading, writing and hashing mostly wait outside Python."""
    with ThreadPoolExecutor(_THREADS) as pool:
        return list(pool.map(function, items))


def read_many(urls: Sequence[str]) -> list[bytes]:
    return side_by_side(read_bytes, urls) if urls and is_remote(urls[0]) else list(map(read_bytes, urls))


def remove(url: str) -> None:
    filesystem, path = locate(url)
    with explained(f"remove {redact(url)}"), suppress(FileNotFoundError):
        filesystem.rm_file(path)


def remove_folder(url: str) -> None:
    filesystem, path = locate(url)
    with explained(f"remove {redact(url)}"), suppress(FileNotFoundError):
        filesystem.rm(path, recursive=True)


class Batch(dict[str, str]):
    """Files that are written under temporary names, and moved into place only when all are whole."""

    @contextmanager
    def open(self, url: str) -> Iterator[IO[bytes]]:
        url = url if is_remote(url) else os.path.realpath(absolute(url))
        if os.path.exists(url) and not os.path.isfile(url):
            raise SilversmithError(f"Cannot write {url}: it is a folder or a device. Give a file's name.")
        self[url] = f"{url.rpartition('/')[0]}/.{uuid.uuid4().hex}.tmp"
        filesystem, path = locate(self[url])
        with explained(f"write {redact(url)}"):
            if not is_remote(url):
                os.makedirs(os.path.dirname(path), exist_ok=True)
            with filesystem.open(path, "wb") as stream:
                yield stream

    def _move(self, url: str) -> None:
        filesystem, path = locate(url)
        with explained(f"write {redact(url)}"):
            filesystem.mv(locate(self[url])[1], path)
        del self[url]

    def commit(self) -> None:
        """The file that was opened last is moved last."""
        # An object store moves a file by copying it.
        side_by_side(self._move, [url for url in list(self)[:-1] if is_remote(url)])
        for url in list(self):
            self._move(url)

    def __enter__(self) -> "Batch":
        return self

    def __exit__(self, *error: object) -> None:
        for temporary in self.values():
            with suppress(SilversmithError):
                remove(temporary)


@contextmanager
def writing(url: str) -> Iterator[IO[bytes]]:
    """Write a file so that it is whole or absent. The pipe gets its bytes as they come."""
    if url == PIPE:
        yield (stream := STDOUT.get(sys.stdout).buffer)
        stream.flush()
        return
    with Batch() as batch:
        with batch.open(url) as stream:
            yield stream
        batch.commit()


def check_writable(url: str) -> None:
    """Fail now, and not after the work, if a file could not be written."""
    with Batch() as batch, batch.open(url):
        pass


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


def copy(source: str, target: str) -> None:
    (filesystem, path), (other, new_path) = locate(source), locate(target)
    if filesystem is other and _is_object_store(source):
        # The store copies it by itself, and an object is whole or absent.
        with explained(f"write {redact(target)}"):
            filesystem.cp_file(path, new_path)
        return
    with writing(target) as stream, filesystem.open(path, "rb") as content:
        shutil.copyfileobj(content, stream, 2**22)


def copy_folder(source: str, target: str | Path) -> Path:
    side_by_side(lambda name: copy(f"{source}/{name}", f"{target}/{name}"), list(sizes(source)))
    return Path(target)


def local_copy(folder: str, kind: str, name: str) -> Path:
    """The folder itself if it is local. A remote one is copied into the home once, under this name."""
    if not is_remote(folder):
        return Path(absolute(folder))
    return cached_folder(kind, name, lambda scratch: copy_folder(folder, scratch / name))
