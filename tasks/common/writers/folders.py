"""An --out folder, in which a run replaces only what an earlier run wrote and nobody has changed since.

A hidden ledger in the folder lists those files, with their digests.
"""

import json
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress

import pyarrow.parquet as pq

from silversmith.errors import SilversmithError
from silversmith.infra import storage
from silversmith.infra.engine.hashing import digest_of
from silversmith.infra.urls import redact

LEDGER, MANIFEST = ".silversmith-files.json", "_manifest.json"
FORMAT_VERSION = 1

_REVIEW_PAGE = b"<title>Review: "
# A part's name holds its own digest.
_PART = re.compile(r"(?:_cited/)?part-\d{5,}-[0-9a-f]{24}\.parquet")


def names_in(folder: str) -> list[str]:
    """What lies directly in a folder, or in its `_cited`."""
    filesystem, path = storage.locate(folder)
    if storage.exists(folder) and not storage.is_folder(folder):
        raise SilversmithError(f"--out {redact(folder)} is a file. Give a folder.")
    listed = [
        name
        for one in (path, f"{path}/_cited")
        if filesystem.isdir(one)
        for name in filesystem.ls(one, detail=False)
    ]
    return [name.removeprefix(f"{path}/") for name in listed]


def _from_first_release(folder: str, name: str) -> bool:
    """Release 0.1.0 kept no ledger. Its folders are known by their manifest, or by an audit's scores."""
    with suppress(SilversmithError, ValueError, KeyError, TypeError):
        if re.fullmatch(r"(?:_cited/)?_(?:manifest\.json|rejects\.jsonl)", name):
            manifest = json.loads(storage.read_bytes(f"{folder}/{name.replace('_rejects.jsonl', MANIFEST)}"))
            rejected = any(stage["rejects"] for stage in manifest["stages"])
            return manifest["silversmith"] == "0.1.0" and (rejected or name.endswith(MANIFEST))
        if re.fullmatch(r"candidates\.(?:jsonl|csv)|broken\.jsonl|report\.html|scores\.parquet", name):
            content = storage.read_bytes(f"{folder}/{name}")
            if name == "report.html" and _REVIEW_PAGE not in content:
                return False
            if name == "candidates.jsonl" and re.search(rb'"(?:decision|new_head|new_label)" *:', content):
                return False
            filesystem, path = storage.locate(f"{folder}/scores.parquet")
            return filesystem.exists(path) and bool(
                pq.read_schema(path, filesystem=filesystem).metadata[b"silversmith.format_version"]
            )
    return False


def _read_ledger(folder: str) -> dict[str, list[str]]:
    if not storage.exists(url := f"{folder}/{LEDGER}"):
        return {}
    try:
        return dict(json.loads(storage.read_bytes(url))["files"])
    except (ValueError, KeyError, TypeError) as error:
        raise SilversmithError(f"{redact(url)} is damaged. Delete it, or choose another --out.") from error


def own_names(folder: str) -> list[str]:
    """The files that runs have written there, by its ledger."""
    return list(_read_ledger(folder))


def check_own(folder: str, names: Iterable[str], coming: Mapping[str, str] | None = None) -> dict[str, str]:
    """The digests of those of the files that exist. Each must be ours, or be what is `coming` anyway."""
    ledger, present = _read_ledger(folder), {}
    for name in sorted(names):
        if _PART.fullmatch(name) or not storage.exists(url := f"{folder}/{name}"):
            continue
        digest = present[name] = "" if storage.is_folder(url) else digest_of(storage.read_bytes(url))
        if digest in [*ledger.get(name, ()), (coming or {}).get(name)]:
            continue
        if name in ledger:
            raise SilversmithError(
                f"{redact(url)} has been edited. Rename it to keep it, or choose another --out."
            )
        if not _from_first_release(folder, name):
            raise SilversmithError(
                f"{redact(url)} is not on record as a run's output. Move it, or choose another --out."
            )
    return present


def write_folder(folder: str, files: Mapping[str, Callable[[], bytes]], replaces: str | None = None) -> None:
    """Write all the files, the last one last, or none. Earlier files that match `replaces` are removed."""
    stale = {name for name in names_in(folder) if replaces and re.fullmatch(replaces, name)} - files.keys()
    with storage.Batch() as batch:

        def write(name: str) -> str:
            with batch.open(f"{folder}/{name}") as stream:
                stream.write(data := files[name]())
            return digest_of(data)

        parts = list(filter(_PART.fullmatch, files))
        coming = dict(zip(parts, storage.side_by_side(write, parts), strict=True))
        coming |= {name: write(name) for name in files if name not in coming}
        present = check_own(folder, stale | files.keys(), coming)
        # The old digests stay, so that a run that is killed below leaves nothing that looks foreign.
        known = {
            name: [coming.get(name), present.get(name)]
            for name in (*coming, *present)
            if not _PART.fullmatch(name)
        }
        ledger = _read_ledger(folder) | {name: list(filter(None, both)) for name, both in known.items()}
        storage.write_json(f"{folder}/{LEDGER}", {"format_version": FORMAT_VERSION, "files": ledger})
        # While the folder is a mix of two results, it has no manifest.
        if MANIFEST in files:
            storage.remove(f"{folder}/{MANIFEST}")
        storage.side_by_side(storage.remove, [f"{folder}/{name}" for name in stale])
        batch.commit()
