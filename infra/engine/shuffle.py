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
# One loading task: the index of an input, and some of that input's shards, each with its first row's number.
_Task = tuple[int, list[tuple[int, Shard]]]

# Each loading task splits its rows into a piece for every partition, so few large tasks are cheapest.
_TASK_ROWS, _TASK_SHARDS = 8000, 10


@dataclass(frozen=True)
class Shuffle:
    """A plan to repartition the rows of several inputs by their `key` column.

    All inputs go through one shuffle, so `load` must give the same schema for each. With a separate shuffle
    for each input, the whole first input would wait in the workers' memory for the last.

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
        """The groups of input shards that workers load in parallel."""
        tasks = []
        for side, data in enumerate(self.inputs):
            placed = iter(data.with_first_rows())
            for group in data.grouped(_TASK_ROWS, _TASK_SHARDS):
                tasks.append((side, list(islice(placed, len(group.parts)))))
        return tasks

    def delayed(self) -> list[Any]:
        """Return a lazy data frame for each partition, or None for each partition if the inputs are empty."""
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
    """Pickle each row with its input's index `side`, so that inputs of any schema can share one shuffle."""
    rows = pa.array((pickle.dumps((side, row)) for row in table.to_pylist()), pa.large_binary())
    return pa.table({"key": table["key"].cast(pa.string()), "row": rows})


def unpack_groups(frame: Any, sides: int) -> Iterator[tuple[str, list[list[Row]]]]:
    """Yield each key of a shuffled partition in sorted order, with a list of its rows from each input.

    `sides` is the number of inputs. The rows within a list are in no particular order.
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
