"""Read and write whole files, on the local disk or on any store that fsspec supports."""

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
from silversmith.infra import outages
from silversmith.infra.settings import bypass_proxy_for_loopback, cached_folder
from silversmith.infra.urls import PIPE, absolute, is_remote, is_semantic_scholar, is_streamed, is_web, redact

Item = TypeVar("Item")
Result = TypeVar("Result")

# Holds the real stdout while `sys.stdout` is redirected. With `--out -`, a command writes its output data to
# the real stdout, and sends everything else that it prints to stderr.
STDOUT = ContextVar[Any]("stdout")

_THREADS = 8
_OBJECT_STORES = ("s3", "s3a", "gs", "gcs", "az", "abfs", "abfss")
_CLIENTS = ("botocore", "aiobotocore", "aiohttp", "boto3", "httpx", "httpx2")
# The errors that are worth a retry. s3fs reports a busy server as EBUSY, and a server's internal error as
# 121, which Linux calls EREMOTEIO.
_TRANSIENT = (errno.EIO, errno.EBUSY, errno.ESTALE, 121)


def _is_object_store(url: str) -> bool:
    return url.partition("://")[0] in _OBJECT_STORES and is_remote(url)


def locate(url: str) -> tuple[Any, str]:
    """Return the fsspec file system of a path or URL, and the path within that file system."""
    import fsspec  # fsspec is slow to import, and searching a local index does not need it.

    if not is_remote(url):
        return fsspec.filesystem("file"), absolute(url)
    if is_semantic_scholar(url):
        from silversmith.infra.storage.semantic_scholar import SemanticScholarFileSystem

        return SemanticScholarFileSystem(), url.removeprefix("s2://").rstrip("/")
    # A cached listing would hide the files that other workers have written since.
    options: dict[str, Any] = {"use_listings_cache": False} if _is_object_store(url) else {}
    bypass_proxy_for_loopback()
    if is_web(url):
        # aiohttp ignores the proxy's variables unless it is told otherwise.
        options["client_kwargs"] = {"trust_env": True}
    try:
        return fsspec.url_to_fs(url, **options)
    except (ImportError, ValueError) as error:
        raise SilversmithError(
            f"Cannot open {redact(url)}: {error}. Use a path, or an s3://, https://, hf:// or s2:// URL."
        ) from error


def check_root(root: str) -> None:
    """Raise an error unless the storage root (SILVERSMITH_STORAGE) is a place where workers can share files.

    An HTTP URL, a `memory://` URL and a scheme that fsspec cannot open are all refused.
    """
    try:
        if not (is_streamed(root) or root.startswith("memory://")):
            locate(root)
            return
        cause = "Workers cannot share files there"
    except SilversmithError as error:
        cause = str(error.__cause__).rstrip(".")
    raise SilversmithError(
        f"SILVERSMITH_STORAGE is {redact(root)}. {cause}. Use a folder, or an s3://, gs:// or abfs:// URL."
    )


def failure(error: BaseException | None, action: str) -> SilversmithError | None:
    """Return a readable error, "Cannot {action}: ...", for an exception from the storage or the network.

    If `error` is of another kind, its chain of causes is searched for such an exception. Return None if there
    is none. A `SilversmithError` is returned unchanged.
    """
    if error is None or isinstance(error, SilversmithError):
        return error
    if of_service := outages.explain(error):
        return of_service
    is_from_client = any(kind.__module__.partition(".")[0] in _CLIENTS for kind in type(error).__mro__)
    if not (is_from_client or isinstance(error, OSError)):
        return failure(error.__cause__, action)
    is_transient = (
        isinstance(error, ConnectionError | TimeoutError) or getattr(error, "errno", 0) in _TRANSIENT
    )
    return (StorageUnavailable if is_transient or is_from_client else SilversmithError)(
        f"Cannot {action}: {redact(str(error) or type(error).__name__)}. Check the place, its permissions "
        "and its free space, and that its server is up. Another run will keep what was finished."
    )


@contextmanager
def explained(action: str) -> Iterator[None]:
    """Re-raise a storage or network exception in the `with` block as a readable "Cannot {action}" error."""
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
    """Raise an error if the URL's bucket does not exist. A mistyped bucket would otherwise look empty."""
    if not _is_object_store(url):
        return
    (filesystem, path), bucket = locate(url), "/".join(url.split("/")[:3])
    missing = SilversmithError(f"There is no bucket {redact(bucket)}, for {redact(url)}. Check its name.")
    if url.startswith("s3"):
        # Keys that are limited to a prefix may not ask about the bucket itself.
        name, _, prefix = path.partition("/")
        with explained(f"reach {redact(url)}"):
            try:
                filesystem.call_s3("list_objects_v2", Bucket=name, Prefix=prefix, MaxKeys=1)
            except FileNotFoundError:
                raise missing from None
    elif not exists(bucket):
        raise missing


def make_folder(url: str) -> None:
    """Create a folder. An object store has none, and would be asked to create the bucket."""
    if not _is_object_store(url):
        filesystem, path = locate(url)
        filesystem.makedirs(path, exist_ok=True)


def is_folder(url: str) -> bool:
    filesystem, path = locate(url)
    return not is_web(url) and filesystem.isdir(path)


def _listing(folder: str) -> dict[str, dict[str, Any]]:
    filesystem, path = locate(folder)
    with explained(f"list {redact(folder)}"):
        found = filesystem.find(path, detail=True)
    return {name.removeprefix(f"{path}/"): details for name, details in found.items()}


def sizes(folder: str) -> dict[str, int]:
    """Return the size in bytes of every file under a folder, by its path relative to the folder."""
    return {name: details["size"] for name, details in _listing(folder).items()}


def dated_sizes(folder: str) -> dict[str, tuple[float, int]]:
    """Return the modification time and the size of every file under a folder, by its relative path."""
    filesystem, path = locate(folder)

    def changed(name: str, details: dict[str, Any]) -> float:
        # Local and S3 listings include the modification time. Other stores need a request for each file.
        when = details.get("mtime") or details.get("LastModified") or filesystem.modified(f"{path}/{name}")
        return when if isinstance(when, int | float) else when.timestamp()

    return {name: (changed(name, details), details["size"]) for name, details in _listing(folder).items()}


def read_bytes(url: str) -> bytes:
    with explained(f"read {redact(url)}"):
        if not is_remote(url):
            return Path(absolute(url)).read_bytes()
        filesystem, path = locate(url)
        return filesystem.cat_file(path)


def map_in_threads(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Map a function over the items in a pool of threads, which suits reading, writing and hashing."""
    with ThreadPoolExecutor(_THREADS) as pool:
        return list(pool.map(function, items))


def read_many(urls: Sequence[str]) -> list[bytes]:
    """Read several whole files, in parallel if they are remote."""
    return map_in_threads(read_bytes, urls) if urls and is_remote(urls[0]) else list(map(read_bytes, urls))


def remove(url: str) -> None:
    """Delete a file. A missing file is not an error."""
    filesystem, path = locate(url)
    with explained(f"remove {redact(url)}"), suppress(FileNotFoundError):
        filesystem.rm_file(path)


def remove_folder(url: str) -> None:
    """Delete a folder and everything in it. A missing folder is not an error."""
    filesystem, path = locate(url)
    with explained(f"remove {redact(url)}"), suppress(FileNotFoundError):
        filesystem.rm(path, recursive=True)


class AtomicWrites(dict[str, str]):
    """Files that are written under temporary names, and renamed by `commit` once all of them are complete.

    The dict maps each final URL to its temporary URL. Leaving the `with` block deletes uncommitted files.
    """

    @contextmanager
    def open(self, url: str) -> Iterator[IO[bytes]]:
        """Open a temporary file for writing, which `commit` will move to `url`."""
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
        """Rename all the temporary files to their final names.

        The file that was opened last is renamed last. So if a manifest is written last, readers see the
        manifest only after all the files that it lists exist.
        """
        # Move remote files in parallel, because an object store moves a file by copying it, which is slow.
        # The last file is left out, since it must appear after all the others.
        map_in_threads(self._move, [url for url in list(self)[:-1] if is_remote(url)])
        for url in list(self):
            self._move(url)

    def __enter__(self) -> "AtomicWrites":
        return self

    def __exit__(self, *error: object) -> None:
        for temporary in self.values():
            with suppress(SilversmithError):
                remove(temporary)


@contextmanager
def writing(url: str) -> Iterator[IO[bytes]]:
    """Open a file for atomic writing: it appears under its name only if the `with` block succeeds.

    If `url` is "-", the bytes go to stdout instead.
    """
    if url == PIPE:
        yield (stream := STDOUT.get(sys.stdout).buffer)
        stream.flush()
        return
    with AtomicWrites() as batch:
        with batch.open(url) as stream:
            yield stream
        batch.commit()


def check_writable(url: str) -> None:
    """Raise an error if the file could not be written, so that a run fails before its work and not after."""
    with AtomicWrites() as batch, batch.open(url):
        pass


def write_bytes(url: str, content: bytes) -> None:
    with writing(url) as stream:
        stream.write(content)


def write_json(url: str, value: Any) -> None:
    write_bytes(url, json.dumps(value, indent=1).encode())


def json_line(value: Any) -> bytes:
    """Encode a value as one line of UTF-8 JSON, with its newline."""
    line = json.dumps(value, ensure_ascii=False)
    # JSON allows these three separators unescaped, but many tools treat them as line ends.
    for separator in "\x85\u2028\u2029":
        line = line.replace(separator, f"\\u{ord(separator):04x}")
    return f"{line}\n".encode()


def copy(source: str, target: str) -> None:
    """Copy one file atomically, within a store or between two stores."""
    (filesystem, path), (other, new_path) = locate(source), locate(target)
    if filesystem is other and _is_object_store(source):
        # Within one object store, use a server-side copy, which is atomic and so needs no temporary file.
        with explained(f"write {redact(target)}"):
            filesystem.cp_file(path, new_path)
        return
    with writing(target) as stream, filesystem.open(path, "rb") as content:
        shutil.copyfileobj(content, stream, 2**22)


def copy_folder(source: str, target: str | Path) -> Path:
    """Copy every file under `source` to `target` in parallel, and return `target` as a path."""
    map_in_threads(lambda name: copy(f"{source}/{name}", f"{target}/{name}"), list(sizes(source)))
    return Path(target)


def local_copy(folder: str, kind: str, name: str) -> Path:
    """Return a local path for `folder`, which may be a URL.

    A remote folder is downloaded on first use, to SILVERSMITH_HOME/<kind>/<name>.
    """
    if not is_remote(folder):
        return Path(absolute(folder))
    return cached_folder(kind, name, lambda scratch: copy_folder(folder, scratch / name))
