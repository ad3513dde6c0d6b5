"""Rows from any number of shards meet by key, in a shuffle of dask.dataframe."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any

import pyarrow as pa

from silversmith.infra.engine.shards import Row, Shard, Shards

Map = str | Callable[[pa.Table], pa.Table]

_TASK_ROWS, _TASK_SHARDS = 8000, 10


@dataclass(frozen=True)
class Shuffle:
    """`load(shard, number of its input, of its first row, argument)` gives a table with a column `key`."""

    inputs: Sequence[Shards]
    partitions: int
    load: Callable[..., pa.Table]
    argument: Any

    def delayed(self) -> list[list[Any]]:
        """For each partition, a lazy frame from each input. An empty input gives None."""
        import dask.dataframe as dd

        sides = []
        for side, data in enumerate(self.inputs):
            frame_of = partial(_frame, self.load, side, self.argument)
            if not data.parts:
                sides.append([None] * self.partitions)
                continue
            # Each task's rows are cut into a piece for each partition, so the tasks must be few.
            placed = iter(data.placed())
            tasks = [list(islice(placed, len(one.parts))) for one in data.grouped(_TASK_ROWS, _TASK_SHARDS)]
            frame = dd.from_map(frame_of, tasks, meta=frame_of(tasks[0][:1]).head(0))
            sides.append(frame.shuffle("key", npartitions=self.partitions, shuffle_method="p2p").to_delayed())
        return [list(frames) for frames in zip(*sides, strict=True)]


def _frame(load: Callable[..., pa.Table], side: int, argument: Any, placed: list[tuple[int, Shard]]) -> Any:
    import pandas as pd

    table = pa.concat_tables(load(shard, side, first_row, argument) for first_row, shard in placed)
    # Dask's shuffle cannot read back the name of a nested ArrowDtype. It sends such a column as Arrow's
    # lists and structs all the same, if pandas holds it as objects.
    return table.to_pandas(
        types_mapper=lambda kind: None if pa.types.is_nested(kind) else pd.ArrowDtype(kind)
    )


def groups(frames: Sequence[Any]) -> Iterator[tuple[str, list[list[Row]]]]:
    """A partition's keys in order, each with its rows from each input, in no particular order."""
    grouped: dict[str, list[list[Row]]] = defaultdict(lambda: [[] for _ in frames])
    for side, frame in enumerate(frames):
        for row in [] if frame is None else pa.Table.from_pandas(frame, preserve_index=False).to_pylist():
            grouped[row["key"]][side].append(row)
    return ((key, grouped[key]) for key in sorted(grouped))
