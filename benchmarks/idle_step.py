"""A step that does no work. It has a module of its own, because workers import a step by its name."""

import pyarrow as pa

from silversmith.infra.engine import step


@step.per_shard(pa.schema({"n": pa.int64()}))
def copy_rows(rows):
    return rows
