"""Write the files of one index segment: its documents, metadata, BM25 postings and passage vectors."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import coo_array

from silversmith.infra.engine import Shard, Shards
from silversmith.models.retrieval.encoders.vectors import Vector, as_csr_matrix, pruned
from silversmith.models.retrieval.index.cells import CELL, READING, cell_tables
from silversmith.models.retrieval.index.embeddings import Embeddings
from silversmith.models.retrieval.index.postings import Postings
from silversmith.models.retrieval.index.term_keys import term_keys
from silversmith.tasks.common.dataset.scan import concatenate_small_tables
from silversmith.tasks.retrieval.index.documents import DocumentEncoder

# A segment's documents are written in batches of this size. Larger batches take more memory to write, and
# much smaller ones make the segment slow to open.
_BATCH_DOCUMENTS = 4000
# A segment is one part of an index. Its inverted index is built in memory, so its size is limited. In the
# size estimate, each word stem costs 1, or `_SPARSE_COST` if the model has sparse vectors. Each document adds
# `_DOCUMENT_COST`.
_MAX_SEGMENT_SIZE, _DOCUMENT_COST, _SPARSE_COST = 20_000_000, 20, 10
_MAX_COUNT = np.iinfo(np.uint16).max


def _batches(shards: Sequence[Shard], columns: list[str] | None = None) -> Iterator[pa.Table]:
    return concatenate_small_tables((shard.table(columns) for shard in shards), _BATCH_DOCUMENTS)


def batch_postings(batch: pa.Table, first_document: int) -> tuple[np.ndarray, Postings]:
    """Build the BM25 inverted index of a batch of documents, which are numbered from `first_document`.

    Return the sorted hashes of the batch's word stems, and their postings. The postings list the
    documents that have each stem, with its count in each.
    """
    lengths = batch["length"].to_numpy()
    stems = pc.list_flatten(pc.split_pattern(batch["stems"].filter(lengths > 0), " "))
    numbered = stems.combine_chunks().dictionary_encode()
    keys, term_numbers = np.unique(term_keys(numbered.dictionary.to_pylist()), return_inverse=True)
    documents = np.repeat(first_document + np.arange(len(batch), dtype=np.int32), lengths)
    coordinates = documents, term_numbers.astype(np.int32)[numbered.indices]
    shape = first_document + len(batch), len(keys)
    counts = coo_array((np.ones(len(stems), np.int32), coordinates), shape).tocsc()
    counts.data = counts.data.clip(max=_MAX_COUNT).astype(np.uint16)
    return keys, Postings.of(counts)


def merge_postings(batches: list[tuple[np.ndarray, Postings]]) -> tuple[np.ndarray, Postings]:
    """Merge the batches' inverted indexes into one, keeping each term's documents in order."""
    keys = np.unique(np.concatenate([term_keys([]), *(batch_keys for batch_keys, _ in batches)]))
    starts = np.zeros(max(len(keys), 1) + 1, np.int64)
    for batch_keys, postings in batches:
        starts[keys.searchsorted(batch_keys) + 1] += np.diff(postings.starts)
    next_free = starts.cumsum(out=starts).copy()
    merged = Postings(starts, np.empty(starts[-1], np.uint32), np.empty(starts[-1], np.uint16))
    for batch_keys, postings in batches:
        terms, sizes = keys.searchsorted(batch_keys), np.diff(postings.starts)
        targets = np.repeat(next_free[terms] - postings.starts[:-1], sizes) + np.arange(sizes.sum())
        merged.documents[targets], merged.weights[targets] = postings.documents, postings.weights
        next_free[terms] += sizes
    return keys, merged


def write_vectors(
    tables: Iterable[pa.Table], passages: int, encoder: DocumentEncoder, prune: float, folder: Path
) -> None:
    """Save a segment's passage vectors: sparse ones as a pruned inverted index, dense ones as a matrix."""
    batches = (pc.list_flatten(table["vectors"]).to_pylist() for table in tables)
    if encoder.tokens:
        unpacked = (Vector.unpacked(packed) for batch in batches for packed in batch)
        vectors = [pruned(vector, prune, encoder.tokens) for vector in unpacked]
        Postings.of(as_csr_matrix(vectors, encoder.dimensions)).save(folder, "vectors")
    else:
        Embeddings.save_parts(map(Embeddings.unpacked, batches), passages, folder)


def write_segment(
    shards: Sequence[Shard], encoder: DocumentEncoder | None, prune: float, folder: Path
) -> None:
    """Write stemmed and encoded documents into a folder, as one searchable segment of an index."""
    folder.mkdir(parents=True, exist_ok=True)
    postings, lengths, passages = [], [], []
    first_document = first_cell = 0
    with (
        pa.ipc.new_file(str(folder / "documents.arrow"), shards[0].table().schema) as documents_file,
        pa.ipc.new_file(str(folder / "fields.arrow"), CELL) as cells_file,
        pa.ipc.new_file(str(folder / "readings.arrow"), READING) as readings_file,
    ):
        for batch in _batches(shards):
            documents_file.write_table(batch.combine_chunks())
            cells, readings = cell_tables(batch["fields"].to_pylist(), first_document, first_cell)
            cells_file.write_table(cells)
            readings_file.write_table(readings)
            postings.append(batch_postings(batch, first_document))
            lengths.append(batch["length"].to_numpy().copy())
            passages.append(pc.list_value_length(batch["vectors"]) if encoder else np.zeros(len(batch), int))
            first_document, first_cell = first_document + len(batch), first_cell + len(cells)
    keys, merged = merge_postings(postings)
    merged.save(folder, "words")
    np.save(folder / "terms.npy", keys)
    np.save(folder / "lengths.npy", np.concatenate(lengths))
    np.save(folder / "passages.npy", first_passages := np.append(0, np.concatenate(passages).cumsum()))
    if encoder:
        write_vectors(_batches(shards, ["vectors"]), int(first_passages[-1]), encoder, prune, folder)


def stem_counts(entries: Shards) -> list[int]:
    """Return, for each shard of documents, the total number of word stems in its documents."""
    return [pc.sum(shard.table(["length"])["length"]).as_py() for shard in entries.parts]


def group_into_segments(
    entries: Shards, stems_per_shard: Iterable[int], encoder: DocumentEncoder | None
) -> Iterator[list[Shard]]:
    """Group consecutive shards of documents, so that each group can be indexed in memory as one segment."""
    stem_cost = _SPARSE_COST if encoder and encoder.tokens else 1
    group, group_size = list[Shard](), 0
    for shard, stems in zip(entries.parts, stems_per_shard, strict=True):
        size = stem_cost * stems + _DOCUMENT_COST * shard.count
        if group and group_size + size > _MAX_SEGMENT_SIZE:
            yield group
            group, group_size = [], 0
        group, group_size = [*group, shard], group_size + size
    if group:
        yield group


def write_segments(
    entries: Shards, encoder: DocumentEncoder | None, prune: float, parent: Path, prefix: str = ""
) -> None:
    """Write the documents in `entries` as index segments, in this process and without Dask workers.

    Each segment is a folder in `parent`, named with `prefix` and a four-digit counter.
    """
    for number, shards in enumerate(group_into_segments(entries, stem_counts(entries), encoder)):
        write_segment(shards, encoder, prune, parent / f"{prefix}{number:04}")
