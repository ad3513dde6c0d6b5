"""Unpack compressed files and the members of zip archives block by block, up to a limit on their size."""

import bz2
import copy
import io
import lzma
import struct
import zipfile
import zlib
from dataclasses import dataclass
from typing import Any

from silversmith.errors import SilversmithError

# Prose shrinks to a third or a tenth. Only a file that repeats itself endlessly shrinks 200-fold.
FREE_BYTES, MAX_RATIO = 2**25, 200
ZIP_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA)

_BLOCK = 2**16
_LZMA_HAS_END_MARKER = 0b10


@dataclass
class Budget:
    """Counts the bytes unpacked from one file. An archive shares it with everything that it holds."""

    shown: str
    packed_bytes: int
    unpacked_bytes: int = 0

    @property
    def limit(self) -> int:
        return FREE_BYTES + MAX_RATIO * self.packed_bytes

    def spend(self, unpacked_bytes: int) -> None:
        self.unpacked_bytes += unpacked_bytes
        if self.unpacked_bytes > self.limit:
            raise SilversmithError(
                f"{self.shown} unpacks to over {self.limit:,} bytes, which is {FREE_BYTES // 2**20} MiB and "
                f"{MAX_RATIO} times its size. If that is as it should be, unpack it, or save it as CSV."
            )


class _Unpacked(io.RawIOBase):
    """The bytes of a decompressing stream, charged to a budget, and checked against a CRC if one is given."""

    def __init__(self, stream: Any, budget: Budget, expected_crc: int | None) -> None:
        self.stream, self.budget, self.expected_crc, self.crc = stream, budget, expected_crc, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        block = self.stream.read(min(len(buffer), _BLOCK))
        self.budget.spend(len(block))
        if self.expected_crc is not None:
            self.crc = zlib.crc32(block, self.crc)
            if not block and self.crc != self.expected_crc:
                raise zipfile.BadZipFile("its checksum is wrong")
        buffer[: len(block)] = block
        return len(block)


def within(budget: Budget, stream: Any, expected_crc: int | None = None) -> io.BufferedReader:
    """The stream's bytes. Reading raises once they exceed the budget."""
    return io.BufferedReader(_Unpacked(stream, budget, expected_crc), _BLOCK)


def open_member(archive: zipfile.ZipFile, entry: zipfile.ZipInfo, budget: Budget) -> io.BufferedReader:
    """Open a member of a zip archive.

    `zipfile` unpacks bzip2 and LZMA with no bound on the output, so that its first read may take gigabytes.
    Such a member's packed bytes are given to that compression's own reader instead.
    """
    if entry.compress_type not in (zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA):
        return within(budget, archive.open(entry))
    stored = copy.copy(entry)
    stored.compress_type, stored.file_size = zipfile.ZIP_STORED, entry.compress_size
    del stored.CRC  # It is the checksum of the unpacked bytes.
    packed = archive.open(stored)
    if entry.compress_type == zipfile.ZIP_BZIP2:
        return within(budget, bz2.BZ2File(packed), entry.CRC)
    # Zip puts four bytes before LZMA's five of properties. An .lzma file has the size after them, or -1.
    size = -1 if entry.flag_bits & _LZMA_HAS_END_MARKER else entry.file_size
    content = packed.read(9)[4:] + struct.pack("<q", size) + packed.read()
    return within(budget, lzma.LZMAFile(io.BytesIO(content), format=lzma.FORMAT_ALONE), entry.CRC)
