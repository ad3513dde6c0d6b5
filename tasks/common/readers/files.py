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
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import PurePosixPath
from posixpath import normpath
from typing import IO, Any

from fsspec.compression import compr as compressions
from w3lib.encoding import html_body_declared_encoding, resolve_encoding

from silversmith.errors import SilversmithError, StorageUnavailable
from silversmith.infra import storage
from silversmith.infra.urls import absolute, is_remote, is_web, redact
from silversmith.tasks.common.readers import archives, file_types
from silversmith.tasks.common.readers.fields import Unusable

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MAX_UNPACKED_BYTES = 2**30
ENCODING_FIX = "as UTF-8. If all your files have one other encoding, name it with --encoding, such as cp1252"

_UNTOLD_SIZE = 2**23
_SIGNATURES = {
    "gzip": rb"\x1f\x8b",
    "zstd": rb"\x28\xb5\x2f\xfd",
    "bz2": rb"BZh\d(?:1AY&SY|\x17rE8P)",
    "xz": rb"\xfd7zXZ\0",
    "zip": rb"PK(?:\x03\x04|\x05\x06)",
}
_DAMAGE = (OSError, EOFError, zlib.error, zstd.ZstdError, lzma.LZMAError, zipfile.BadZipFile)
# In place of the value of --encoding, for a file to which no such flag applies.
UTF8_ONLY = "UTF-8 only"


@dataclass(frozen=True)
class File:
    """`name` is the path from the folder that the user gave. `checksum` is from a remote store's listing.

    A member of an archive has an `opener`, which works while the archive is open, and the archive's `budget`.
    """

    url: str
    name: str
    size: int = 0
    checksum: str = ""
    opener: Callable[[], IO[bytes]] | None = field(default=None, compare=False)
    budget: archives.Budget | None = field(default=None, compare=False)

    @cached_property
    def suffix(self) -> str:
        inner = PurePosixPath(file_types.COMPRESSED.sub("", name := self.name.lower())).suffix
        is_known = inner in (*file_types.SUFFIXES, *file_types.TREEBANKS, *file_types.ENTITY_FILES)
        return ".zip" if name.endswith(".zip") and not is_known else inner

    @cached_property
    def stem(self) -> str:
        return file_types.COMPRESSED.sub("", self.name.lower()).removesuffix(self.suffix)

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
            stream: Any = file.opener()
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
    return SilversmithError("{} is {}. {}.".format(file.shown, *file_types.UNREADABLE[kind]))


def budget_of(file: File) -> archives.Budget:
    """How much may be unpacked from a file. A web server may not tell a size, and gets a fixed amount."""
    if file.budget:
        return file.budget
    filesystem, path = storage.locate(file.url)
    return archives.Budget(file.shown, file.size or filesystem.size(path) or _UNTOLD_SIZE)


def _in_memory(stream: IO[bytes], file: File) -> IO[bytes]:
    if len(content := stream.read(MAX_UNPACKED_BYTES + 1)) > MAX_UNPACKED_BYTES:
        raise SilversmithError(f"{file.shown} is over {MAX_UNPACKED_BYTES:,} bytes. Unpack or download it.")
    return io.BytesIO(content)


@contextmanager
def open_archive(file: File) -> Iterator[list[File]]:
    """The members of a zip archive, but for hidden files, READMEs and licences."""
    with (
        open_raw(file) as raw,
        zipfile.ZipFile(_in_memory(raw, file) if file.opener or is_web(file.url) else raw) as archive,
    ):
        if kind := file_types.unreadable_by_members(archive.namelist()):
            raise _unreadable(file, kind)
        entries = sorted(archive.infolist(), key=lambda entry: entry.filename)
        entries = [
            one for one in entries if not (one.is_dir() or file_types.NOT_DATA.search(normpath(one.filename)))
        ]
        if any(one.flag_bits & 1 or one.compress_type not in archives.ZIP_METHODS for one in entries):
            raise SilversmithError(f"{file.shown} has a password, or an unusual compression. Unpack it.")
        budget = budget_of(file)
        yield [
            File(
                f"{file.shown}/{one.filename}",
                f"{file.name}/{one.filename}",
                one.file_size,
                opener=partial(archives.open_member, archive, one, budget),
                budget=budget,
            )
            for one in entries
        ]


@contextmanager
def open_bytes(file: File) -> Iterator[Any]:
    with open_raw(file) as raw:
        if (compression := compression_of(raw.peek())) != "zip":
            if compression:
                yield archives.within(budget_of(file), compressions[compression](raw, mode="rb"))
            else:
                yield raw
            return
    with open_archive(file) as members:
        if len(members) != 1:
            raise SilversmithError(f"{file.shown} holds {len(members):,} files, and not one. Unpack it.")
        with open_raw(members[0]) as raw:
            yield raw


@contextmanager
def open_seekable(file: File) -> Iterator[IO[bytes]]:
    """A file that is compressed, or on the web, is held in memory."""
    is_packed = file_types.COMPRESSED.search(file.name)
    with (open_bytes if is_packed else open_raw)(file) as stream:
        yield _in_memory(stream, file) if is_packed or file.opener or is_web(file.url) else stream


def _codec_of(file: File, start: bytes, encoding: str | None) -> str:
    """The encoding of the BOM, else the user's, else the one that a page or XML declares, else UTF-8."""
    # Its other answers are guesses.
    if (of_bom := json.detect_encoding(start)) in ("utf-8-sig", "utf-16", "utf-32"):
        return of_bom
    markup = start.lstrip()
    declares = (
        file.suffix in file_types.PAGES
        or markup.startswith(b"<?xml")
        or file_types.PAGE_START.match(markup.decode("latin-1"))
    )
    return encoding or (html_body_declared_encoding(markup) if declares else None) or "utf-8"


def _declaration(start: bytes, codec: str) -> str | None:
    """The words in which a page or XML declares this codec. A browser reads iso-8859-1 as cp1252."""
    found = re.finditer(r"""(?i)(charset|encoding)\s*=\s*["']?\s*([\w-]+)""", start.decode("latin-1"))
    return next((f"{one[1]}={one[2]}" for one in found if resolve_encoding(one[2]) == codec), None)


def _looks_like_utf8(start: bytes) -> bool:
    """Letters beyond ASCII in another encoding are hardly ever valid UTF-8."""
    try:
        return not codecs.getincrementaldecoder("utf-8")().decode(start).isascii()
    except UnicodeError:
        return False


# No decoder gives half of a surrogate pair by itself.
_UNDECODED = "\udc80"
codecs.register_error("silversmith.mark", lambda error: (_UNDECODED, error.end))


def first_undecodable_line(file: File, codec: str) -> int:
    """Read the file again to find the line. A decoding error knows only its place in the last block."""
    line = 1
    with open_bytes(file) as stream, suppress(UnicodeError):
        text = io.TextIOWrapper(stream, codec, "silversmith.mark")
        while block := text.read(2**16):
            sound, undecoded, _ = block.partition(_UNDECODED)
            line += sound.count("\n")
            if undecoded:
                break
    return line


def name_of_codec(codec: str) -> str:
    return codec.removesuffix("-sig").replace("utf", "UTF")


@contextmanager
def open_text(file: File, encoding: str | None = UTF8_ONLY) -> Iterator[Any]:
    """The file's text without its BOM. Line ends stay as they are, because spans count them.

    `encoding` is the value of --encoding. Leave it out for a file to which no such flag applies.
    """
    given = None if encoding == UTF8_ONLY else encoding
    fix = "Save it as UTF-8" if encoding == UTF8_ONLY else f"Save it {ENCODING_FIX}"
    with open_bytes(file) as stream:
        if kind := file_types.unreadable_by_start(stream.peek()):
            raise _unreadable(file, kind)
        codec = _codec_of(file, start := stream.peek(), given)
        if not (given or codec.startswith("utf")) and (declaration := _declaration(start, codec)):
            flag = "" if encoding == UTF8_ONLY else ", or give --encoding utf-8"
            fix = f"It declares {declaration}. If it is UTF-8, correct that declaration{flag}"
            if _looks_like_utf8(start):
                raise SilversmithError(f"{file.shown} seems to be UTF-8. {fix}.")
        try:
            text = io.TextIOWrapper(stream, codec, newline="")
        except LookupError as error:
            raise SilversmithError(
                f"Cannot read {file.shown} as {codec!r}: no such encoding. {fix}."
            ) from error
        try:
            if not given and "\0" in start_of(text)[:1024]:
                line = start_of(text).partition("\0")[0].count("\n") + 1
                raise SilversmithError(
                    f"{file.shown}, line {line}: a NUL byte, so this is not a text file, or is UTF-16 "
                    f"with no byte order mark. {fix}."
                )
            yield text
        except UnicodeError as error:
            line = first_undecodable_line(file, codec)
            raise SilversmithError(
                f"{file.shown}, line {line}: not {name_of_codec(codec)}. {fix}."
            ) from error
        except Unusable as error:
            # The fault is the whole file's, and its parser does not know the file.
            raise SilversmithError(f"Cannot read {file.shown}: {error}.") from error


def start_of(text: Any) -> str:
    """A glance at the beginning of a text that has been opened and not yet read."""
    return text.buffer.peek()[:4096].decode(text.encoding, "ignore")
