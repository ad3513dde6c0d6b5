"""Global stages that keep some rows, such as deduplication and balancing.

The choice is made on a few narrow columns of all shards, with dask.dataframe. Each shard is then
filtered by itself, so one whose rows all keep their fate is reused.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from distributed import KilledWorker

from silversmith.errors import SilversmithError
from silversmith.infra import storage
from silversmith.tasks.jobs import Desk, Job, Progress
from silversmith.tasks.seeds import fingerprint
from silversmith.tasks.shards import Output, Shard
from silversmith.tasks.stages import Runner, Stage, filled


@dataclass(frozen=True)
class Selection(Stage):
    """`keep(frame)` marks the rows to keep. It sees, in input order, all rows that agree on `columns[0]`."""

    columns: tuple[str, ...]
    keep: Callable[[pd.DataFrame], pd.Series]
    reason: str


def first_of_each(frame: pd.DataFrame) -> pd.Series:
    return ~frame.duplicated(frame.columns[0])


def _narrow(numbered: tuple[int, Shard], wanted: tuple[str, ...]) -> pd.DataFrame:
    number, shard = numbered
    return shard.table(wanted).to_pandas().assign(_shard=number, _row=np.arange(shard.rows))


def _unwanted(frame: pd.DataFrame, selection: Selection) -> pd.DataFrame:
    frame = frame.sort_values(["_shard", "_row"], ignore_index=True)
    return frame.loc[~selection.keep(frame), ["_shard", "_row"]]


def _plan(runner: Runner, selection: Selection, data: Output) -> list[list[int]]:
    """The rows to drop from each shard."""
    url = f"{runner.folder(selection)}/plan-{fingerprint(selection, data.digests)}.json"
    if storage.exists(url):
        return json.loads(storage.read_bytes(url))
    import dask.dataframe as dd

    client, numbered = runner.client(), list(enumerate(data.shards))
    meta = _narrow(numbered[0], selection.columns).head(0)
    frame = dd.from_map(_narrow, numbered, wanted=selection.columns, meta=meta)
    grouped = frame.shuffle(selection.columns[0], npartitions=1 + data.rows_out // 1_000_000)
    unwanted = grouped.map_partitions(_unwanted, selection, meta=meta[["_shard", "_row"]])
    try:
        unwanted = unwanted.compute(scheduler=client)
    except KilledWorker as error:
        raise SilversmithError(
            f"The {selection.name} stage killed its worker every time. Try fewer --workers."
        ) from error
    by_shard = unwanted.groupby("_shard")["_row"].agg(list)
    plan = [sorted(map(int, by_shard.get(number, []))) for number, _ in numbered]
    storage.write_bytes(url, json.dumps(plan).encode())
    return plan


def _drop(desk: Desk, shard: Shard, rows: list[int], reason: str) -> None:
    desk.rows_in = shard.rows
    desk.dropped.update([reason] * len(rows))
    desk.write(shard.table().take(np.delete(np.arange(shard.rows), rows)))


def select(runner: Runner, selection: Selection, data: Output) -> Output:
    def work(progress: Progress) -> Output:
        plan = zip(data.shards, _plan(runner, selection, data), strict=True)
        jobs = [Job((shard.digest, rows), _drop, (shard, rows, selection.reason)) for shard, rows in plan]
        return filled(runner.complete(selection, jobs, progress))

    return runner.stage(selection.name, work)


def limit(runner: Runner, data: Output, most: int | None, reason: str) -> Output:
    """At most `most` rows, spread evenly over the input, which may be sorted by topic or by date."""
    if most is None or data.rows_out <= most:
        return data
    jobs, first = [], 0
    for shard in data.shards:
        numbers = first + np.arange(shard.rows)
        unwanted = np.flatnonzero(numbers * most % data.rows_out >= most).tolist()
        jobs.append(Job((shard.digest, unwanted), _drop, (shard, unwanted, reason)))
        first += shard.rows

    return runner.run(Stage("limit", 1), jobs)
