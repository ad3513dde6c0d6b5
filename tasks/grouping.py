"""Joins and group-bys: rows from any number of shards meet by key, in a dask.dataframe shuffle.

The number of partitions depends on the number of rows alone, and each partition is sorted. So the
output is the same however the input was cut, and whatever the number of workers.
"""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import pandas as pd
import pyarrow as pa

from silversmith.tasks.jobs import Desk, Job, Progress
from silversmith.tasks.seeds import fingerprint
from silversmith.tasks.shards import Output, Row, Shard
from silversmith.tasks.stages import Runner, Stage

PARTITION_ROWS = 20_000

Emit = Callable[[list[Row]], Iterable[tuple[str, Any]]]


@dataclass(frozen=True)
class Grouping(Stage):
    """Each of `emits` turns the rows of one input into pairs of a key and a JSON value.

    `function(key, values, settings, dropped)` gets a list of values from each input.
    It gives rows of `schema`.
    """

    emits: tuple[Emit, ...]
    function: Callable[..., Iterable[Row]]
    schema: pa.Schema
    shard_rows: int = 5000


def _frame(pairs: Sequence[tuple[str, Any]], side: int) -> pd.DataFrame:
    columns = {"key": [key for key, _ in pairs], "value": [json.dumps(value) for _, value in pairs]}
    return pd.DataFrame(columns, dtype="string[pyarrow]").assign(side=side)


def _pairs(source: tuple[int, Shard], emits: tuple[Emit, ...]) -> pd.DataFrame:
    side, shard = source
    return _frame(list(emits[side](shard.table().to_pylist())), side)


def _combine(desk: Desk, grouping: Grouping, settings: Any, partition: pd.DataFrame) -> None:
    ordered, rows = partition.sort_values(["key", "value"]), list[Row]()
    entries = zip(*(ordered[name].tolist() for name in ("key", "side", "value")), strict=True)
    for key, group in groupby(entries, lambda entry: entry[0]):
        values: list[list[Any]] = [[] for _ in grouping.emits]
        for _, side, value in group:
            values[side].append(json.loads(value))
        rows += grouping.function(key, values, settings, desk.dropped)
        if len(rows) >= grouping.shard_rows:
            desk.write(pa.Table.from_pylist(rows, grouping.schema))
            rows = []
    desk.write(pa.Table.from_pylist(rows, grouping.schema))


def regroup(runner: Runner, grouping: Grouping, inputs: Sequence[Output], settings: Any = None) -> Output:
    rows_in = sum(data.rows_out for data in inputs)
    count = 1 + rows_in // PARTITION_ROWS

    def partitions() -> list[Any]:
        import dask.dataframe as dd

        sources = [(side, shard) for side, data in enumerate(inputs) for shard in data.shards]
        frame = dd.from_map(_pairs, sources, emits=grouping.emits, meta=_frame([], 0))
        return frame.shuffle("key", npartitions=count).to_delayed()

    source = fingerprint([data.digests for data in inputs], settings)
    jobs = [Job((source, number), _combine, (grouping, settings)) for number in range(count * bool(rows_in))]

    def work(progress: Progress) -> Output:
        output = runner.complete(grouping, jobs, progress, feed=partitions)
        output.rows_in = rows_in
        return output

    return runner.stage(grouping.name, work)
