"""Rows from any number of shards meet by key, in a shuffle of dask.dataframe."""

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
# The number of an input, and some of its shards, each after the number of its first row.
_Task = tuple[int, list[tuple[int, Shard]]]

# Each task's rows are cut into a piece for each partition, so the tasks must be few.
_TASK_ROWS, _TASK_SHARDS = 8000, 10


@dataclass(frozen=True)
class Shuffle:
    """`load(shard, number of its input, of its first row, argument)` gives a table with a column `key`.

    All inputs go through one shuffle, so their tables have one schema. With a shuffle for each, the whole of
    the first would wait in the workers' memory for the last.
    """

    inputs: Sequence[Shards]
    partitions: int
    load: Callable[..., pa.Table]
    argument: Any

    @cached_property
    def tasks(self) -> list[_Task]:
        """The parts of the inputs that workers can read side by side."""
        tasks = []
        for side, data in enumerate(self.inputs):
            placed = iter(data.placed())
            for group in data.grouped(_TASK_ROWS, _TASK_SHARDS):
                tasks.append((side, list(islice(placed, len(group.parts)))))
        return tasks

    def delayed(self) -> list[Any]:
        """A lazy frame for each partition, or None if the inputs are empty."""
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
    """A worker's failed write, which Dask passes on as mere text if it comes to light at a shuffle's end."""
    found = re.search(r"P2P barrier: .*OSError\((\d+),", str(error.__cause__))
    return OSError(int(found[1]), os.strerror(int(found[1]))) if found else None


def pack_rows(table: pa.Table, side: int) -> pa.Table:
    """Rows of any schema, with their input's number, as they travel to `groups`."""
    rows = pa.array((pickle.dumps((side, row)) for row in table.to_pylist()), pa.large_binary())
    return pa.table({"key": table["key"].cast(pa.string()), "row": rows})


def unpack_groups(frame: Any, sides: int) -> Iterator[tuple[str, list[list[Row]]]]:
    """A partition's keys in order, each with its rows from each input, in no particular order."""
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
