"""Stream shuffled training batches from a data set that is split into files (shards).

The examples in a batch have similar lengths, to save padding.
"""

from collections.abc import Iterator, Sequence
from itertools import chain, count, islice, repeat, takewhile
from typing import Any

import numpy as np
import pyarrow as pa

from silversmith.models.training.objective import Batch

_WINDOW_ROWS = 100_000
_BATCHES_SORTED_TOGETHER = 20


def _windows(shards: Sequence[Any], rng: np.random.Generator) -> Iterator[pa.Table]:
    """Read the shards in random order, and yield them concatenated into tables of about 100,000 rows.

    Rows are then shuffled within one table at a time, so the whole data set need not fit in memory.
    """
    window: list[Any] = []
    for at, index in enumerate(rng.permutation(len(shards)), 1):
        window.append(shards[index])
        if at == len(shards) or sum(shard.count for shard in window) >= _WINDOW_ROWS:
            yield pa.concat_tables(shard.table() for shard in window).combine_chunks()
            window = []


def _length_grouped_batches(lengths: np.ndarray, size: int, rng: np.random.Generator) -> list[np.ndarray]:
    """Split the row indices into random batches of `size` rows that have similar lengths, to save padding.

    The rows are shuffled, sorted by length 20 batches at a time, and cut into batches, which are shuffled
    too.
    """
    order, pool = rng.permutation(len(lengths)), size * _BATCHES_SORTED_TOGETHER
    batches = []
    for start in range(0, len(order), pool):
        rows = order[start : start + pool]
        batches += np.split(rows[np.argsort(lengths[rows], kind="stable")], range(size, len(rows), size))
    return [batches[i] for i in rng.permutation(len(batches))]


def _without_repeats(batches: list[np.ndarray], keys: np.ndarray, size: int) -> list[np.ndarray]:
    """Regroup batches of row indices so that no two rows in a batch have the same key.

    `keys` has each row's key, such as the id of its positive document. A row whose key is already in the
    batch moves to a later batch.
    """
    result: list[np.ndarray] = []
    waiting: dict[int, list[int]] = {}
    for batch in chain(batches, takewhile(lambda _: waiting, repeat(np.empty(0, int)))):
        for row in batch:
            waiting.setdefault(keys[row], []).append(row)
        chosen = list(islice(waiting, size))
        result.append(np.array([waiting[key].pop() for key in chosen]))
        for key in chosen:
            if rest := waiting.pop(key):
                waiting[key] = rest
    return result


def stream_batches(shards: Sequence[Any], size: int, seed: int, skip: int = 0) -> Iterator[Batch]:
    """Yield training batches epoch after epoch, in an order fixed by the seed.

    `skip` is how many initial batches to leave out, when a run resumes. The shards must have a column named
    "length". An optional column named "distinct" keeps false negatives out of a contrastive loss: rows with
    the same "distinct" value never share a batch.
    """
    for epoch in count():
        rng = np.random.default_rng([abs(seed), epoch])
        for table in _windows(shards, rng):
            batches = _length_grouped_batches(table["length"].to_numpy(), size, rng)
            if "distinct" in table.column_names:
                batches = _without_repeats(batches, table["distinct"].to_numpy(), size)
            yield from (table.take(rows).to_pylist() for rows in batches[skip:])
            skip = max(skip - len(batches), 0)
