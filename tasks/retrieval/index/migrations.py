"""Support for indexes that earlier releases wrote, which are converted to the current form when opened.

- Format 1 (release 0.1.0) has Parquet shards in place of segments.
- Release 0.1.0 stemmed with the analyser "basic", and release 0.2.0 with that or with "scientific".
- Format 2 (release 0.2.0) has no citations, and no table of the numbers and dates in the metadata.
- Both releases had their own rules for generating ids and for choosing texts and passages. An index update
  has to recognise documents that were stored under those rules.

An index of an earlier release is converted once. The stored texts are stemmed again, the
vectors are kept, and the new segments are cached under SILVERSMITH_HOME. The index's own folder may be
read-only or remote, so it stays unchanged until the next index update writes those segments there.
"""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from silversmith.errors import SilversmithError
from silversmith.infra import storage
from silversmith.infra.settings import cached_folder
from silversmith.infra.terminal import say
from silversmith.infra.urls import redact
from silversmith.models.retrieval.encoders.loading import load_encoder
from silversmith.models.retrieval.encoders.vectors import Vector
from silversmith.models.retrieval.index.segment import Segment, open_table
from silversmith.models.retrieval.text import analyser
from silversmith.models.retrieval.text.passages import without_title
from silversmith.models.text.spans import Span

FORMAT_VERSION = 3
# A manifest that has these keys and values is up to date, and its index needs no conversion.
CURRENT = {"analyser": analyser.NAME, "format_version": FORMAT_VERSION}
# Matches the ids that earlier releases generated from a file's name and a line number or BibTeX key, such as
# "scopus.csv:2".
EARLIER_MADE_ID = r"^.+:\d+$|^.+\.\w+:.+$"

_BATCH_DOCUMENTS, _NOTICEABLE_DOCUMENTS = 4000, 10_000


def upgrade_manifest(folder: str, stored: dict[str, Any]) -> dict[str, Any]:
    """Turn the content of index.json (`stored`) into keyword arguments for a `Manifest`.

    If the index is in an old format, it is converted into a local cache, and the result points to that copy.
    """
    if (version := stored["format_version"]) > FORMAT_VERSION:
        raise SilversmithError(
            f"The index in {redact(folder)} has format {version}, "
            f"and this release reads up to {FORMAT_VERSION}. Upgrade Silversmith."
        )
    if (name := stored.get("analyser", "basic")) not in ("basic", "scientific", analyser.NAME):
        raise SilversmithError(
            f"The index in {redact(folder)} needs the analyser {name!r}. Upgrade Silversmith."
        )
    fields = {key: value for key, value in stored.items() if key not in (*CURRENT, "data", "parts")}
    if stored.items() >= CURRENT.items():
        return fields | {"segments_folder": folder}
    # The pipeline engine and SciPy are slow to import. They are imported only to convert an old index, so
    # that searching an up-to-date index starts quickly.
    from silversmith.infra.engine.hashing import fingerprint

    key = fingerprint(stored, CURRENT)
    converted = cached_folder("upgraded-indexes", key, lambda scratch: _convert(folder, stored, key, scratch))
    segments = [
        {"name": segment.name, "documents": len(Segment(segment)), "removed": []}
        for segment in sorted(converted.iterdir())
    ]
    return fields | {"segments_folder": str(converted), "segments": segments}


def _convert(folder: str, stored: dict[str, Any], key: str, scratch: Path) -> Path:
    """Stem an outdated index's documents again, write them as segments, and return the segments' folder."""
    from silversmith.infra.engine import Folder, Shard, Shards
    from silversmith.infra.engine.shards import write_shard
    from silversmith.tasks.common.registry.shared_model import SharedModel
    from silversmith.tasks.retrieval.index.documents import ENTRY, encoder_of, stemmed
    from silversmith.tasks.retrieval.index.segment_writer import write_segments

    if stored.get("documents", 0) > _NOTICEABLE_DOCUMENTS:
        say(f"Converting the index in {redact(folder)} from an earlier release, once.", stderr=True)
    if stored["format_version"] == 1 and stored["parts"]:
        shards = (Shard(f"{folder}/{stored['data']}/{name}", *rest) for name, *rest in stored["parts"])
        batches: Iterator[Any] = (map(_format_1_entry, shard.table().to_pylist()) for shard in shards)
    else:
        batches = _format_2_entries(folder, stored["segments"])
    tables = (pa.Table.from_pylist(list(map(stemmed, batch)), ENTRY) for batch in batches)
    parts = [write_shard(f"{scratch}/{number}.parquet", table) for number, table in enumerate(tables)]
    model = SharedModel(Folder(f"{folder}/{stored['model_folder']}", ""), load_encoder)
    encoder = encoder_of(model, stored["precision"]) if stored["model_folder"] else None
    # A segment's folder name must be "data-" followed by 24 hexadecimal digits. The first 20 come from `key`.
    # `write_segments` appends a four-digit counter, which keeps the segments in order.
    write_segments(Shards(tuple(parts)), encoder, stored["prune"], scratch / "segments", f"data-{key[:20]}")
    return scratch / "segments"


def _format_1_entry(row: dict[str, Any]) -> dict[str, Any]:
    """Convert a document from index format 1, which has one sparse vector for its whole text.

    Format 1 stored the title at the start of the text, and gave an untitled document a shortened copy of its
    text as a title. Both are undone here.
    """
    title = row["title"] if row["text"].startswith(row["title"]) else ""
    text = without_title(title, row["text"])
    entry = {"id": row["id"], "title": title, "text": text, "fields": "{}", "digest": ""}
    if row["encoded_by"]:
        vector = Vector(row["dimensions"], row["weights"]).packed()
        entry |= {"encoded_by": row["encoded_by"], "passages": earlier_passages(text), "vectors": [vector]}
    return entry


def _format_2_entries(folder: str, segments: list[dict[str, Any]]) -> Iterator[list[dict[str, Any]]]:
    """Yield the documents of an index's segments in batches, leaving out those that are marked as removed."""
    for listed in segments:
        local = storage.local_copy(f"{folder}/{listed['name']}", "indexes", listed["name"])
        table = open_table(local / "documents.arrow")
        is_live = ~np.isin(np.arange(len(table)), listed["removed"])
        yield from (
            batch.to_pylist() for batch in table.filter(is_live).to_batches(_BATCH_DOCUMENTS) if len(batch)
        )


def earlier_texts(text: str, fields: Mapping[str, Any]) -> list[str]:
    """Return the possible body texts of an indexed document, for matching against a new corpus.

    Release 0.2.0 did not recognise some text columns, and stored them as metadata. So if `text` is empty,
    every string in the metadata `fields` could be the body text.
    """
    return [text] if text else ["", *(value for value in fields.values() if isinstance(value, str))]


def earlier_passages(text: str) -> list[Span]:
    """Return the passage spans that release 0.1.0 used for a text: one span, however long the text is."""
    return [(0, len(text))]
