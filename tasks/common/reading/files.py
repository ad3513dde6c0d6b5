"""Find the files that the user means, and open them as bytes or as text."""

import codecs
import glob
import hashlib
import io
import json
import os
import re
import sys
import zlib
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from pathlib import PurePosixPath
from typing import IO, Any

from fsspec.compression import compr as compressions

from silversmith.errors import SilversmithError, StorageUnavailable
from silversmith.infra import storage
from silversmith.infra.engine.hashing import in_groups
from silversmith.infra.storage.digests import file_digest
from silversmith.infra.urls import absolute, is_remote, is_web, name_of, redact
from silversmith.tasks.common.reading.hub import check_one_part

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MAX_UNPACKED_BYTES = 2**30

_SMALL_BYTES, _JOB_BYTES, _FEW_FILES = 2**16, 2**20, 16
_COMPRESSED = re.compile(r"\.(?:gz|gzip|zst|zstd)$")
_SIGNATURES = {b"\x1f\x8b": "gzip", b"\x28\xb5\x2f\xfd": "zstd"}
_NOT_DATA = re.compile(
    r"(?:^|/)(?:\.|_(?:manifest|rejects)\.|__MACOSX/|~\$|(?:(?:\w+-)?readme|licen[cs]e)(?:\.\w+)?$)", re.I
)
_OF_AN_INDEX = re.compile(r"(.*/|)(?:data|model)-[0-9a-f]{24}/")


@dataclass(frozen=True)
class File:
    """`name` is the path from the folder that the user gave. `checksum` is from a remote store's listing."""

    url: str
    name: str
    size: int = 0
    checksum: str = ""

    @cached_property
    def suffix(self) -> str:
        return PurePosixPath(_COMPRESSED.sub("", self.name.lower())).suffix

    @cached_property
    def shown(self) -> str:
        return redact(self.url)


@contextmanager
def _explained(url: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError as error:
        raise SilversmithError(f"There is no file or folder {redact(url)}. Check the path.") from error
    except Exception as error:
        failure = storage.failure(error, f"read {redact(url)}")
        if isinstance(failure, StorageUnavailable):
            raise failure from error
        if not isinstance(error, OSError | EOFError | zlib.error | zstd.ZstdError):
            raise
        cause = redact(getattr(error, "strerror", None) or str(error))
        raise SilversmithError(
            f"Cannot read {redact(url)}: {cause}. Check that it is whole and that you may read it."
        ) from error


def _checksum(details: dict[str, Any]) -> str:
    """As S3, the Hugging Face hub, or Google's and Azure's stores call it."""
    return (details.get("ETag") or details.get("blob_id") or details.get("etag") or "").strip('"')


def _expand(url: str, suffixes: Collection[str]) -> list[File]:
    filesystem, path = storage.locate(url)
    if is_web(url) or filesystem.isfile(path):
        return [File(url, name_of(url), filesystem.size(path) or 0)]
    if filesystem.isdir(path):
        base, found = path, filesystem.find(path, detail=True)
    elif glob.has_magic(path):
        base = re.split(r"[*?\[]", path)[0].rpartition("/")[0]
        found = filesystem.glob(path, detail=True)
        for folder in [name for name, details in found.items() if details["type"] == "directory"]:
            found |= filesystem.find(folder, detail=True)
    else:
        raise FileNotFoundError(path)
    files = [
        File(
            filesystem.unstrip_protocol(name) if is_remote(url) else name,
            name[len(base) + 1 :],
            details["size"],
            _checksum(details),
        )
        for name, details in sorted(found.items())
        if details["type"] != "directory"
    ]
    # A pattern that spells out an extension asks for those files, whatever they are.
    spelled = base != path and PurePosixPath(path).suffix[1:].isalnum()
    # An index may lie in the folder that it was made from.
    cards = {f"{match[1]}index.json" for file in files if (match := _OF_AN_INDEX.match(file.name))}
    files = [
        file
        for file in files
        if not (_NOT_DATA.search(file.name) or _OF_AN_INDEX.match(file.name) or file.name in cards)
        and (spelled or file.suffix in suffixes)
    ]
    if not files:
        raise SilversmithError(
            f"{redact(url)} has no files to read. Those that count end in {', '.join(sorted(suffixes))}; "
            "name any others directly."
        )
    if url.startswith("hf://") and base == path:
        check_one_part(filesystem, url, [file.url.removeprefix("hf://") for file in files])
    return files


def find_files(inputs: Sequence[str], suffixes: Collection[str]) -> list[File]:
    """Each file once. Folders give their files of these kinds, but no hidden ones, READMEs or licences."""
    files: dict[str, File] = {}
    for url in map(absolute, inputs):
        with _explained(url):
            files |= {file.url: file for file in _expand(url, suffixes) if file.url not in files}
    if len({file.name for file in files.values()}) == len(files):
        return list(files.values())
    # Ids and decisions know a file by its name. Files that share one keep the folders that differ.
    base = os.path.commonprefix([file.shown for file in files.values()]).rpartition("/")[0]
    return [replace(file, name=file.shown[len(base) + 1 :]) for file in files.values()]


def holds_data(folder: str) -> bool:
    return any(name and not _NOT_DATA.search(name) for name in storage.sizes(folder))


def content_key(file: File) -> str:
    """Changes whenever the file does: the store's own checksum, or else a hash of the bytes."""
    with _explained(file.url):
        if not is_remote(file.url):
            return file_digest(absolute(file.url)).hex()
        filesystem, path = storage.locate(file.url)
        if not is_web(file.url) and (checksum := file.checksum or _checksum(filesystem.info(path))):
            return checksum
    with _open_raw(file) as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def content_keys(files: Sequence[File]) -> list[str]:
    """Threads would only slow the hashing of small local files."""
    slow = [file for file in files if is_remote(file.url) or file.size > _SMALL_BYTES]
    keys = dict(zip(slow, storage.side_by_side(content_key, slow), strict=True))
    return [keys.get(file) or content_key(file) for file in files]


def in_jobs(files: Sequence[File], most: int) -> list[tuple[list[File], list[str]]]:
    """The files of each job, with their keys. Where they are many, about `most` small ones share a job."""
    keys = iter(content_keys(files))
    least = 1 / most if len(files) > _FEW_FILES else 1
    groups = in_groups(files, lambda file: max(file.size / _JOB_BYTES, least), lambda file: file.name)
    return [(group, list(islice(keys, len(group)))) for group in groups]


def check_unchanged(files: Sequence[File], keys: Sequence[str]) -> None:
    """What was read must be what a job's key says was read."""
    now = content_keys([replace(file, checksum="") if file.checksum else file for file in files])
    if changed := [file for file, old, new in zip(files, keys, now, strict=True) if old != new]:
        raise SilversmithError(
            f"{changed[0].shown} changed while it was being read. Run again once it is whole."
        )


@contextmanager
def _open_raw(file: File) -> Iterator[Any]:
    if not is_remote(file.url):
        with _explained(file.url), open(absolute(file.url), "rb", 2**16) as stream:
            yield stream
        return
    filesystem, path = storage.locate(file.url)
    # Not every web server serves ranges.
    options = {"block_size": 0} if is_web(file.url) else {}
    with _explained(file.url), filesystem.open(path, "rb", **options) as stream:
        yield io.BufferedReader(stream, 2**16)


def compression_of(start: bytes) -> str | None:
    """By the first bytes and not the name, because a browser may have unpacked a download."""
    return next((name for signature, name in _SIGNATURES.items() if start.startswith(signature)), None)


@contextmanager
def open_bytes(file: File) -> Iterator[Any]:
    with _open_raw(file) as raw:
        yield io.BufferedReader(compressions[compression_of(raw.peek())](raw, mode="rb"), 2**16)


@contextmanager
def open_seekable(file: File) -> Iterator[IO[bytes]]:
    """A file that is compressed, or on the web, is held in memory."""
    if not (_COMPRESSED.search(file.name) or is_web(file.url)):
        with _open_raw(file) as stream:
            yield stream
        return
    with open_bytes(file) as stream:
        content = stream.read(MAX_UNPACKED_BYTES + 1)
    if len(content) > MAX_UNPACKED_BYTES:
        raise SilversmithError(f"{file.shown} is over {MAX_UNPACKED_BYTES:,} bytes. Unpack or download it.")
    yield io.BytesIO(content)


def _stray_byte(error: Any) -> tuple[str, int]:
    """A byte that is not UTF-8 is read as Windows reads it. A run of them is another script, and an error."""
    if error.encoding != "utf-8" or re.match(rb"[\x80-\xff]{5}", error.object[error.start :]):
        raise error
    return error.object[error.start : error.end].decode("cp1252"), error.end


codecs.register_error("silversmith", _stray_byte)


@contextmanager
def open_text(file: File, encoding: str | None = None) -> Iterator[Any]:
    """The file's text without its BOM. Line ends stay as they are, because spans count them."""
    with open_bytes(file) as stream:
        try:
            codec = codecs.lookup(encoding or json.detect_encoding(stream.peek())).name
            errors = "strict" if encoding else "silversmith"
            text = io.TextIOWrapper(stream, "utf-8-sig" if codec == "utf-8" else codec, errors, newline="")
        except LookupError as error:
            raise SilversmithError(f"There is no --encoding {encoding!r}. Try utf-8 or cp1252.") from error
        if not encoding and re.search("^%PDF|\0", start_of(text)[:1024]):
            raise SilversmithError(f"{file.shown} is not a text file. Save it as UTF-8 text, CSV or JSONL.")
        try:
            yield text
        except UnicodeError as error:
            raise SilversmithError(
                f"{file.shown} is not in {encoding or 'UTF-8 or Windows-1252'}. "
                "Save it as UTF-8, or give its --encoding."
            ) from error


def start_of(text: Any) -> str:
    """A glance at the beginning of a text that has been opened and not yet read."""
    return text.buffer.peek()[:4096].decode(text.encoding, "ignore")
