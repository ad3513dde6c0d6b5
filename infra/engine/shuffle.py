"""Bring together the rows that share a key, across any number of shards, with a dask.dataframe shuffle."""

import os
import pickle
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice
from typing import Any

import pyarrow as pa

from silversmith.infra.engine.shards import Row, Shard, Shards

Map = str | Callable[[pa.Table], pa.Table]
# What one Dask task loads for a shuffle: the index of an input table, and some of that table's Parquet files
# (shards). Each file is paired with the position of its first row in the whole table.
_Task = tuple[int, list[tuple[int, Shard]]]

# Roughly how many rows, and at most about how many Parquet files, one Dask task loads for a shuffle. Every
# task has to send a piece to every output partition, so a few large tasks make fewer pieces than many small
# ones.
_TASK_ROWS, _TASK_SHARDS = 8000, 10


@dataclass(frozen=True)
class Shuffle:
    """A plan to repartition several tables, so that rows with the same `key` end up in the same partition.

    All the tables go through a single Dask shuffle, so the function `load` must convert them to one schema.
    With a shuffle per table, the first table would sit in the workers' memory until the last was ready.

    Attributes:
        inputs: The tables to shuffle.
        partitions: The number of partitions, each of which becomes one job.
        load: Called as `load(shard, input index, index of the shard's first row, argument)`, and returns a
            table that has a `key` column.
        argument: The last argument of `load`.
    """

    inputs: Sequence[Shards]
    partitions: int
    load: Callable[..., pa.Table]
    argument: Any

    @cached_property
    def tasks(self) -> list[_Task]:
        """The input files of the shuffle, split into groups. Each group is loaded by one Dask task."""
        tasks = []
        for side, data in enumerate(self.inputs):
            placed = iter(data.with_first_rows())
            for group in data.grouped(_TASK_ROWS, _TASK_SHARDS):
                tasks.append((side, list(islice(placed, len(group.parts)))))
        return tasks

    def delayed(self) -> list[Any]:
        """Build the Dask shuffle, and return one `dask.delayed` data frame for each output partition.

        If the input tables have no rows, there is nothing to shuffle, and every element of the list is None.
        """
        import dask.dataframe as dd

        if not (tasks := self.tasks):
            return [None] * self.partitions
        frame_of, (side, placed) = partial(_frame, self.load, self.argument), tasks[0]
        frame = dd.from_map(frame_of, tasks, meta=frame_of((side, placed[:1])).head(0))
        return frame.shuffle("key", npartitions=self.partitions, shuffle_method="p2p").to_delayed()


def _frame(load: Callable[..., pa.Table], argument: Any, task: _Task) -> Any:
    import pandas as pd

    side, placed = task
    table = pa.concat_tables(load(shard, side, first_row, argument) for first_row, shard in placed)
    return table.to_pandas(types_mapper=pd.ArrowDtype)


def disk_fault(error: BaseException) -> OSError | None:
    """Recover a worker's disk error from a failed shuffle, or return None if the cause was something else.

    When a write fails at the end of a shuffle, Dask reports the `OSError` only as text in another exception.
    """
    found = re.search(r"P2P barrier: .*OSError\((\d+),", str(error.__cause__))
    return OSError(int(found[1]), os.strerror(int(found[1]))) if found else None


def pack_rows(table: pa.Table, side: int) -> pa.Table:
    """Convert a table to two columns: `key`, and `row`, which holds the whole row as a pickle.

    Tables with different schemas can then go through one shuffle. Each pickle also holds `side`, the index of
    the input table that the row came from.
    """
    rows = pa.array((pickle.dumps((side, row)) for row in table.to_pylist()), pa.large_binary())
    return pa.table({"key": table["key"].cast(pa.string()), "row": rows})


def unpack_groups(frame: Any, sides: int) -> Iterator[tuple[str, list[list[Row]]]]:
    """Unpickle the rows in one partition of a shuffle, and yield `(key, rows)` for each key in sorted order.

    The shuffle mixed several input tables, and `sides` is their number. `rows[i]` lists the rows with this
    key that came from table i, in no particular order.
    """
    by_key = defaultdict(list)
    if frame is not None:
        for key, row in zip(
            pa.array(frame["key"]).to_pylist(), pa.array(frame["row"]).to_pylist(), strict=True
        ):
            by_key[key].append(row)
    for key in sorted(by_key):
        group: list[list[Row]] = [[] for _ in range(sides)]
        for side, row in map(pickle.loads, by_key.pop(key)):
            group[side].append(row)
        yield key, group
