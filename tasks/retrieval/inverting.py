"""Turn encoded documents into the postings that are searched."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from scipy.sparse import csr_array

from silversmith.infra.engine import Folder, Shard, Shards, keep_folder, new_folder, step
from silversmith.models.retrieval import bm25
from silversmith.models.retrieval.postings import write_postings
from silversmith.models.retrieval.vectors import Vector, pruned, stacked
from silversmith.tasks.retrieval.indexing import DocumentEncoder


def _flat(table: pa.Table, name: str) -> tuple[Any, np.ndarray]:
    """A column of lists as its values, and where each row's begin."""
    lists = table[name].combine_chunks()
    return lists.flatten(), lists.offsets.to_numpy()


def _invert_words(shards: Sequence[Shard], folder: Path) -> None:
    frequencies, length, total = Counter[str](), 0, sum(shard.count for shard in shards)
    for shard in shards:
        table = shard.table(["stems", "counts"])
        frequencies.update(_flat(table, "stems")[0].to_pylist())
        length += int(_flat(table, "counts")[0].to_numpy().sum())
    numbers = {term: at for at, term in enumerate(sorted(frequencies))}
    idf = bm25.idf(np.array([frequencies[term] for term in numbers]), total)

    def batches() -> Iterator[csr_array]:
        for shard in shards:
            table = shard.table(["stems", "counts"])
            (stems, starts), (counts, _) = _flat(table, "stems"), _flat(table, "counts")
            terms = np.array([numbers[stem] for stem in stems.to_pylist()], np.int32)
            rows = csr_array(
                (counts.to_numpy().astype(float), terms, starts), (shard.count, max(len(numbers), 1))
            )
            lengths = np.repeat(rows.sum(1), np.diff(starts)) * total / max(length, 1)
            rows.data = idf[terms] * bm25.saturated(rows.data, lengths)
            yield rows

    (folder / "terms.json").write_text(json.dumps(list(numbers)))
    write_postings(folder, "words", max(len(numbers), 1), batches)


def vectors_in(shard: Shard, tokens: int, prune: float) -> list[Vector]:
    table = shard.table(["dimensions", "weights"])
    (dimensions, starts), (weights, _) = _flat(table, "dimensions"), _flat(table, "weights")
    pairs = zip(*(np.split(values.to_numpy(), starts[1:-1]) for values in (dimensions, weights)), strict=True)
    return [pruned(Vector(*pair), prune, tokens) for pair in pairs]


def invert_vectors(shards: Sequence[Shard], encoder: DocumentEncoder, prune: float, folder: Path) -> None:
    def batches() -> Iterator[csr_array]:
        return (stacked(vectors_in(shard, encoder.tokens, prune), encoder.dimensions) for shard in shards)

    write_postings(folder, "vectors", encoder.dimensions, batches)


def write_index(shards: Sequence[Shard], encoder: DocumentEncoder | None, prune: float, folder: Path) -> None:
    pq.write_table(
        pa.concat_tables(shard.table(["id", "title"]) for shard in shards), folder / "documents.parquet"
    )
    _invert_words(shards, folder)
    if encoder:
        invert_vectors(shards, encoder, prune, folder)


@step()
def invert(entries: Shards, encoder: DocumentEncoder | None, prune: float) -> Folder:
    """Write the searchable index."""
    write_index(entries.parts, encoder, prune, folder := new_folder())
    return keep_folder(folder)
