"""Steps that keep some rows, judging across shards, such as deduplication and balancing.

The choice is made on a few narrow columns, in a shuffle. Each shard is then filtered by itself, so one
whose rows all keep their fate is reused.
"""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa

from silversmith.infra.engine import Shard, Shards, count_input, drop, run_jobs, step, write_shards
from silversmith.infra.engine.shuffle import Shuffle
from silversmith.infra.engine.steps import not_empty

_PARTITION_ROWS = 1_000_000


def first_of_each(frame: Any) -> Any:
    return ~frame.duplicated("key")


def _narrow(shard: Shard, side: int, number: int, columns: tuple[str, ...]) -> pa.Table:
    table = shard.table(columns).rename_columns({columns[0]: "key"})
    return table.append_column("shard", [[number] * shard.count]).append_column("row", [range(shard.count)])


def _unwanted(frames: list[Any], keep: Callable[..., Any], *arguments: Any) -> list[list[int]]:
    frame = frames[0].sort_values(["shard", "row"], ignore_index=True)
    return frame.loc[~keep(frame, *arguments), ["shard", "row"]].to_numpy(int).tolist()


def _without(shard: Shard, rows: list[int], reason: str) -> Shards:
    count_input(shard.count)
    drop(reason, len(rows))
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
    unwanted = defaultdict(list)
    for partition in run_jobs(_unwanted, shuffle, keep, *arguments):
        for shard, row in partition:
            unwanted[shard].append(row)
    each = [(shard, sorted(unwanted[number])) for number, shard in enumerate(data.parts)]
    return not_empty(Shards.joined(run_jobs(_without, each, reason)))


@step.coordinator()
def limit(data: Shards, most: int | None, reason: str) -> Shards:
    """At most `most` rows, spread evenly over the input, which may be sorted by topic or by date."""
    if most is None or data.count <= most:
        return data
    unwanted = np.arange(data.count) * most % data.count >= most
    by_shard = np.split(unwanted, np.cumsum([shard.count for shard in data.parts]))
    each = [
        (shard, np.flatnonzero(marks).tolist()) for shard, marks in zip(data.parts, by_shard, strict=False)
    ]
    return Shards.joined(run_jobs(_without, each, reason))
