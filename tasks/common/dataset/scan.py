"""Count, filter and sample the rows of a large dataset in parallel on the workers."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from silversmith.infra.engine import Row, Shards, count_input, run_jobs, step, write_shards
from silversmith.infra.engine.hashing import draw

Result = TypeVar("Result")

# Up to this many rows, reading them in the flow's process is as fast as sending jobs to the workers.
FEW_ROWS = 50_000
_JOB_ROWS, _JOB_SHARDS, _SHARD_ROWS = 20_000, 50, 2000


def _jobs(data: Shards) -> list[tuple[Shards]]:
    return [(group,) for group in data.grouped(_JOB_ROWS, _JOB_SHARDS)]


def scan(function: Callable[..., Result], data: Shards, *arguments: Any) -> list[Result]:
    """Call `function(part, *arguments)` on each part of the data, and return the results in order.

    A small dataset is one part, and is handled in this process. Call `scan` from a coordinator step.
    """
    if data.count <= FEW_ROWS:
        return [function(data, *arguments)]
    return run_jobs(function, _jobs(data), *arguments)


def _count_kinds(data: Shards, columns: Sequence[str], kind_of: Callable[[Row], str]) -> dict[str, int]:
    return dict(Counter(map(kind_of, data.rows(columns))))


@step.coordinator()
def tally(data: Shards, columns: Sequence[str], kind_of: Callable[[Row], str]) -> Counter[str]:
    """Count the rows by `kind_of(row)`, which sees only the `columns` and should have few distinct values."""
    count_input(data.count)
    return sum(map(Counter, scan(_count_kinds, data, columns, kind_of)), Counter())


def concatenate_small_tables(tables: Iterator[pa.Table], rows: int) -> Iterator[pa.Table]:
    """Concatenate consecutive tables until each, except perhaps the last, has at least `rows` rows."""
    pending: list[pa.Table] = []
    for table in tables:
        if sum(map(len, pending := [*pending, table])) >= rows:
            yield pa.concat_tables(pending)
            pending = []
    if pending:
        yield pa.concat_tables(pending)


def _filter_job(data: Shards, keep: Callable[..., pa.Table], *arguments: Any) -> Shards:
    tables = (keep(shard.table(), *arguments) for shard in data.parts)
    return Shards.concat(map(write_shards, concatenate_small_tables(tables, _SHARD_ROWS)))


def filter_shards(data: Shards, keep: Callable[..., pa.Table], *arguments: Any) -> Shards:
    """Return the shards filtered by `keep(table, *arguments)`. Only a coordinator step may call this."""
    count_input(data.count)
    return Shards.concat(run_jobs(_filter_job, _jobs(data), keep, *arguments))


def sample_mask(table: pa.Table, column: str, salt: Sequence[Any], share: float) -> np.ndarray:
    """Return a mask of the rows whose hash of `salt` and `column`, in [0, 1), is at most `share`."""
    return np.array([draw(*salt, value) <= share for value in table[column].to_pylist()], bool)


def sample_table(
    table: pa.Table, column: str, salt: Sequence[Any], share: float, where: Any = None
) -> pa.Table:
    """Return the rows that `sample_mask` selects and that pass the optional predicate `where`."""
    table = table.filter(sample_mask(table, column, salt, share))
    return table.filter(np.array(list(map(where, table.to_pylist())), bool)) if where else table


def next_sampling_rate(share: float, found: int, wanted: int) -> float:
    """Return the sampling rate that should give 1.2 times `wanted` rows, if the rate `share` gave `found`."""
    return min(1.2 * share * wanted / max(found, 1), 1.0)


@step.coordinator()
def thin(
    data: Shards,
    most: int,
    column: str,
    where: Callable[[Row], bool] | None = None,
    salt: Sequence[Any] = ("sample",),
) -> Shards:
    """Shrink a large dataset on the workers, so that `holdout.sample` has only a few rows to read.

    The result contains the `most` rows that `holdout.sample` would choose by `column` from the rows that pass
    `where`. It may contain other rows too, since a small dataset is returned unchanged.
    """
    share = next_sampling_rate(1, data.count, most)
    if data.count <= FEW_ROWS or (share == 1 and not where):
        return data
    while (rows := filter_shards(data, sample_table, column, salt, share, where)).count < most and share < 1:
        share = next_sampling_rate(share, rows.count, most)
    return rows
