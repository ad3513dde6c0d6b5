"""List the files that an input stands for, whether the input is a file, a folder, a glob or a URL."""

import glob
import os
import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

from silversmith.errors import LOG, SilversmithError
from silversmith.infra import storage
from silversmith.infra.urls import absolute, is_remote, is_semantic_scholar, is_web, name_of, redact
from silversmith.tasks.common.readers import extensions
from silversmith.tasks.common.readers.hub_splits import check_single_split
from silversmith.tasks.common.readers.opening import File, explaining_errors, open_archive, open_bytes

# Matches a file that belongs to a Silversmith search index, such as `corpus/data-<hash>/...`. Group 1 is the
# index's folder, here `corpus/`.
_INDEX_FILE = re.compile(rf"(.*/|){extensions.INDEX_PART}/")
# Recognises an HTML report that Silversmith wrote, by the start of its CSS, so that it is not read as data.
_OWN_REPORT = re.compile(rb"color-scheme: light dark;\s+--page:")


def listed_checksum(details: dict[str, Any]) -> str:
    """Return the checksum that a remote store reports for a file, or "" if it reports none.

    `details` is fsspec's metadata for a file on S3, the Hugging Face hub, GCS or Azure.
    """
    return (details.get("ETag") or details.get("blob_id") or details.get("etag") or "").strip('"')


def _first_bytes(file: File) -> bytes:
    with open_bytes(file) as stream:
        return stream.read(4096)


def _is_wanted(file: File, suffixes: Collection[str]) -> bool:
    """Return whether a file that was found in an input folder should be read as data.

    It must have one of the `suffixes`. Silversmith's own HTML reports are skipped, and so is XML of a kind
    that cannot be read.
    """
    if file.suffix not in suffixes:
        return False
    if file.suffix == ".xml":
        start = _first_bytes(file).replace(b"\0", b"").decode("latin-1")
        return any(
            kind.search(start)
            for kind in (extensions.ARTICLE_XML, extensions.ATOM_XML, extensions.PUBMED_XML)
        )
    is_local_page = file.suffix in extensions.PAGES and not is_remote(file.url)
    return not (is_local_page and _OWN_REPORT.search(_first_bytes(file)))


def _is_unpacked(archive: File, names_and_sizes: Collection[tuple[str, int]]) -> bool:
    """Return whether a zip archive seems to have been extracted into the input folder already.

    True if every member of the archive matches a (name, size) pair in `names_and_sizes`, which lists the
    folder's files.
    """
    if not archive.name.lower().endswith(".zip"):
        return False
    with open_archive(archive) as members:
        return all((PurePosixPath(member.name).name, member.size) in names_and_sizes for member in members)


def _without_other_forms(files: Sequence[File]) -> list[File]:
    """Keep one form of a document that a folder has in several, such as `a.pdf` and `a.grobid.tei.xml`.

    A PDF gives way to what was made from it or published with it, and a Word file also to its PDF.
    """
    forms = {(re.sub(r"(?:\.grobid)?\.tei$", "", file.stem), file.suffix) for file in files}
    better = (*extensions.TEXTS, *extensions.PAGES, *extensions.ARTICLES, ".xml")
    better_than = {extensions.PDF: better, extensions.WORD: (*better, extensions.PDF)}
    return [
        file
        for file in files
        if not any((file.stem, suffix) in forms for suffix in better_than.get(file.suffix, ()))
    ]


def wanted_files(files: Sequence[File], suffixes: Collection[str]) -> list[File]:
    """Choose which of a folder's files to read: those with one of the `suffixes`.

    A zip archive is skipped if its extracted files are there too. Any other likely duplicate, such as
    `papers.xlsx` beside `papers.csv`, raises an error: reading both could count records twice, and reading
    only one could lose records.
    """
    wanted = _without_other_forms([file for file in files if _is_wanted(file, suffixes)])
    archives = {file for file in wanted if extensions.ARCHIVE.search(file.name)}
    possible_copies = archives | {file for file in wanted if file.suffix in extensions.OFTEN_COPIES}
    # A paper's PDF is no copy of the bibliography or the workbook that comes with it.
    by_stem = {
        file.stem: file
        for file in wanted
        if file not in possible_copies and file.suffix not in extensions.DOCUMENTS
    }
    # An archive such as `papers.zip` may be a copy of a folder `papers` beside it, so index the folders too.
    by_folder = (
        {str(folder): file for file in wanted for folder in PurePosixPath(file.stem).parents}
        if archives
        else {}
    )
    names_and_sizes, unpacked = {(PurePosixPath(file.name).name, file.size) for file in files}, set()
    for file in filter(possible_copies.__contains__, wanted):
        if original := by_stem.get(file.stem) or (by_folder.get(file.stem) if file in archives else None):
            if not _is_unpacked(file, names_and_sizes):
                raise SilversmithError(
                    f"{file.shown} may hold the same records as {original.shown}. If it does, remove one, or "
                    f"give a pattern such as '*{original.suffix}'. To read both, rename one or name each."
                )
            unpacked.add(file)
    return [file for file in wanted if file not in unpacked]


def warn_of_skipped(place: str, files: Sequence[File], read: Sequence[File]) -> None:
    """Log a warning that counts, by extension, the files of a folder or an archive that are being skipped."""
    # An .ann file (brat annotations) is not reported as skipped, because it is read along with its text file.
    if skipped := [file for file in set(files).difference(read) if file.suffix != ".ann"]:
        counts = Counter(file.suffix or "with no extension" for file in sorted(skipped, key=str))
        listed = ", ".join(f"{count:,} {suffix}" for suffix, count in counts.most_common(6))
        advice = extensions.conversion_advice(counts) or "Name a file directly to read it."
        if counts.keys() & {extensions.PDF, extensions.WORD}:
            advice = f"A document is read in one form only, and not where rows are needed. {advice}"
        if any(file.name.lower().endswith(".zip") for file in skipped):
            advice = f"An archive is left out where it has been unpacked. {advice}"
        LOG.warning(
            f"{len(skipped):,} of the {len(files):,} files in {place} passed over: {listed}. {advice}"
        )


def _data_files(files: Sequence[File]) -> list[File]:
    """Filter out the files that are not input data: hidden files, READMEs, licences and search indexes.

    A search index turns up here when the user has saved it inside the corpus's folder.
    """
    manifests = {f"{match[1]}index.json" for file in files if (match := _INDEX_FILE.match(file.name))}
    return [
        file
        for file in files
        if not (
            extensions.NOT_DATA.search(file.name) or _INDEX_FILE.match(file.name) or file.name in manifests
        )
    ]


def _expand(url: str, suffixes: Collection[str], quiet: bool) -> list[File]:
    """Return the files to read for one input, which may be a file, a folder, a glob or a URL."""
    if is_semantic_scholar(url):
        from silversmith.infra.storage.semantic_scholar import pinned

        url = pinned(url)
    filesystem, path = storage.locate(url)
    if is_web(url):
        details = filesystem.info(path)
        # A weak ETag need not change when the file does.
        is_weak = (checksum := listed_checksum(details)).startswith("W/")
        return [File(url, name_of(url), details["size"] or 0, "" if is_weak else checksum)]
    if filesystem.isfile(path):
        return [File(url, name_of(url), filesystem.size(path) or 0)]
    if filesystem.isdir(path):
        base, found = path, filesystem.find(path, detail=True)
    elif glob.has_magic(path):
        base = re.split(r"[*?\[]", path)[0].rpartition("/")[0]
        found = filesystem.glob(path, detail=True)
        for folder in [name for name, details in found.items() if details["type"] == "directory"]:
            found |= filesystem.find(folder, detail=True)
    else:
        filesystem.info(path)  # `isfile` and `isdir` say no during an outage too. This raises the cause.
        raise FileNotFoundError(path)
    files = _data_files(
        [
            File(
                filesystem.unstrip_protocol(name) if is_remote(url) else name,
                name[len(base) + 1 :],
                details["size"],
                listed_checksum(details),
            )
            for name, details in sorted(found.items())
            if details["type"] != "directory"
        ]
    )
    # If a glob names an extension, as `*.dat` does, all its matches are read, even if that extension is
    # unknown.
    names_extension = base != path and PurePosixPath(path).suffix[1:].isalnum()
    if not (
        wanted := files if names_extension or is_semantic_scholar(url) else wanted_files(files, suffixes)
    ):
        advice = extensions.conversion_advice({file.suffix for file in files})
        raise SilversmithError(
            f"{redact(url)} has no files to read. "
            + (advice or f"Those that count end in {', '.join(sorted(suffixes))}; name any others directly.")
        )
    if url.startswith("hf://") and base == path:
        check_single_split(filesystem, url, [file.url.removeprefix("hf://") for file in wanted])
    if not quiet:
        warn_of_skipped(redact(url), files, wanted)
    return wanted


def find_files(inputs: Sequence[str], suffixes: Collection[str], quiet: bool = False) -> list[File]:
    """Expand the inputs (files, folders, globs or URLs) to a list of distinct files with unique names.

    A folder is searched at any depth for files with one of the `suffixes`. A warning says how many other
    files were skipped, unless `quiet` is set.
    """
    files: dict[str, File] = {}
    for url in map(absolute, inputs):
        with explaining_errors(url):
            files |= {file.url: file for file in _expand(url, suffixes, quiet) if file.url not in files}
    if len({file.name for file in files.values()}) == len(files):
        return list(files.values())
    # Two input files have the same name. Names must be unique, because record ids and saved review decisions
    # contain them. So name every file by its path from the common parent folder.
    base = os.path.commonprefix([file.shown for file in files.values()]).rpartition("/")[0]
    return [replace(file, name=file.shown[len(base) + 1 :]) for file in files.values()]


def holds_data(folder: str) -> bool:
    """Return whether a folder holds any file other than hidden files, READMEs, licences and manifests."""
    return any(name and not extensions.NOT_DATA.search(name) for name in storage.sizes(folder))
