"""Open a file as bytes or as text, wherever it lies and however it is packed."""

import codecs
import io
import json
import lzma
import re
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import PurePosixPath
from posixpath import normpath
from typing import IO, Any

from fsspec.compression import compr as compressions

from silversmith.errors import SilversmithError, StorageUnavailable
from silversmith.infra import storage
from silversmith.infra.urls import absolute, is_remote, is_web, redact
from silversmith.tasks.common.reading import kinds

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MAX_UNPACKED_BYTES = 2**30

_SIGNATURES = {
    "gzip": rb"\x1f\x8b",
    "zstd": rb"\x28\xb5\x2f\xfd",
    "bz2": rb"BZh\d(?:1AY&SY|\x17rE8P)",
    "xz": rb"\xfd7zXZ\0",
    "zip": rb"PK(?:\x03\x04|\x05\x06)",
}
_ZIP_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA)
_DAMAGE = (OSError, EOFError, zlib.error, zstd.ZstdError, lzma.LZMAError, zipfile.BadZipFile)


@dataclass(frozen=True)
class File:
    """`name` is the path from the folder that the user gave. `checksum` is from a remote store's listing.

    A member of an archive has an `opener`, which works while the archive is open.
    """

    url: str
    name: str
    size: int = 0
    checksum: str = ""
    opener: Callable[[], IO[bytes]] | None = field(default=None, compare=False)

    @cached_property
    def suffix(self) -> str:
        inner = PurePosixPath(kinds.COMPRESSED.sub("", name := self.name.lower())).suffix
        is_known = inner in (*kinds.SUFFIXES, *kinds.TREEBANKS, *kinds.ENTITY_FILES)
        return ".zip" if name.endswith(".zip") and not is_known else inner

    @cached_property
    def stem(self) -> str:
        return kinds.COMPRESSED.sub("", self.name.lower()).removesuffix(self.suffix)

    @cached_property
    def shown(self) -> str:
        return redact(self.url)


@contextmanager
def explained(url: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError as error:
        raise SilversmithError(f"There is no file or folder {redact(url)}. Check the path.") from error
    except Exception as error:
        failure = storage.failure(error, f"read {redact(url)}")
        if isinstance(failure, StorageUnavailable):
            raise failure from error
        if not isinstance(error, _DAMAGE):
            raise
        cause = redact(getattr(error, "strerror", None) or str(error))
        raise SilversmithError(
            f"Cannot read {redact(url)}: {cause}. Check that it is whole and that you may read it."
        ) from error


@contextmanager
def open_raw(file: File) -> Iterator[Any]:
    with explained(file.url):
        if file.opener:
            stream: Any = io.BufferedReader(file.opener(), 2**16)
        elif is_remote(file.url):
            filesystem, path = storage.locate(file.url)
            # Not every web server serves ranges.
            options = {"block_size": 0} if is_web(file.url) else {}
            stream = io.BufferedReader(filesystem.open(path, "rb", **options), 2**16)
        else:
            stream = open(absolute(file.url), "rb", 2**16)  # noqa: SIM115
        with stream:
            yield stream


def compression_of(start: bytes) -> str | None:
    """By the first bytes and not the name, because a browser may have unpacked a download."""
    return next((name for name, signature in _SIGNATURES.items() if re.match(signature, start)), None)


def _unreadable(file: File, kind: str) -> SilversmithError:
    return SilversmithError("{} is {}. {}.".format(file.shown, *kinds.UNREADABLE[kind]))


def _in_memory(stream: IO[bytes], file: File) -> IO[bytes]:
    if len(content := stream.read(MAX_UNPACKED_BYTES + 1)) > MAX_UNPACKED_BYTES:
        raise SilversmithError(f"{file.shown} is over {MAX_UNPACKED_BYTES:,} bytes. Unpack or download it.")
    return io.BytesIO(content)


@contextmanager
def open_archive(file: File) -> Iterator[list[File]]:
    """The members of a zip archive, but for hidden files, READMEs and licences."""
    with (
        open_raw(file) as raw,
        zipfile.ZipFile(_in_memory(raw, file) if is_web(file.url) else raw) as archive,
    ):
        if kind := kinds.unreadable_by_members(archive.namelist()):
            raise _unreadable(file, kind)
        entries = sorted(archive.infolist(), key=lambda entry: entry.filename)
        entries = [
            one for one in entries if not (one.is_dir() or kinds.NOT_DATA.search(normpath(one.filename)))
        ]
        if any(one.flag_bits & 1 or one.compress_type not in _ZIP_METHODS for one in entries):
            raise SilversmithError(f"{file.shown} has a password, or an unusual compression. Unpack it.")
        yield [
            File(
                f"{file.shown}/{one.filename}",
                f"{file.name}/{one.filename}",
                one.file_size,
                opener=partial(archive.open, one),
            )
            for one in entries
        ]


@contextmanager
def open_bytes(file: File) -> Iterator[Any]:
    with open_raw(file) as raw:
        if (compression := compression_of(raw.peek())) != "zip":
            yield io.BufferedReader(compressions[compression](raw, mode="rb"), 2**16)
            return
    with open_archive(file) as members:
        if len(members) != 1:
            raise SilversmithError(f"{file.shown} holds {len(members):,} files, and not one. Unpack it.")
        with open_raw(members[0]) as raw:
            yield raw


@contextmanager
def open_seekable(file: File) -> Iterator[IO[bytes]]:
    """A file that is compressed, or on the web, is held in memory."""
    is_packed = kinds.COMPRESSED.search(file.name)
    with (open_bytes if is_packed else open_raw)(file) as stream:
        yield _in_memory(stream, file) if is_packed or file.opener or is_web(file.url) else stream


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
        if kind := kinds.unreadable_by_start(stream.peek()):
            raise _unreadable(file, kind)
        try:
            codec = codecs.lookup(encoding or json.detect_encoding(stream.peek())).name
            errors = "strict" if encoding else "silversmith"
            text = io.TextIOWrapper(stream, "utf-8-sig" if codec == "utf-8" else codec, errors, newline="")
        except LookupError as error:
            raise SilversmithError(f"There is no --encoding {encoding!r}. Try utf-8 or cp1252.") from error
        if not encoding and "\0" in start_of(text)[:1024]:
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
