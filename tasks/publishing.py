"""Copy a stage's shards to the user's folder, where they replace the last result."""

import re

from silversmith import __version__
from silversmith.errors import SilversmithError
from silversmith.infra import storage
from silversmith.infra.urls import redact
from silversmith.tasks.shards import FORMAT_VERSION, Output

MANIFEST, REJECTS = "_manifest.json", "_rejects.jsonl"

_PART = re.compile(r"part-\d{5,}-[0-9a-f]{24}\.parquet")


def _own_parts(folder: str) -> set[str]:
    """The folder's Parquet files. Any that Silversmith did not write would pass for its result."""
    filesystem, path = storage.locate(folder)
    if filesystem.isfile(path):
        raise SilversmithError(f"--out {redact(folder)} is a file. Give a folder.")
    names = (
        [name.rpartition("/")[2] for name in filesystem.ls(path, detail=False)]
        if filesystem.exists(path)
        else []
    )
    parts = {name for name in names if name.endswith(".parquet")}
    if foreign := sorted(name for name in parts if not _PART.fullmatch(name)):
        raise SilversmithError(
            f"{redact(folder)} holds {foreign[0]}, which Silversmith did not write. Choose another --out."
        )
    return parts


def check_folder(folder: str) -> None:
    """Raise, before the work, what `publish` would raise after it."""
    _own_parts(folder)
    storage.check_writable(f"{folder}/{MANIFEST}")


def publish(data: Output, folder: str, history: list[Output]) -> None:
    stale = _own_parts(folder)
    parts = {f"part-{number:05}-{shard.digest}.parquet": shard for number, shard in enumerate(data.shards)}
    # While the folder is a mix of two results, it has no manifest.
    storage.remove(f"{folder}/{MANIFEST}")
    for name, shard in parts.items():
        storage.write_bytes(f"{folder}/{name}", shard.content())
    for name in stale - parts.keys():
        storage.remove(f"{folder}/{name}")
    if rejects := b"".join(storage.read_bytes(output.rejects) for output in history if output.rejects):
        storage.write_bytes(f"{folder}/{REJECTS}", rejects)
    else:
        storage.remove(f"{folder}/{REJECTS}")
    manifest = {
        "format_version": FORMAT_VERSION,
        "silversmith": __version__,
        "rows": data.rows_out,
        "parts": {name: shard.rows for name, shard in parts.items()},
        "stages": [output.counts() for output in history],
    }
    storage.write_json(f"{folder}/{MANIFEST}", manifest)
