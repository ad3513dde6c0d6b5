"""Count, filter and sample the rows of a large dataset in parallel on the workers."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from silversmith.infra.engine import Row, Shards, count_input, run_jobs, step, write_shards
from silversmith.infra.engine.hashing import draw

Result = TypeVar("Result")

# A dataset with at most this many rows is read in the main process, because sending jobs to the Dask workers
# would be no faster.
FEW_ROWS = 50_000
_JOB_ROWS, _JOB_SHARDS, _SHARD_ROWS = 20_000, 50, 2000


def _jobs(data: Shards) -> list[tuple[Shards]]:
    return [(group,) for group in data.grouped(_JOB_ROWS, _JOB_SHARDS)]


def scan(function: Callable[..., Result], data: Shards, *arguments: Any) -> list[Result]:
    """Call `function(part, *arguments)` on each part of a dataset, and return the results in order.

    A large dataset is divided among the Dask workers. A small one is handled whole in this process. The
    caller must be a `@step.coordinator()` step, because only those can start jobs on the workers.
    """
    if data.count <= FEW_ROWS:
        return [function(data, *arguments)]
    return run_jobs(function, _jobs(data), *arguments)


def _count_kinds(data: Shards, columns: Sequence[str], kind_of: Callable[[Row], str]) -> dict[str, int]:
    return dict(Counter(map(kind_of, data.rows(columns))))


@step.coordinator()
def tally(data: Shards, columns: Sequence[str], kind_of: Callable[[Row], str]) -> Counter[str]:
    """Count the rows in each category, where `kind_of(row)` returns a row's category.

    Only the given `columns` are read. There should be few distinct categories.
    """
    count_input(data.count)
    return sum(map(Counter, scan(_count_kinds, data, columns, kind_of)), Counter())


def concatenate_small_tables(tables: Iterator[pa.Table], rows: int) -> Iterator[pa.Table]:
    """Merge consecutive Arrow tables into larger ones, each with at least the given number of rows.

    The last table may be smaller.
    """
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
    """Filter a dataset on the Dask workers. `keep(table, *arguments)` returns a table's rows to keep.

    The caller must be a `@step.coordinator()` step, because only those can start jobs on the workers.
    """
    count_input(data.count)
    return Shards.concat(run_jobs(_filter_job, _jobs(data), keep, *arguments))


def sample_mask(table: pa.Table, column: str, salt: Sequence[Any], share: float) -> np.ndarray:
    """Return a mask that selects a repeatable pseudo-random fraction `share` of a table's rows.

    A row's value in `column` is hashed together with `salt` to a number in [0, 1). The row is selected if
    that number is at most `share`.
    """
    return np.array([draw(*salt, value) <= share for value in table[column].to_pylist()], bool)


def sample_table(
    table: pa.Table, column: str, salt: Sequence[Any], share: float, where: Any = None
) -> pa.Table:
    """Return a repeatable pseudo-random sample of an Arrow table's rows. `share` is the fraction to take.

    Rows are chosen by a hash of their value in `column`. If the function `where` is given, a chosen row is
    kept only if `where(row)` is true.
    """
    table = table.filter(sample_mask(table, column, salt, share))
    return table.filter(np.array(list(map(where, table.to_pylist())), bool)) if where else table


def next_sampling_rate(share: float, found: int, wanted: int) -> float:
    """Return the fraction of a dataset to sample next, so that the sample has enough rows.

    The last attempt sampled the fraction `share`, and `found` is how many rows it gave. That fraction is
    scaled to give 20% more rows than `wanted`.
    """
    return min(1.2 * share * wanted / max(found, 1), 1.0)


@step.coordinator()
def thin(
    data: Shards,
    most: int,
    column: str,
    where: Callable[[Row], bool] | None = None,
    salt: Sequence[Any] = ("sample",),
) -> Shards:
    """Shrink a large dataset on the Dask workers, so that `holdout.sample` has fewer rows to go through.

    That function takes the rows whose values in `column` have the lowest hashes. This step keeps those rows,
    and usually some more. The argument `most` is the size of the final sample.

    Rows for which `where(row)` is false are dropped. A small dataset is returned unchanged, without that
    test.
    """
    share = next_sampling_rate(1, data.count, most)
    if data.count <= FEW_ROWS or (share == 1 and not where):
        return data
    while (rows := filter_shards(data, sample_table, column, salt, share, where)).count < most and share < 1:
        share = next_sampling_rate(share, rows.count, most)
    return rows
