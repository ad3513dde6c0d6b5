"""Stream training batches from shards, each of rows of like length, in an order fixed by the seed."""

from collections.abc import Iterator, Sequence
from itertools import chain, count, islice, repeat, takewhile
from typing import Any

import numpy as np
import pyarrow as pa

from silversmith.models.training.objective import Batch

_WINDOW_ROWS = 100_000
_BATCHES_SORTED_TOGETHER = 20


def _windows(shards: Sequence[Any], rng: np.random.Generator) -> Iterator[pa.Table]:
    window: list[Any] = []
    for at, index in enumerate(rng.permutation(len(shards)), 1):
        window.append(shards[index])
        if at == len(shards) or sum(shard.count for shard in window) >= _WINDOW_ROWS:
            yield pa.concat_tables(shard.table() for shard in window).combine_chunks()
            window = []


def _grouped(lengths: np.ndarray, size: int, rng: np.random.Generator) -> list[np.ndarray]:
    order, pool = rng.permutation(len(lengths)), size * _BATCHES_SORTED_TOGETHER
    batches = []
    for start in range(0, len(order), pool):
        rows = order[start : start + pool]
        batches += np.split(rows[np.argsort(lengths[rows], kind="stable")], range(size, len(rows), size))
    return [batches[i] for i in rng.permutation(len(batches))]


def _without_repeats(batches: list[np.ndarray], keys: np.ndarray, size: int) -> list[np.ndarray]:
    """A row whose key is already in its batch waits for a later one."""
    mended: list[np.ndarray] = []
    waiting: dict[int, list[int]] = {}
    for batch in chain(batches, takewhile(lambda _: waiting, repeat(np.empty(0, int)))):
        for row in batch:
            waiting.setdefault(keys[row], []).append(row)
        chosen = list(islice(waiting, size))
        mended.append(np.array([waiting[key].pop() for key in chosen]))
        for key in chosen:
            if rest := waiting.pop(key):
                waiting[key] = rest
    return mended


def stream_batches(shards: Sequence[Any], size: int, seed: int, skip: int = 0) -> Iterator[Batch]:
    """Batches without end, after the first `skip`. The shards have a `length` column.

    If they have a `distinct` column too, no two rows of a batch agree on it.
    """
    for epoch in count():
        rng = np.random.default_rng([abs(seed), epoch])
        for table in _windows(shards, rng):
            batches = _grouped(table["length"].to_numpy(), size, rng)
            if "distinct" in table.column_names:
                batches = _without_repeats(batches, table["distinct"].to_numpy(), size)
            yield from (table.take(rows).to_pylist() for rows in batches[skip:])
            skip = max(skip - len(batches), 0)
