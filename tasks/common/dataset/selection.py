"""Steps that select rows across all shards, as deduplication, balancing and a limit on size do.

The decision is made in a shuffle of only a few columns. Each shard is then filtered in a job of its own, so
its cached result is reused whenever the same rows are dropped from it.
"""

import base64
import zlib
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa

from silversmith.infra.engine import Shard, Shards, count_input, drop, run_jobs, step, write_shards
from silversmith.infra.engine.shuffle import Shuffle
from silversmith.infra.engine.steps import not_empty

_PARTITION_ROWS = 250_000


def first_of_each(frame: Any) -> Any:
    """Return a mask of the first row with each key. As the `keep` function of `select`, it deduplicates."""
    return ~frame.duplicated("key")


def _pack(rows: np.ndarray) -> str:
    """Compress ascending row numbers to about a byte each, since they all pass through the flow's process."""
    return base64.b64encode(zlib.compress(np.diff(rows, prepend=0).astype("<i8").tobytes())).decode()


def _unpack(packed: str) -> np.ndarray:
    return np.frombuffer(zlib.decompress(base64.b64decode(packed)), "<i8").cumsum()


def _key_columns(shard: Shard, side: int, first_row: int, columns: tuple[str, ...]) -> pa.Table:
    """Return a shard's `columns`, the first renamed `key`, with each row's number in the dataset as `row`."""
    table = shard.table(columns).rename_columns({columns[0]: "key"})
    return table.append_column("row", [first_row + np.arange(shard.count)])


def _rows_to_drop(frame: Any, keep: Callable[..., Any], *arguments: Any) -> str:
    """Return the packed numbers of the rows of one partition that `keep` does not mark."""
    frame = frame.sort_values("row", ignore_index=True)
    return _pack(frame.loc[~keep(frame, *arguments), "row"].to_numpy(int))


def _drop_rows(shard: Shard, unwanted: str, reason: str) -> Shards:
    """Write a shard without the rows whose packed numbers are `unwanted`, and count them under `reason`."""
    count_input(shard.count)
    drop(reason, len(rows := _unpack(unwanted)))
    return write_shards(shard.table().take(np.delete(np.arange(shard.count), rows)))


@step.coordinator()
def select(
    data: Shards,
    columns: tuple[str, ...],
    keep: Callable[..., Any],
    reason: str,
    arguments: tuple[Any, ...] = (),
) -> Shards:
    """Keep the rows where the mask `keep(frame, *arguments)` is true, and count the others under `reason`.

    `frame` is a pandas DataFrame of the `columns`, with the first renamed `key`. It holds a part of the
    dataset, but always all the rows of a key, in their original order.
    """
    shuffle = Shuffle([data], 1 + data.count // _PARTITION_ROWS, _key_columns, columns)
    unwanted = np.zeros(data.count, bool)
    for partition in run_jobs(_rows_to_drop, shuffle, keep, *arguments):
        unwanted[_unpack(partition)] = True
    jobs = [
        (shard, _pack(np.flatnonzero(unwanted[first : first + shard.count])))
        for first, shard in data.with_first_rows()
    ]
    return not_empty(Shards.concat(run_jobs(_drop_rows, jobs, reason)))


@step.coordinator()
def limit(data: Shards, most: int | None, reason: str) -> Shards:
    """Keep at most `most` rows, spread evenly over the input, since it may be sorted by topic or by date."""
    if most is None or (count := data.count) <= most:
        return data
    jobs = [
        (shard, _pack(np.flatnonzero((first + np.arange(shard.count)) * most % count >= most)))
        for first, shard in data.with_first_rows()
    ]
    return Shards.concat(run_jobs(_drop_rows, jobs, reason))
