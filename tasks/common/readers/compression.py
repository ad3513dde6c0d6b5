"""Compress and decompress streams with fsspec's codecs, and limit how far a compressed file may expand."""

import io
import re
import zipfile
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import IO, Any

from fsspec.compression import compr as codecs

from silversmith.errors import SilversmithError

# To stop decompression bombs, a file may expand to at most 32 MiB plus 200 times its compressed size. Real
# prose expands only 3 to 10 times, and only endless repetition reaches 200.
FREE_BYTES, MAX_RATIO = 2**25, 200

_BLOCK_BYTES = 2**16
# The read size in bytes for a zip member, by compression method. The sizes for bzip2 and LZMA are tiny to
# guard against zip bombs: `zipfile` decompresses each read with no output limit, and 4 kB of bzip2 can expand
# to gigabytes.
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
    """Compressed data is damaged or truncated. It is raised in place of each codec's own exception type."""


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
    """Wraps a decompressing stream, and raises an error once its output passes the size limit in `budget`."""

    def __init__(self, stream: Any, budget: Budget, read_bytes: int) -> None:
        self.stream, self.budget, self.read_bytes = stream, budget, read_bytes

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        # Keep reading until the block is full. A file's format is detected with `peek`, which calls this
        # method only once, and a short read would give it too few bytes.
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
    """Wrap a stream so that it raises an error once more bytes have been read than `budget` allows."""
    return io.BufferedReader(_BudgetedStream(stream, budget, read_bytes), _BLOCK_BYTES)


def compression_of(start: bytes) -> str | None:
    """Detect a file's compression from its magic bytes. Return fsspec's codec name, such as "gzip", or None.

    The file extension is ignored, because extensions can mislead: pandas' `table.parquet.gzip` is plain
    Parquet, and an HTTP client may already have decompressed `rows.jsonl.gz`.
    """
    return next((codec for codec, magic in _MAGIC_NUMBERS.items() if re.match(magic, start)), None)


def decompressing(stream: IO[bytes], codec: str, budget: Budget) -> io.BufferedReader:
    """Return a stream of the decompressed bytes, which raises an error past the size limit in `budget`."""
    return within_budget(codecs[codec](stream, mode="rb"), budget)


def compressing(stream: IO[bytes], codec: str | None) -> AbstractContextManager[Any]:
    """Return a context manager for a writer that compresses its bytes into `stream`.

    `codec` is a name such as "gzip", or None for no compression.
    """
    # gzip normally stores a file name and a time in its header. Omitting them makes the output reproducible.
    options = {"filename": "", "mtime": 0} if codec == "gzip" else {}
    return codecs[codec](stream, mode="wb", **options) if codec else nullcontext(stream)


def open_zip_member(archive: zipfile.ZipFile, entry: zipfile.ZipInfo, budget: Budget) -> io.BufferedReader:
    """Open one file in a zip archive, as a stream that raises an error past the size limit in `budget`."""
    member: Any = archive.open(entry)
    member.MIN_READ_SIZE = read_bytes = ZIP_READ_BYTES[entry.compress_type]
    return within_budget(member, budget, read_bytes)
