"""Turn entries into the segments that are searched."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import coo_array

from silversmith.infra.engine import (
    Folder,
    Shard,
    Shards,
    count_input,
    keep_folder,
    new_folder,
    run_jobs,
    step,
)
from silversmith.models.retrieval.analysis import term_keys
from silversmith.models.retrieval.embeddings import Embeddings
from silversmith.models.retrieval.filters import CELL, cells
from silversmith.models.retrieval.postings import Postings
from silversmith.models.retrieval.vectors import Vector, pruned, stacked
from silversmith.tasks.retrieval.entries import DocumentEncoder

# A segment is inverted in memory. A document costs as much as some stems, and a sparse vector as many.
_SEGMENT_STEMS, _DOCUMENT_STEMS, _SPARSE_STEMS = 20_000_000, 20, 10
_HIGHEST_COUNT = np.iinfo(np.uint16).max


@dataclass(frozen=True)
class StoredSegment:
    """`removed` has the numbers of those of its `documents` that are no longer in the index."""

    files: Folder
    documents: int
    removed: tuple[int, ...] = ()

    @property
    def live(self) -> int:
        return self.documents - len(self.removed)


def _write_table(table: pa.Table, file: Path) -> None:
    with pa.ipc.new_file(str(file), table.schema) as writer:
        writer.write_table(table.combine_chunks())


def _write_fields(fields: Sequence[str], folder: Path) -> None:
    rows = [(document, *cell) for document, own in enumerate(fields) for cell in cells(json.loads(own))]
    columns = list(zip(*rows, strict=True)) or [()] * len(CELL)
    _write_table(pa.table(columns, schema=CELL), folder / "fields.arrow")


def _write_words(table: pa.Table, folder: Path) -> None:
    lengths = table["length"].to_numpy()
    stems = pc.list_flatten(pc.split_pattern(table["stems"].filter(lengths > 0), " "))
    numbered = stems.combine_chunks().dictionary_encode()
    keys, places = np.unique(term_keys(numbered.dictionary.to_pylist()), return_inverse=True)
    where = (
        np.repeat(np.arange(len(table), dtype=np.int32), lengths),
        places.astype(np.int32)[numbered.indices],
    )
    counts = coo_array((np.ones(len(stems), np.int32), where), (len(table), max(len(keys), 1))).tocsc()
    counts.data = counts.data.clip(max=_HIGHEST_COUNT).astype(np.uint16)
    Postings.of(counts).save(folder, "words")
    np.save(folder / "terms.npy", keys)
    np.save(folder / "lengths.npy", lengths)


def write_vectors(table: pa.Table, encoder: DocumentEncoder, prune: float, folder: Path) -> None:
    packed = pc.list_flatten(table["vectors"]).to_pylist()
    if encoder.tokens:
        vectors = [pruned(Vector.unpacked(one), prune, encoder.tokens) for one in packed]
        Postings.of(stacked(vectors, encoder.dimensions)).save(folder, "vectors")
    else:
        Embeddings.unpacked(packed).save(folder)


def write_segment(
    shards: Sequence[Shard], encoder: DocumentEncoder | None, prune: float, folder: Path
) -> None:
    table = pa.concat_tables(shard.table() for shard in shards)
    folder.mkdir(parents=True, exist_ok=True)
    _write_table(table, folder / "documents.arrow")
    _write_fields(table["fields"].to_pylist(), folder)
    _write_words(table, folder)
    passages = pc.list_value_length(table["vectors"]).to_numpy() if encoder else np.zeros(len(table), int)
    np.save(folder / "passages.npy", np.append(0, passages.cumsum()))
    if encoder:
        write_vectors(table, encoder, prune, folder)


def in_segments(entries: Shards, encoder: DocumentEncoder | None) -> Iterator[list[Shard]]:
    group, size, each = list[Shard](), 0, _SPARSE_STEMS if encoder and encoder.tokens else 1
    for shard in entries.parts:
        more = each * pc.sum(shard.table(["length"])["length"]).as_py() + _DOCUMENT_STEMS * shard.count
        if group and size + more > _SEGMENT_STEMS:
            yield group
            group, size = [], 0
        group, size = [*group, shard], size + more
    if group:
        yield group


def _invert(shards: list[Shard], encoder: DocumentEncoder | None, prune: float) -> StoredSegment:
    write_segment(shards, encoder, prune, folder := new_folder())
    return StoredSegment(keep_folder(folder), sum(shard.count for shard in shards))


@step.coordinator()
def invert(entries: Shards, encoder: DocumentEncoder | None, prune: float) -> list[StoredSegment]:
    """Write the entries as searchable segments, side by side."""
    count_input(entries.count)
    return run_jobs(_invert, [(shards,) for shards in in_segments(entries, encoder)], encoder, prune)
