"""Turn entries into the segments that are searched."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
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
from silversmith.models.retrieval.encoders.vectors import Vector, pruned, stacked
from silversmith.models.retrieval.index.embeddings import Embeddings
from silversmith.models.retrieval.index.fields import CELL, READING, cell_tables
from silversmith.models.retrieval.index.postings import Postings
from silversmith.models.retrieval.text.analysers import term_keys
from silversmith.tasks.common.dataset.scan import in_tables, scan
from silversmith.tasks.retrieval.index.documents import DocumentEncoder

_BATCH_DOCUMENTS = 4000
# A segment's postings are merged in memory. A document costs as much as some stems, a sparse vector as many.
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


def _batches(shards: Sequence[Shard], columns: list[str] | None = None) -> Iterator[pa.Table]:
    """A segment is written a few thousand documents at a time, and is slow to open if they are far fewer."""
    return in_tables((shard.table(columns) for shard in shards), _BATCH_DOCUMENTS)


def _postings(table: pa.Table, first: int) -> tuple[np.ndarray, Postings]:
    """The keys of some documents' terms, and their postings. The documents are numbered from `first`."""
    lengths = table["length"].to_numpy()
    stems = pc.list_flatten(pc.split_pattern(table["stems"].filter(lengths > 0), " "))
    numbered = stems.combine_chunks().dictionary_encode()
    keys, places = np.unique(term_keys(numbered.dictionary.to_pylist()), return_inverse=True)
    documents = np.repeat(first + np.arange(len(table), dtype=np.int32), lengths)
    where = documents, places.astype(np.int32)[numbered.indices]
    counts = coo_array((np.ones(len(stems), np.int32), where), (first + len(table), len(keys))).tocsc()
    counts.data = counts.data.clip(max=_HIGHEST_COUNT).astype(np.uint16)
    return keys, Postings.of(counts)


def _write_words(parts: list[tuple[np.ndarray, Postings]], folder: Path) -> None:
    """Merge the parts. Each term's postings follow those that it has in the parts before."""
    keys = np.unique(np.concatenate([own for own, _ in parts]))
    starts = np.zeros(max(len(keys), 1) + 1, np.int64)
    for own, part in parts:
        starts[keys.searchsorted(own) + 1] += np.diff(part.starts)
    free = starts.cumsum(out=starts).copy()
    merged = Postings(starts, np.empty(starts[-1], np.uint32), np.empty(starts[-1], np.uint16))
    for own, part in parts:
        terms, sizes = keys.searchsorted(own), np.diff(part.starts)
        places = np.repeat(free[terms] - part.starts[:-1], sizes) + np.arange(len(part.documents))
        merged.documents[places], merged.weights[places] = part.documents, part.weights
        free[terms] += sizes
    merged.save(folder, "words")
    np.save(folder / "terms.npy", keys)


def write_vectors(
    tables: Iterable[pa.Table], passages: int, encoder: DocumentEncoder, prune: float, folder: Path
) -> None:
    parts = (pc.list_flatten(table["vectors"]).to_pylist() for table in tables)
    if encoder.tokens:
        vectors = [pruned(Vector.unpacked(one), prune, encoder.tokens) for packed in parts for one in packed]
        Postings.of(stacked(vectors, encoder.dimensions)).save(folder, "vectors")
    else:
        Embeddings.save_parts(map(Embeddings.unpacked, parts), passages, folder)


def write_segment(
    shards: Sequence[Shard], encoder: DocumentEncoder | None, prune: float, folder: Path
) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    postings, lengths, passages, first, first_cell = [], [], [], 0, 0
    with (
        pa.ipc.new_file(str(folder / "documents.arrow"), shards[0].table().schema) as documents,
        pa.ipc.new_file(str(folder / "fields.arrow"), CELL) as fields,
        pa.ipc.new_file(str(folder / "readings.arrow"), READING) as readings,
    ):
        for table in _batches(shards):
            documents.write_table(table.combine_chunks())
            cells, own_readings = cell_tables(table["fields"].to_pylist(), first, first_cell)
            fields.write_table(cells)
            readings.write_table(own_readings)
            postings.append(_postings(table, first))
            lengths.append(table["length"].to_numpy().copy())
            passages.append(pc.list_value_length(table["vectors"]) if encoder else np.zeros(len(table), int))
            first, first_cell = first + len(table), first_cell + len(cells)
    _write_words(postings, folder)
    np.save(folder / "lengths.npy", np.concatenate(lengths))
    np.save(folder / "passages.npy", ends := np.append(0, np.concatenate(passages).cumsum()))
    if encoder:
        write_vectors(_batches(shards, ["vectors"]), int(ends[-1]), encoder, prune, folder)


def stem_counts(entries: Shards) -> list[int]:
    return [pc.sum(shard.table(["length"])["length"]).as_py() for shard in entries.parts]


def in_segments(
    entries: Shards, stems: Iterable[int], encoder: DocumentEncoder | None
) -> Iterator[list[Shard]]:
    """`stems` has each shard's count of them."""
    group, size, each = list[Shard](), 0, _SPARSE_STEMS if encoder and encoder.tokens else 1
    for shard, count in zip(entries.parts, stems, strict=True):
        more = each * count + _DOCUMENT_STEMS * shard.count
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
    segments = in_segments(entries, chain(*scan(stem_counts, entries)), encoder)
    return run_jobs(_invert, [(shards,) for shards in segments], encoder, prune)
