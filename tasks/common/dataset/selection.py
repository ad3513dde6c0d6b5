"""Steps that deduplicate, balance or cap a dataset, by comparing rows across all its Parquet shards.

First the workers exchange just a few columns, to decide which rows to drop. Then each shard is filtered in a
separate job. A later run that drops the same rows from a shard can therefore reuse that job's cached result.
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
    """Return a mask that is true for the first row with each value of the `key` column.

    Pass this function to `select` to remove duplicates.
    """
    return ~frame.duplicated("key")


def _pack(rows: np.ndarray) -> str:
    """Compress a sorted array of row numbers into a string, at about one byte for each number.

    The size matters because the workers send all these numbers through the main process.
    """
    return base64.b64encode(zlib.compress(np.diff(rows, prepend=0).astype("<i8").tobytes())).decode()


def _unpack(packed: str) -> np.ndarray:
    return np.frombuffer(zlib.decompress(base64.b64decode(packed)), "<i8").cumsum()


def _key_columns(shard: Shard, side: int, first_row: int, columns: tuple[str, ...]) -> pa.Table:
    """Read the columns of a shard that are needed to decide which rows to keep.

    The first of the `columns` is renamed `key`. An added column `row` numbers the rows across the dataset.
    """
    table = shard.table(columns).rename_columns({columns[0]: "key"})
    return table.append_column("row", [first_row + np.arange(shard.count)])


def _rows_to_drop(frame: Any, keep: Callable[..., Any], *arguments: Any) -> str:
    """Return the indices of the rows that the filter `keep` rejects, compressed into a string by `_pack`.

    `keep(frame, *arguments)` returns a boolean mask that is true for the rows to keep.
    """
    frame = frame.sort_values("row", ignore_index=True)
    return _pack(frame.loc[~keep(frame, *arguments), "row"].to_numpy(int))


def _drop_rows(shard: Shard, unwanted: str, reason: str) -> Shards:
    """Write a copy of a shard without some rows. `unwanted` holds their numbers, compressed by `_pack`.

    The run's report lists the rows as dropped, with `reason` as the cause.
    """
    count_input(shard.count)
    drop(reason, len(rows := _unpack(unwanted)))
    return write_shards(shard.table().take(np.delete(np.arange(shard.count), rows)))


@step.coordinator()
def select(
    data: Shards,
    columns: tuple[str, ...],
    keep: Callable[..., Any],
    reason: str,
    arguments: tuple[Any, ...] = (),
) -> Shards:
    """Filter a dataset by a rule that must see related rows together, such as deduplication.

    The rule is the function `keep(frame, *arguments)`, which returns a mask of the rows to keep. It is called
    on one part of the dataset at a time, as a pandas DataFrame with only the given `columns`. The first
    column is renamed "key". Rows with the same key always arrive together, in their original order.

    The run's report counts the dropped rows, and shows `reason` as the cause.
    """
    shuffle = Shuffle([data], 1 + data.count // _PARTITION_ROWS, _key_columns, columns)
    unwanted = np.zeros(data.count, bool)
    for partition in run_jobs(_rows_to_drop, shuffle, keep, *arguments):
        unwanted[_unpack(partition)] = True
    jobs = [
        (shard, _pack(np.flatnonzero(unwanted[first : first + shard.count])))
        for first, shard in data.with_first_rows()
    ]
    return not_empty(Shards.concat(run_jobs(_drop_rows, jobs, reason)))


@step.coordinator()
def limit(data: Shards, most: int | None, reason: str) -> Shards:
    """Cut a dataset down to a maximum number of rows, by keeping evenly spaced rows.

    Keeping the first rows would be biased if the input is sorted by topic or by date.
    """
    if most is None or (count := data.count) <= most:
        return data
    jobs = [
        (shard, _pack(np.flatnonzero((first + np.arange(shard.count)) * most % count >= most)))
        for first, shard in data.with_first_rows()
    ]
    return Shards.concat(run_jobs(_drop_rows, jobs, reason))
