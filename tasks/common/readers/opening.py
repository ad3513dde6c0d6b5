"""Open an input file as bytes, whether it is local, remote, compressed or a member of a zip archive."""

import io
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import PurePosixPath
from posixpath import normpath
from typing import IO, Any

from silversmith.errors import SilversmithError, StorageUnavailable
from silversmith.infra import outages, storage
from silversmith.infra.storage.downloads import downloaded
from silversmith.infra.urls import absolute, is_remote, is_streamed, is_web, redact
from silversmith.tasks.common.readers import compression, extensions

MAX_UNPACKED_BYTES = 2**30

# The size to assume when a web server does not report one. The limit on a file's decompressed size is
# computed from its size.
_ASSUMED_BYTES = 2**23


@dataclass(frozen=True)
class File:
    """An input file.

    Attributes:
        url: The file's path or URL.
        name: The path relative to the folder that the user gave. Default record ids are made from it.
        size: The size in bytes, or 0 if it is unknown.
        checksum: The checksum in a remote store's listing, if the listing has one.
        opener: For a member of an archive, a function that opens the member while the archive is open.
        budget: For a member of an archive, the counter that limits the bytes unpacked from the archive.
    """

    url: str
    name: str
    size: int = 0
    checksum: str = ""
    opener: Callable[[], IO[bytes]] | None = field(default=None, compare=False)
    budget: compression.Budget | None = field(default=None, compare=False)

    @cached_property
    def suffix(self) -> str:
        """The format's extension in lower case: `.csv` for `A.CSV.gz`, and `.zip` for `2020.03.zip`."""
        inner = PurePosixPath(extensions.COMPRESSED.sub("", name := self.name.lower())).suffix
        is_known = inner in (*extensions.SUFFIXES, *extensions.TREEBANKS, *extensions.ENTITY_FILES)
        return ".zip" if name.endswith(".zip") and not is_known else inner

    @cached_property
    def stem(self) -> str:
        """The name in lower case, without the extensions of its format and its compression."""
        return extensions.COMPRESSED.sub("", self.name.lower()).removesuffix(self.suffix)

    @cached_property
    def shown(self) -> str:
        """The URL without credentials, for messages."""
        return redact(self.url)


@contextmanager
def explaining_errors(url: str) -> Iterator[None]:
    """Turn errors from a missing, unreachable or damaged file into messages that name the file and a fix."""
    try:
        yield
    except FileNotFoundError as error:
        # fsspec reports every failure of a web server as a missing file, with the real one as its cause.
        if is_web(url) and (failure := outages.explain_download(error.__cause__, url)):
            raise failure from error
        raise SilversmithError(f"There is no file or folder {redact(url)}. Check the path.") from error
    except Exception as error:
        failure = storage.failure(error, f"read {redact(url)}")
        if isinstance(failure, StorageUnavailable):
            raise failure from error
        if not isinstance(error, OSError | EOFError | zipfile.BadZipFile | compression.CorruptData):
            raise
        cause = redact(getattr(error, "strerror", None) or str(error))
        raise SilversmithError(
            f"Cannot read {redact(url)}: {cause}. Check that it is whole and that you may read it."
        ) from error


def unreadable_error(file: File, kind: str) -> SilversmithError:
    """Return the error for a file in an unsupported format, with advice on how to convert it.

    `kind` is the format's extension, such as ".pdf", and must be a key of `extensions.UNREADABLE`.
    """
    return SilversmithError("{} is {}. {}.".format(file.shown, *extensions.UNREADABLE[kind]))


def budget_of(file: File) -> compression.Budget:
    """Return the counter that limits how many bytes may be decompressed from a file.

    All the files in a zip archive share the archive's counter. Any other file gets a new one.
    """
    if file.budget:
        return file.budget
    filesystem, path = storage.locate(file.url)
    return compression.Budget(file.shown, file.size or filesystem.size(path) or _ASSUMED_BYTES)


def in_memory(stream: IO[bytes], file: File) -> io.BytesIO:
    """Read the rest of a stream into memory, for a format that needs random access."""
    content = io.BytesIO()
    while max(file.size, content.tell()) <= MAX_UNPACKED_BYTES:
        if not content.write(stream.read(2**18)):
            content.seek(0)
            return content
    raise SilversmithError(
        f"{file.shown} is over {MAX_UNPACKED_BYTES:,} bytes. Unpack, download or split it."
    )


def _open_remote(url: str) -> io.BufferedReader:
    filesystem, path = storage.locate(url)
    # A web file is streamed in one request, because some servers do not support range requests.
    options = {"block_size": 0} if is_web(url) else {}
    return io.BufferedReader(filesystem.open(path, "rb", **options), 2**16)


@contextmanager
def open_raw(file: File) -> Iterator[Any]:
    """Open a file's bytes as they are stored, without decompressing them."""
    with explaining_errors(file.url):
        if file.opener:
            stream: Any = file.opener()
        elif is_web(file.url):
            stream = downloaded(file.url, partial(_open_remote, file.url))
        elif is_remote(file.url):
            stream = _open_remote(file.url)
        else:
            stream = open(absolute(file.url), "rb", 2**16)  # noqa: SIM115
        with stream:
            yield stream


@contextmanager
def open_archive(file: File) -> Iterator[list[File]]:
    """Open a zip archive, and give the `with` block a list of the files in it, sorted by name.

    Hidden files, READMEs and licences are left out.
    """
    with (
        open_raw(file) as raw,
        zipfile.ZipFile(in_memory(raw, file) if file.opener or is_streamed(file.url) else raw) as archive,
    ):
        if kind := extensions.unreadable_by_members(archive.namelist()):
            raise unreadable_error(file, kind)
        entries = [
            entry
            for entry in sorted(archive.infolist(), key=lambda entry: entry.filename)
            if not (entry.is_dir() or extensions.NOT_DATA.search(normpath(entry.filename)))
        ]
        # The lowest bit of the flags marks an encrypted member.
        if any(
            entry.flag_bits & 1 or entry.compress_type not in compression.ZIP_READ_BYTES for entry in entries
        ):
            raise SilversmithError(f"{file.shown} has a password, or an unusual compression. Unpack it.")
        budget = budget_of(file)
        yield [
            File(
                f"{file.shown}/{entry.filename}",
                f"{file.name}/{entry.filename}",
                entry.file_size,
                opener=partial(compression.open_zip_member, archive, entry, budget),
                budget=budget,
            )
            for entry in entries
        ]


@contextmanager
def open_bytes(file: File) -> Iterator[Any]:
    """Open a file as a stream of decompressed bytes. A zip archive must contain exactly one file."""
    with open_raw(file) as raw:
        if (codec := compression.compression_of(raw.peek())) != "zip":
            # A shard of Semantic Scholar has a size only once its download has begun.
            sized = file if file.size else replace(file, size=getattr(raw.raw, "size", None) or 0)
            yield compression.decompressing(raw, codec, budget_of(sized)) if codec else raw
            return
    with open_archive(file) as members:
        if len(members) != 1:
            raise SilversmithError(f"{file.shown} holds {len(members):,} files, and not one. Unpack it.")
        with open_raw(members[0]) as raw:
            yield raw


@contextmanager
def open_seekable(file: File) -> Iterator[IO[bytes]]:
    """Open a file for random access. A compressed file, a zip member or a web file is loaded into memory."""
    is_compressed = extensions.COMPRESSED.search(file.name)
    with (open_bytes if is_compressed else open_raw)(file) as stream:
        yield in_memory(stream, file) if is_compressed or file.opener or is_streamed(file.url) else stream
