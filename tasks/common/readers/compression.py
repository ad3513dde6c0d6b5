"""Compress and decompress streams with fsspec's codecs, and limit how far a compressed file may expand."""

import io
import re
import zipfile
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import IO, Any

from fsspec.compression import compr as codecs

from silversmith.errors import SilversmithError

# Prose shrinks to a third or a tenth. Only a file that repeats itself endlessly shrinks 200-fold.
FREE_BYTES, MAX_RATIO = 2**25, 200

_BLOCK_BYTES = 2**16
# How many bytes to read at a time from a zip member, for each method that `zipfile` supports. `zipfile`
# decompresses all the bzip2 or LZMA that it has read with no limit, and 4 kB of bzip2 can hold gigabytes.
ZIP_READ_BYTES = {
    zipfile.ZIP_STORED: _BLOCK_BYTES,
    zipfile.ZIP_DEFLATED: _BLOCK_BYTES,
    zipfile.ZIP_LZMA: 512,
    zipfile.ZIP_BZIP2: 64,
}
_MAGIC_NUMBERS = {
    "gzip": rb"\x1f\x8b",
    "zstd": rb"\x28\xb5\x2f\xfd",
    "bz2": rb"BZh\d(?:1AY&SY|\x17rE8P)",
    "xz": rb"\xfd7zXZ\0",
    "zip": rb"PK(?:\x03\x04|\x05\x06)",
}


class CorruptData(Exception):
    """Compressed data is damaged or truncated. This replaces the different errors of the codecs."""


@dataclass
class Budget:
    """Counts the bytes decompressed from one file, to stop a decompression bomb.

    The limit is `FREE_BYTES + MAX_RATIO * packed_bytes`. All the members of an archive share one budget.
    `shown` is the file's URL for messages.
    """

    shown: str
    packed_bytes: int
    unpacked_bytes: int = 0

    @property
    def limit(self) -> int:
        return FREE_BYTES + MAX_RATIO * self.packed_bytes

    def spend(self, unpacked_bytes: int) -> None:
        """Count more decompressed bytes, and raise an error if the total passes the limit."""
        self.unpacked_bytes += unpacked_bytes
        if self.unpacked_bytes > self.limit:
            raise SilversmithError(
                f"{self.shown} unpacks to over {self.limit:,} bytes, which is {FREE_BYTES // 2**20} MiB and "
                f"{MAX_RATIO} times its size. If that is as it should be, unpack it, or save it as CSV."
            )


class _BudgetedStream(io.RawIOBase):
    """Reads a decompressing stream `read_bytes` at a time, and charges the bytes to a budget."""

    def __init__(self, stream: Any, budget: Budget, read_bytes: int) -> None:
        self.stream, self.budget, self.read_bytes = stream, budget, read_bytes

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        # A whole block is filled, because `peek` reads only once and formats are detected from its result.
        block, wanted = bytearray(), min(len(buffer), _BLOCK_BYTES)
        try:
            while piece := self.stream.read(min(wanted - len(block), self.read_bytes)):
                block += piece
        except SilversmithError:
            raise
        except Exception as error:
            raise CorruptData(error) from error
        self.budget.spend(len(block))
        buffer[: len(block)] = block
        return len(block)


def within_budget(stream: Any, budget: Budget, read_bytes: int = _BLOCK_BYTES) -> io.BufferedReader:
    """Wrap a stream so that reading raises an error once the bytes read exceed the budget."""
    return io.BufferedReader(_BudgetedStream(stream, budget, read_bytes), _BLOCK_BYTES)


def compression_of(start: bytes) -> str | None:
    """Return fsspec's name for the compression of a file that starts with these bytes, or None.

    The file's name would mislead: pandas' `table.parquet.gzip` is plain Parquet, and an HTTP client may
    already have decompressed `rows.jsonl.gz`.
    """
    return next((codec for codec, magic in _MAGIC_NUMBERS.items() if re.match(magic, start)), None)


def decompressing(stream: IO[bytes], codec: str, budget: Budget) -> io.BufferedReader:
    """Return a stream of the decompressed bytes, which are charged to the budget."""
    return within_budget(codecs[codec](stream, mode="rb"), budget)


def compressing(stream: IO[bytes], codec: str | None) -> AbstractContextManager[Any]:
    """Return a context with a stream that compresses into `stream`. With no codec, bytes pass unchanged."""
    # Without a name and a date in gzip's header, every run writes the same bytes.
    options = {"filename": "", "mtime": 0} if codec == "gzip" else {}
    return codecs[codec](stream, mode="wb", **options) if codec else nullcontext(stream)


def open_zip_member(archive: zipfile.ZipFile, entry: zipfile.ZipInfo, budget: Budget) -> io.BufferedReader:
    """Return a stream of a zip member's bytes, which are charged to the budget."""
    member: Any = archive.open(entry)
    member.MIN_READ_SIZE = read_bytes = ZIP_READ_BYTES[entry.compress_type]
    return within_budget(member, budget, read_bytes)
