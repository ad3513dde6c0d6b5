"""Write an --out folder, replacing only files that an earlier run wrote and that nobody has edited since.

To recognise those files, each run records their names and hashes in the folder's `.silversmith-files.json`,
which the code calls the ledger.
"""

import json
import re
from collections.abc import Callable, Iterable, Mapping

from silversmith.errors import SilversmithError
from silversmith.infra import storage
from silversmith.infra.engine.hashing import digest_of
from silversmith.infra.urls import redact

LEDGER, MANIFEST = ".silversmith-files.json", "_manifest.json"
FORMAT_VERSION = 1

# Matches the Parquet data files that a run writes, such as `part-00000-<hash>.parquet`. The name holds the
# content's hash, so these need no entry in the list of outputs, `.silversmith-files.json`.
_PART = re.compile(r"(?:_cited/)?part-\d{5,}-([0-9a-f]{24})\.parquet")


def names_in(folder: str) -> list[str]:
    """List the files and folders in an output folder, and in its subfolder `_cited`.

    When the output is a sample of papers, `_cited` holds the other papers that the sample cites.
    """
    filesystem, path = storage.locate(folder)
    if storage.exists(folder) and not storage.is_folder(folder):
        raise SilversmithError(f"--out {redact(folder)} is a file. Give a folder.")
    listed = [
        name
        for directory in (path, f"{path}/_cited")
        if filesystem.isdir(directory)
        for name in filesystem.ls(directory, detail=False)
    ]
    return [name.removeprefix(f"{path}/") for name in listed]


def _read_ledger(folder: str) -> dict[str, list[str]]:
    """Read `.silversmith-files.json`, which lists the files that earlier runs wrote to this folder.

    Return a dict from each file's name to the hashes that it may have if nobody has edited it. Return {} if
    the list does not exist.
    """
    if not storage.exists(url := f"{folder}/{LEDGER}"):
        return {}
    try:
        return dict(json.loads(storage.read_bytes(url))["files"])
    except (ValueError, KeyError, TypeError) as error:
        raise SilversmithError(f"{redact(url)} is damaged. Delete it, or choose another --out.") from error


def names_in_ledger(folder: str) -> list[str]:
    """Return the names of the files that runs wrote to this folder, from its `.silversmith-files.json`."""
    return list(_read_ledger(folder))


def _digest_at(url: str) -> str | None:
    """Return the hash of a file, "" for a folder, or None if there is nothing at this URL."""
    if not storage.exists(url):
        return None
    return "" if storage.is_folder(url) else digest_of(storage.read_bytes(url))


def check_replaceable(
    folder: str, names: Iterable[str], new_digests: Mapping[str, str] | None = None
) -> dict[str, str]:
    """Raise an error if overwriting any of the named files could destroy a user's work.

    A file is safe to overwrite in two cases: its hash matches the one that an earlier run recorded in
    `.silversmith-files.json` or in a shard's name, or matches the new content's hash in `new_digests`. Return
    the current hash of each file that was checked.
    """
    ledger, urls = _read_ledger(folder), {name: f"{folder}/{name}" for name in sorted(names)}
    digests = zip(urls, storage.map_in_threads(_digest_at, list(urls.values())), strict=True)
    present = {name: digest for name, digest in digests if digest is not None}
    for name, digest in present.items():
        url, recorded = urls[name], [part[1]] if (part := _PART.fullmatch(name)) else ledger.get(name, [])
        if digest in [*recorded, (new_digests or {}).get(name)]:
            continue
        if recorded:
            raise SilversmithError(
                f"{redact(url)} has been edited. Move it to another folder, or choose another --out."
            )
        raise SilversmithError(
            f"{redact(url)} is not on record as a run's output. Move it, or choose another --out."
        )
    return present


def write_folder(folder: str, files: Mapping[str, Callable[[], bytes]], replaces: str | None = None) -> None:
    """Write all the files into a folder, or none of them.

    `files` maps each file name to a function that returns the content. Everything is first written to
    temporary files, and then moved into place. The last entry of `files` is moved last.

    `replaces` is a regular expression for file names. Matching files left by earlier runs are deleted.
    """
    stale = {name for name in names_in(folder) if replaces and re.fullmatch(replaces, name)} - files.keys()
    with storage.AtomicWrites() as batch:

        def write(name: str) -> str:
            with batch.open(f"{folder}/{name}") as stream:
                stream.write(data := files[name]())
            return digest_of(data)

        parts = list(filter(_PART.fullmatch, files))
        new_digests = dict(zip(parts, storage.map_in_threads(write, parts), strict=True))
        new_digests |= {name: write(name) for name in files if name not in new_digests}
        present = check_replaceable(folder, stale | files.keys(), new_digests)
        # Record both the old and the new hash of each file before replacing any. If the run is killed
        # halfway, the next run then accepts either content, and does not mistake the file for a user's edit.
        known = {
            name: [new_digests.get(name), present.get(name)]
            for name in (*new_digests, *present)
            if not _PART.fullmatch(name)
        }
        ledger = _read_ledger(folder) | {name: list(filter(None, digests)) for name, digests in known.items()}
        storage.write_json(f"{folder}/{LEDGER}", {"format_version": FORMAT_VERSION, "files": ledger})
        # `_manifest.json` marks the output as complete. The old one is removed first and the new one arrives
        # last, so that a half-replaced folder never looks complete.
        if MANIFEST in files:
            storage.remove(f"{folder}/{MANIFEST}")
        storage.map_in_threads(storage.remove, [f"{folder}/{name}" for name in stale])
        batch.commit()
