"""Find the files that the user means, know each by its content, and share them out among jobs."""

import glob
import hashlib
import os
import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import PurePosixPath
from typing import Any

from silversmith.errors import LOG, SilversmithError
from silversmith.infra import storage
from silversmith.infra.engine.hashing import in_groups
from silversmith.infra.storage.digests import file_digest
from silversmith.infra.urls import absolute, is_remote, is_web, name_of, redact
from silversmith.tasks.common.readers import file_types
from silversmith.tasks.common.readers.files import File, explained, open_archive, open_bytes, open_raw
from silversmith.tasks.common.readers.hub import check_one_part

_SMALL_BYTES, _JOB_BYTES, _FEW_FILES = 2**16, 2**20, 16
_OF_AN_INDEX = re.compile(r"(.*/|)(?:data|model)-[0-9a-f]{24}/")
# Every page that Silversmith writes starts its style so.
_OWN_PAGE = re.compile(rb"color-scheme: light dark;\s+--page:")


def _checksum(details: dict[str, Any]) -> str:
    """As S3, the Hugging Face hub, or Google's and Azure's stores call it."""
    return (details.get("ETag") or details.get("blob_id") or details.get("etag") or "").strip('"')


def _start(file: File) -> bytes:
    with open_bytes(file) as stream:
        return stream.read(4096)


def _is_wanted(file: File, suffixes: Collection[str]) -> bool:
    if file.suffix not in suffixes:
        return False
    if file.suffix == ".xml":
        return b"<PubmedArticle" in _start(file).replace(b"\0", b"")
    return not (
        file.suffix in file_types.PAGES and not is_remote(file.url) and _OWN_PAGE.search(_start(file))
    )


def _is_unpacked(archive: File, sizes: Collection[tuple[str, int]]) -> bool:
    """Whether each member of a zip archive is among the files with these names and sizes."""
    if not archive.name.lower().endswith(".zip"):
        return False
    with open_archive(archive) as members:
        return all((PurePosixPath(member.name).name, member.size) in sizes for member in members)


def wanted_files(files: Sequence[File], suffixes: Collection[str]) -> list[File]:
    """The files of these kinds, less the archives that have been unpacked beside themselves.

    A workbook, a page, a bibliography or an archive that has a plainer file's name may or may not be its
    copy. Reading both could count records twice, and reading one could lose some, so it is refused.
    """
    wanted = [file for file in files if _is_wanted(file, suffixes)]
    archives = {file for file in wanted if file_types.ARCHIVE.search(file.name)}
    plain = {
        file.stem: file for file in wanted if not (file.suffix in file_types.OFTEN_COPIES or file in archives)
    }
    in_folders = (
        {str(up): file for file in wanted for up in PurePosixPath(file.stem).parents} if archives else {}
    )
    sizes, unpacked = {(PurePosixPath(file.name).name, file.size) for file in files}, set()
    for file in wanted:
        if file not in archives and file.suffix not in file_types.OFTEN_COPIES:
            continue
        namesake = plain.get(file.stem) or (in_folders.get(file.stem) if file in archives else None)
        if namesake and not _is_unpacked(file, sizes):
            raise SilversmithError(
                f"{file.shown} may hold the same records as {namesake.shown}. If it does, remove one, or "
                f"give a pattern such as '*{namesake.suffix}'. To read both, rename one or name each."
            )
        unpacked |= {file} if namesake else set()
    return [file for file in wanted if file not in unpacked]


def say_passed_over(place: str, files: Sequence[File], read: Sequence[File]) -> None:
    # brat's annotations are read with their texts.
    if others := [file for file in set(files).difference(read) if file.suffix != ".ann"]:
        counts = Counter(file.suffix or "with no extension" for file in sorted(others, key=str))
        listed = ", ".join(f"{count:,} {suffix}" for suffix, count in counts.most_common(6))
        advice = file_types.advice_for(counts) or "Name a file directly to read it."
        if any(file.name.lower().endswith(".zip") for file in others):
            advice = f"An archive is left out where it has been unpacked. {advice}"
        LOG.warning(f"{len(others):,} of the {len(files):,} files in {place} passed over: {listed}. {advice}")


def _nothing_to_read(place: str, files: Sequence[File], suffixes: Collection[str]) -> SilversmithError:
    advice = file_types.advice_for({file.suffix for file in files})
    return SilversmithError(
        f"{place} has no files to read. "
        + (advice or f"Those that count end in {', '.join(sorted(suffixes))}; name any others directly.")
    )


def _expand(url: str, suffixes: Collection[str], quiet: bool) -> list[File]:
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
    # An index may lie in the folder that it was made from.
    cards = {f"{match[1]}index.json" for file in files if (match := _OF_AN_INDEX.match(file.name))}
    files = [
        file
        for file in files
        if not (file_types.NOT_DATA.search(file.name) or _OF_AN_INDEX.match(file.name) or file.name in cards)
    ]
    # A pattern that spells out an extension asks for those files, whatever they are.
    is_spelled = base != path and PurePosixPath(path).suffix[1:].isalnum()
    if not (wanted := files if is_spelled else wanted_files(files, suffixes)):
        raise _nothing_to_read(redact(url), files, suffixes)
    if url.startswith("hf://") and base == path:
        check_one_part(filesystem, url, [file.url.removeprefix("hf://") for file in wanted])
    if not quiet:
        say_passed_over(redact(url), files, wanted)
    return wanted


def find_files(inputs: Sequence[str], suffixes: Collection[str], quiet: bool = False) -> list[File]:
    """Each file once. Folders give their files of these kinds, but no hidden ones, READMEs or licences."""
    files: dict[str, File] = {}
    for url in map(absolute, inputs):
        with explained(url):
            files |= {file.url: file for file in _expand(url, suffixes, quiet) if file.url not in files}
    if len({file.name for file in files.values()}) == len(files):
        return list(files.values())
    # Ids and decisions know a file by its name. Files that share one keep the folders that differ.
    base = os.path.commonprefix([file.shown for file in files.values()]).rpartition("/")[0]
    return [replace(file, name=file.shown[len(base) + 1 :]) for file in files.values()]


def holds_data(folder: str) -> bool:
    return any(name and not file_types.NOT_DATA.search(name) for name in storage.sizes(folder))


def content_key(file: File) -> str:
    """Changes whenever the file does: the store's own checksum, or else a hash of the bytes."""
    with explained(file.url):
        if not is_remote(file.url):
            return file_digest(absolute(file.url)).hex()
        filesystem, path = storage.locate(file.url)
        if not is_web(file.url) and (checksum := file.checksum or _checksum(filesystem.info(path))):
            return checksum
    with open_raw(file) as stream:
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
