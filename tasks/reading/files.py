"""Find the files that the user means, and open them as bytes or as text."""

import codecs
import glob
import gzip
import hashlib
import io
import os
import re
import zlib
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import IO, Any

import zstandard
from aiohttp import ClientError
from botocore.exceptions import BotoCoreError

from silversmith.errors import SilversmithError
from silversmith.infra import storage
from silversmith.infra.urls import absolute, is_remote, name_of, redact

_COMPRESSED = re.compile(r"\.(?:gz|gzip|zst|zstd)$")
_NOT_DATA = re.compile(
    r"(?:^|/)(?:\.|_(?:manifest|rejects)\.|__MACOSX/|~\$|(?:(?:\w+-)?readme|licen[cs]e)(?:\.\w+)?$)", re.I
)
_UNREADABLE = (OSError, EOFError, zlib.error, zstandard.ZstdError, ClientError, BotoCoreError)
BOMS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}


@dataclass(frozen=True)
class File:
    """`name` is the path from the folder that the user gave."""

    url: str
    name: str
    size: int = 0

    @property
    def suffix(self) -> str:
        return PurePosixPath(_COMPRESSED.sub("", self.name.lower())).suffix

    @property
    def shown(self) -> str:
        return redact(self.url)


@contextmanager
def _explained(url: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError as error:
        raise SilversmithError(f"There is no file or folder {redact(url)}. Check the path.") from error
    except _UNREADABLE as error:
        cause = redact(getattr(error, "strerror", None) or str(error))
        raise SilversmithError(
            f"Cannot read {redact(url)}: {cause}. Check that it is whole and that you may read it."
        ) from error


def _expand(url: str, suffixes: Collection[str]) -> list[File]:
    filesystem, path = storage.locate(url)
    if url.startswith(("http://", "https://")) or filesystem.isfile(path):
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
        )
        for name, details in sorted(found.items())
        if details["type"] != "directory"
    ]
    # A pattern that spells out an extension asks for those files, whatever they are.
    spelled = base != path and PurePosixPath(path).suffix[1:].isalnum()
    files = [
        file for file in files if not _NOT_DATA.search(file.name) and (spelled or file.suffix in suffixes)
    ]
    if not files:
        raise SilversmithError(
            f"{redact(url)} has no files to read. Those that count end in {', '.join(sorted(suffixes))}; "
            "name any others directly."
        )
    return files


def find_files(inputs: Sequence[str], suffixes: Collection[str]) -> list[File]:
    """Each file once. Folders give their files of these kinds, but no hidden ones, READMEs or licences."""
    files: dict[str, File] = {}
    for url in map(absolute, inputs):
        with _explained(url):
            files |= {file.url: file for file in _expand(url, suffixes) if file.url not in files}
    if len({file.name for file in files.values()}) == len(files):
        return list(files.values())
    # Ids and decisions know a file by its name, so files that share one keep the folders that tell them
    # apart.
    base = os.path.commonprefix([file.shown for file in files.values()]).rpartition("/")[0]
    return [replace(file, name=file.shown[len(base) + 1 :]) for file in files.values()]


def holds_data(folder: str) -> bool:
    return any(name and not _NOT_DATA.search(name) for name in storage.sizes(folder))


def content_key(file: File) -> str:
    """Changes whenever the file does: the store's own checksum, or else a hash of the bytes."""
    filesystem, path = storage.locate(file.url)
    with _explained(file.url):
        details = filesystem.info(path) if file.url.startswith(("s3://", "hf://")) else {}
    if checksum := details.get("ETag") or details.get("blob_id"):
        return checksum
    digest = hashlib.sha256()
    with _open_raw(file) as stream:
        while block := stream.read(2**20):
            digest.update(block)
    return digest.hexdigest()


class _Stream(io.RawIOBase):
    """Gives any object that has `read` the rest of what `io` expects."""

    def __init__(self, source: Any) -> None:
        self._source = source

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        block = self._source.read(len(buffer))
        buffer[: len(block)] = block
        return len(block)


class _Zstd:
    """zstandard's own reader takes a truncated file for a whole one."""

    def __init__(self, source: IO[bytes]) -> None:
        self._source, self._frame, self._ready = (
            source,
            zstandard.ZstdDecompressor().decompressobj(),
            io.BytesIO(),
        )

    def read(self, size: int) -> bytes:
        while not (block := self._ready.read(size)):
            packed = (self._frame.eof and self._frame.unused_data) or self._source.read(1024)
            if not packed:
                if self._frame.eof:
                    break
                raise EOFError("the compressed file ends too early")
            if self._frame.eof:
                self._frame = zstandard.ZstdDecompressor().decompressobj()
            self._ready = io.BytesIO(self._frame.decompress(packed))
        return block


@contextmanager
def _open_raw(file: File) -> Iterator[Any]:
    filesystem, path = storage.locate(file.url)
    # Not every web server serves ranges.
    options = {"block_size": 0} if file.url.startswith(("http://", "https://")) else {}
    with _explained(file.url), filesystem.open(path, "rb", **options) as stream:
        yield stream


@contextmanager
def open_bytes(file: File) -> Iterator[Any]:
    """The file's content, decompressed if its first bytes call for it."""
    with _open_raw(file) as raw:
        stream = io.BufferedReader(_Stream(raw), 2**16)
        if stream.peek().startswith(b"\x1f\x8b"):
            stream = io.BufferedReader(_Stream(gzip.GzipFile(fileobj=stream)), 2**16)
        elif stream.peek().startswith(zstandard.FRAME_HEADER):
            stream = io.BufferedReader(_Stream(_Zstd(stream)), 2**16)
        yield stream


@contextmanager
def open_seekable(file: File) -> Iterator[IO[bytes]]:
    with ExitStack() as stack:
        if _COMPRESSED.search(file.name) or file.url.startswith(("http://", "https://")):
            yield io.BytesIO(stack.enter_context(open_bytes(file)).read())
        else:
            yield stack.enter_context(_open_raw(file))


def _as_cp1252(error: UnicodeError) -> tuple[str, int]:
    """Read a byte that is not UTF-8 as Windows does. A run of them is another script, and an error."""
    assert isinstance(error, UnicodeDecodeError)
    if re.match(rb"[\x80-\xff]{5}", error.object[error.start : error.start + 5]):
        raise error
    return error.object[error.start : error.end].decode("cp1252"), error.end


codecs.register_error("silversmith-cp1252", _as_cp1252)


@contextmanager
def open_text(file: File, encoding: str | None = None) -> Iterator[Any]:
    """The file's text without its BOM. Line ends stay as they are, because spans count them."""
    with open_bytes(file) as stream:
        head = stream.peek()[:1024]
        encoding = encoding or next((name for bom, name in BOMS.items() if head.startswith(bom)), None)
        if not encoding and (b"\0" in head or head.startswith(b"%PDF")):
            raise SilversmithError(
                f"{file.shown} is not a text file, or is UTF-16 with no BOM. "
                "Save it as UTF-8 text, CSV or JSONL, or give its --encoding."
            )
        try:
            "a".encode(encoding or "utf-8")
            codec = "utf-8-sig" if codecs.lookup(encoding or "utf-8").name == "utf-8" else encoding
        except LookupError as error:
            raise SilversmithError(f"There is no --encoding {encoding!r}. Try utf-8 or cp1252.") from error
        try:
            yield io.TextIOWrapper(stream, codec, "strict" if encoding else "silversmith-cp1252", newline="")
        except UnicodeError as error:
            raise SilversmithError(
                f"{file.shown} is not in {encoding or 'UTF-8 or Windows-1252'}. "
                "Save it as UTF-8, or give its --encoding."
            ) from error


def check_outputs(outputs: Sequence[str], inputs: Sequence[File]) -> None:
    """Refuse, before the work, an output that cannot be written or would replace an input."""
    taken = {os.path.realpath(file.url) for file in inputs}
    for url in outputs:
        if (path := os.path.realpath(absolute(url))) in taken:
            raise SilversmithError(
                f"{redact(url)} is also an input or another output. Write to another file."
            )
        taken.add(path)
        storage.check_writable(url)
