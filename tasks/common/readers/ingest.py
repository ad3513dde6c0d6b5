"""The first step of a pipeline: read the user's files on the Dask workers into Parquet shards."""

from collections.abc import Sequence
from dataclasses import asdict

import pyarrow as pa

from silversmith.errors import SilversmithError
from silversmith.infra import storage
from silversmith.infra.engine import Row, Shards, count_input, drop, run_jobs, step, write_shards
from silversmith.infra.engine.hashing import digest_of
from silversmith.infra.engine.jobs import COUNTS
from silversmith.infra.engine.steps import not_empty
from silversmith.infra.urls import redact
from silversmith.tasks.common.readers.checksums import check_unchanged, group_into_jobs
from silversmith.tasks.common.readers.discovery import find_files
from silversmith.tasks.common.readers.opening import File
from silversmith.tasks.common.readers.records import Reject, describe_rejects, read_records
from silversmith.tasks.common.readers.request import Request

SHARD_CHARACTERS = 2**22


def _ingest(files: list[File], checksums: list[str], request: Request) -> tuple[Shards, list[Reject]]:
    """Read a batch of input files on a worker, and return the valid and the invalid records.

    The valid records are written as Parquet shards whose columns are all strings.
    """
    schema = pa.schema([(field.name, pa.string()) for field in request.fields])
    parts, rejects, rows, characters = [], [], list[Row](), 0
    for record in (record for file in files for record in read_records(file, request)):
        count_input(1)
        if isinstance(record, Reject):
            rejects.append(record)
            continue
        rows.append({name: None if value is None else str(value) for name, value in record.items()})
        characters += sum(len(value or "") for value in rows[-1].values())
        if len(rows) == request.shard_rows or characters > SHARD_CHARACTERS:
            parts.append(write_shards(pa.Table.from_pylist(rows, schema)))
            rows, characters = [], 0
    check_unchanged(files, checksums)
    drop("unreadable record", len(rejects))
    return Shards.concat([*parts, write_shards(pa.Table.from_pylist(rows, schema))]), rejects


@step.coordinator()
def read(inputs: Sequence[str], request: Request, max_rejects: float) -> Shards:
    """Read the input files into Parquet shards, with a string column for each value that `request` asks for.

    Invalid records are skipped, and listed with their causes in a file `rejects-<hash>.jsonl`. The step fails
    if the fraction of invalid records exceeds `max_rejects`.
    """
    jobs = group_into_jobs(find_files(inputs, request.suffixes), request.shard_rows)
    results, stage = run_jobs(_ingest, jobs, request), COUNTS.get()
    if rejects := [reject for _, found in results for reject in found]:
        listing = b"".join(storage.json_line(asdict(reject)) for reject in rejects)
        stage.rejects = f"{stage.prefix}/rejects-{digest_of(listing)}.jsonl"
        storage.write_bytes(stage.rejects, listing)
        if len(rejects) > max_rejects * stage.rows_in:
            raise SilversmithError(
                f"{describe_rejects(rejects, len(rejects), stage.rows_in)}\n"
                f"All are listed in {redact(stage.rejects)}. Mend or remove them"
                + (f", or raise --max-rejects from {max_rejects:g}." if max_rejects else ".")
            )
    return not_empty(Shards.concat(shards for shards, _ in results))
