"""The engine that runs a flow's steps on a Dask cluster and caches their results.

A step is a function that is decorated with `@step`. This module exports what is needed to write one.
Importing it starts neither Prefect nor Dask.
"""

from silversmith.infra.engine.jobs import (
    Device,
    count_input,
    drop,
    keep_folder,
    new_folder,
    report_progress,
    write_shards,
)
from silversmith.infra.engine.shards import SPAN, Folder, Row, Shard, Shards
from silversmith.infra.engine.steps import run_jobs, step

__all__ = [
    "SPAN",
    "Device",
    "Folder",
    "Row",
    "Shard",
    "Shards",
    "count_input",
    "drop",
    "keep_folder",
    "new_folder",
    "report_progress",
    "run_jobs",
    "step",
    "write_shards",
]
