"""Steps that keep some rows, judging across shards, such as deduplication and balancing.

The choice is made on a few narrow columns, in a shuffle. Each shard is then filtered by itself, so one
whose rows all keep their fate is reused.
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
    return ~frame.duplicated("key")


def _packed(rows: np.ndarray) -> str:
    """Rising row numbers in about a byte each, because they pass through the flow's process."""
    return base64.b64encode(zlib.compress(np.diff(rows, prepend=0).astype("<i8").tobytes())).decode()


def _unpacked(packed: str) -> np.ndarray:
    return np.frombuffer(zlib.decompress(base64.b64decode(packed)), "<i8").cumsum()


def _narrow(shard: Shard, side: int, first_row: int, columns: tuple[str, ...]) -> pa.Table:
    table = shard.table(columns).rename_columns({columns[0]: "key"})
    return table.append_column("row", [first_row + np.arange(shard.count)])


def _unwanted(frame: Any, keep: Callable[..., Any], *arguments: Any) -> str:
    frame = frame.sort_values("row", ignore_index=True)
    return _packed(frame.loc[~keep(frame, *arguments), "row"].to_numpy(int))


def _without(shard: Shard, unwanted: str, reason: str) -> Shards:
    count_input(shard.count)
    drop(reason, len(rows := _unpacked(unwanted)))
    return write_shards(shard.table().take(np.delete(np.arange(shard.count), rows)))


@step.coordinator()
def select(
    data: Shards,
    columns: tuple[str, ...],
    keep: Callable[..., Any],
    reason: str,
    arguments: tuple[Any, ...] = (),
) -> Shards:
    """Keep the rows that `keep(frame, *arguments)` marks.

    The frame has the `columns`, of which the first is called `key`. It has all rows of a key, in order.
    """
    shuffle = Shuffle([data], 1 + data.count // _PARTITION_ROWS, _narrow, columns)
    unwanted = np.zeros(data.count, bool)
    for partition in run_jobs(_unwanted, shuffle, keep, *arguments):
        unwanted[_unpacked(partition)] = True
    each = [
        (one, _packed(np.flatnonzero(unwanted[first : first + one.count]))) for first, one in data.placed()
    ]
    return not_empty(Shards.joined(run_jobs(_without, each, reason)))


@step.coordinator()
def limit(data: Shards, most: int | None, reason: str) -> Shards:
    """At most `most` rows, spread evenly over the input, which may be sorted by topic or by date."""
    if most is None or (count := data.count) <= most:
        return data
    each = [
        (shard, _packed(np.flatnonzero((first + np.arange(shard.count)) * most % count >= most)))
        for first, shard in data.placed()
    ]
    return Shards.joined(run_jobs(_without, each, reason))
