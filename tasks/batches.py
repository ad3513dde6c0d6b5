"""Stream training batches from shards, each of rows of like length, in an order fixed by the seed."""

from collections.abc import Iterator, Sequence
from itertools import count

import numpy as np
import pyarrow as pa

from silversmith.tasks.shards import Row, Shard

_WINDOW_ROWS = 100_000
_BATCHES_SORTED_TOGETHER = 20


def _windows(shards: Sequence[Shard], rng: np.random.Generator) -> Iterator[pa.Table]:
    window: list[Shard] = []
    for at, index in enumerate(rng.permutation(len(shards)), 1):
        window.append(shards[index])
        if at == len(shards) or sum(shard.rows for shard in window) >= _WINDOW_ROWS:
            yield pa.concat_tables(shard.table() for shard in window).combine_chunks()
            window = []


def _grouped(lengths: np.ndarray, size: int, rng: np.random.Generator) -> list[np.ndarray]:
    order, pool = rng.permutation(len(lengths)), size * _BATCHES_SORTED_TOGETHER
    batches = []
    for start in range(0, len(order), pool):
        rows = order[start : start + pool]
        batches += np.split(rows[np.argsort(lengths[rows], kind="stable")], range(size, len(rows), size))
    return [batches[i] for i in rng.permutation(len(batches))]


def stream_batches(shards: Sequence[Shard], size: int, seed: int, skip: int = 0) -> Iterator[list[Row]]:
    """Batches without end, after the first `skip`. The shards have a `length` column."""
    for epoch in count():
        rng = np.random.default_rng([abs(seed), epoch])
        for table in _windows(shards, rng):
            batches = _grouped(table["length"].to_numpy(), size, rng)
            yield from (table.take(rows).to_pylist() for rows in batches[skip:])
            skip = max(skip - len(batches), 0)
