"""Look through all the rows of a large input side by side, so that no one process has to."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from silversmith.infra.engine import Row, Shards, count_input, run_jobs, step, write_shards
from silversmith.infra.engine.hashing import draw

Result = TypeVar("Result")

# One process reads so many rows in about the time that it takes to hand them out.
FEW_ROWS = 50_000
_JOB_ROWS, _JOB_SHARDS, _SHARD_ROWS = 20_000, 50, 2000


def _jobs(data: Shards) -> list[tuple[Shards]]:
    return [(group,) for group in data.grouped(_JOB_ROWS, _JOB_SHARDS)]


def scan(function: Callable[..., Result], data: Shards, *arguments: Any) -> list[Result]:
    """What `function(some shards, *arguments)` finds in each part of the data. Call it in a coordinator."""
    if data.count <= FEW_ROWS:
        return [function(data, *arguments)]
    return run_jobs(function, _jobs(data), *arguments)


def _tally(data: Shards, columns: Sequence[str], kind_of: Callable[[Row], str]) -> dict[str, int]:
    return dict(Counter(map(kind_of, data.rows(columns))))


@step.coordinator()
def tally(data: Shards, columns: Sequence[str], kind_of: Callable[[Row], str]) -> Counter[str]:
    """How many rows are of each of a few kinds."""
    count_input(data.count)
    return sum(map(Counter, scan(_tally, data, columns, kind_of)), Counter())


def in_tables(tables: Iterator[pa.Table], rows: int) -> Iterator[pa.Table]:
    """Neighbours joined, until they have at least so many rows."""
    waiting: list[pa.Table] = []
    for table in tables:
        if sum(map(len, waiting := [*waiting, table])) >= rows:
            yield pa.concat_tables(waiting)
            waiting = []
    if waiting:
        yield pa.concat_tables(waiting)


def _kept(data: Shards, keep: Callable[..., pa.Table], *arguments: Any) -> Shards:
    tables = (keep(shard.table(), *arguments) for shard in data.parts)
    return Shards.joined(map(write_shards, in_tables(tables, _SHARD_ROWS)))


def kept(data: Shards, keep: Callable[..., pa.Table], *arguments: Any) -> Shards:
    """What `keep(table, *arguments)` leaves of each shard. Call it in a coordinator."""
    count_input(data.count)
    return Shards.joined(run_jobs(_kept, _jobs(data), keep, *arguments))


def drawn_within(table: pa.Table, column: str, salt: Sequence[Any], share: float) -> np.ndarray:
    """Marks the rows whose draw is at most `share`."""
    return np.array([draw(*salt, value) <= share for value in table[column].to_pylist()], bool)


def drawn(table: pa.Table, column: str, salt: Sequence[Any], share: float, where: Any = None) -> pa.Table:
    """The rows whose draw is at most `share`, and that pass `where` if there is one."""
    table = table.filter(drawn_within(table, column, salt, share))
    return table.filter(np.array(list(map(where, table.to_pylist())), bool)) if where else table


def widened(share: float, found: int, wanted: int) -> float:
    """The share of the draws that should give a little over `wanted` rows, where `share` gave `found`."""
    return min(1.2 * share * wanted / max(found, 1), 1.0)


@step.coordinator()
def thin(
    data: Shards,
    most: int,
    column: str,
    where: Callable[[Row], bool] | None = None,
    salt: Sequence[Any] = ("sample",),
) -> Shards:
    """Fewer rows, which still have the `most` that `holdout.sample` would take of those that pass `where`."""
    share = widened(1, data.count, most)
    if data.count <= FEW_ROWS or (share == 1 and not where):
        return data
    while (rows := kept(data, drawn, column, salt, share, where)).count < most and share < 1:
        share = widened(share, rows.count, most)
    return rows
