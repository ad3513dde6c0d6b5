"""Steps that do no work. They have a module of their own, because workers import a step by its name."""

import pyarrow as pa

from silversmith.infra.engine import step


@step.per_shard(pa.schema({"n": pa.int64()}))
def copy_rows(rows):
    return rows


@step.map_reduce(pa.schema({"key": pa.string(), "text": pa.string()}), "key")
def first_of_key(key, rows):
    return rows[:1]
