"""Copy a pipeline's resulting Parquet files to the user's --out folder, replacing the previous result."""

import json
from collections.abc import Callable
from typing import Any

from silversmith import __version__
from silversmith.infra import storage
from silversmith.infra.engine import Shards, step
from silversmith.infra.engine.shards import FORMAT_VERSION
from silversmith.infra.engine.steps import RUNNER
from silversmith.infra.urls import absolute
from silversmith.tasks.common.config import SHARD_FILES
from silversmith.tasks.common.writers.folders import MANIFEST, write_folder


def _files(data: Shards, stages: list[Any], prefix: str = "") -> dict[str, Callable[[], bytes]]:
    """Return the files for a dataset's output folder. Each name maps to a function that returns the bytes.

    The files are the Parquet shards and `_manifest.json`, which lists the shards and the steps that made
    them. If any input records were invalid, `_rejects.jsonl` lists those.
    """
    parts = {f"part-{number:05}-{shard.digest}.parquet": shard for number, shard in enumerate(data.parts)}
    manifest = {
        "format_version": FORMAT_VERSION,
        "silversmith": __version__,
        "rows": data.count,
        "parts": {name: shard.count for name, shard in parts.items()},
        "stages": [stage.summary() for stage in stages],
    }
    files = {prefix + name: shard.content for name, shard in parts.items()}
    if rejects := [stage.rejects for stage in stages if stage.rejects]:
        files["_rejects.jsonl"] = lambda: b"".join(map(storage.read_bytes, rejects))
    return files | {prefix + MANIFEST: json.dumps(manifest, indent=1).encode}


@step.coordinator()
def publish(data: Shards, folder: str, cited: Shards | None = None) -> None:
    """Write a dataset to the user's folder, as Parquet files with a `_manifest.json` that lists them.

    Any invalid input records are listed in `_rejects.jsonl`. For a sample of papers, `cited` holds the other
    papers that the sample cites, which go into the subfolder `_cited/`.
    """
    files = _files(cited, [], "_cited/") if cited else {}
    write_folder(absolute(folder), files | _files(data, RUNNER.get().stages), SHARD_FILES.names)
