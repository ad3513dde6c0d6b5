"""The first stage of every flow: cut the user's files into shards."""

import io
from collections.abc import Iterator, Sequence
from dataclasses import asdict

import pyarrow as pa

from silversmith.errors import SilversmithError
from silversmith.infra import storage
from silversmith.infra.urls import redact
from silversmith.tasks.jobs import Desk, Job, Progress
from silversmith.tasks.reading.files import File, content_key, find_files
from silversmith.tasks.reading.records import SUFFIXES, Reject, Request, describe_rejects, read_records
from silversmith.tasks.seeds import draw, fingerprint
from silversmith.tasks.shards import Output, Row
from silversmith.tasks.stages import Runner, Stage, filled

READ = Stage("read", 1)
SHARD_CHARACTERS = 2**22

_SMALL_FILE_BYTES, _SMALL_FILES_A_JOB = 2**16, 100
_UNREADABLE = "unreadable record"


def _groups(files: Sequence[File]) -> Iterator[list[File]]:
    """Small documents share a job. Their names decide where it ends, so an added file upsets only one."""
    group: list[File] = []
    for file in files:
        if file.size > _SMALL_FILE_BYTES or file.suffix not in (".txt", ".text", ".md", ".story"):
            yield from filter(None, [group, [file]])
            group = []
            continue
        group.append(file)
        if draw(file.name) < 1 / _SMALL_FILES_A_JOB:
            yield group
            group = []
    if group:
        yield group


def _ingest(desk: Desk, files: list[File], request: Request) -> list[str]:
    """Write shards of strings, and a rejects file if need be. Returns the first few rejects."""
    schema = pa.schema([(field.name, pa.string()) for field in request.fields])
    rows: list[Row] = []
    first: list[str] = []
    characters = 0
    rejects = io.BytesIO()
    for record in (record for file in files for record in read_records(file, request)):
        desk.rows_in += 1
        if isinstance(record, Reject):
            desk.dropped[_UNREADABLE] += 1
            rejects.write(storage.json_line(asdict(record)))
            first = [*first, str(record)][:3]
            continue
        rows.append({name: None if value is None else str(value) for name, value in record.items()})
        characters += sum(len(value or "") for value in rows[-1].values())
        if len(rows) == request.shard_rows or characters > SHARD_CHARACTERS:
            desk.write(pa.Table.from_pylist(rows, schema))
            rows, characters = [], 0
    desk.write(pa.Table.from_pylist(rows, schema))
    if first:
        with desk.scratch() as folder:
            (folder / f"rejects-{desk.key}.jsonl").write_bytes(rejects.getvalue())
    return first


def read(
    runner: Runner, inputs: Sequence[str], request: Request, max_rejects: float, name: str = READ.name
) -> Output:
    """Fails if more than a share `max_rejects` of the records is unreadable."""

    def work(progress: Progress) -> Output:
        jobs = [
            Job(
                ([(file.shown, file.name, content_key(file)) for file in group], request),
                _ingest,
                (group, request),
            )
            for group in _groups(find_files(inputs, SUFFIXES))
        ]
        output = runner.complete(READ, jobs, progress)
        if rejected := output.dropped[_UNREADABLE]:
            output.rejects = f"{runner.root}/rejects/{fingerprint(output.keys)}.jsonl"
            storage.write_bytes(output.rejects, b"".join(map(storage.read_bytes, output.files.values())))
            if rejected > max_rejects * output.rows_in:
                first = [reject for rejects in output.values for reject in rejects]
                raise SilversmithError(
                    f"{describe_rejects(first, rejected, output.rows_in)}\n"
                    f"All are listed in {redact(output.rejects)}. Mend or remove them"
                    + (f", or raise --max-rejects from {max_rejects:g}." if max_rejects else ".")
                )
        return filled(output)

    return runner.stage(name, work)
