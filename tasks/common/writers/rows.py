"""Write rows in the format that the file's name asks for: CSV, TSV, Parquet, or else JSON Lines."""

import csv
import gzip
import io
import json
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from itertools import islice
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from silversmith.infra import storage
from silversmith.infra.engine import Row

Write = Callable[[Row], Any]

_GROUP_ROWS = 1000
_FORMULA = re.compile(r"(?!-\d+(?:\.\d+)?\Z)\s*[=+@-]")


def format_of(url: str) -> str:
    """`csv`, `tsv`, `parquet` or `jsonl`; or nothing, if the name does not say."""
    named = re.search(r"\.(csv|tsv|parquet|pq|jsonl|ndjson)(?:\.gz)?$", url.lower())
    return {"pq": "parquet", "ndjson": "jsonl"}.get(named[1], named[1]) if named else ""


def _as_text(value: Any) -> str | None:
    return value if value is None or isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def as_cell(value: Any) -> Any:
    """Text that a spreadsheet would run as a formula gets an apostrophe."""
    if isinstance(value, list | tuple | dict):
        return _as_text(value)
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def _flat(row: Row, listed: Sequence[str]) -> Row:
    texts = {name: "; ".join(one["text"] for one in row[name]) for name in listed}
    return row | texts | {f"{name}_json": row[name] for name in listed}


@contextmanager
def _spreadsheet(stream: IO[bytes], delimiter: str, listed: Sequence[str]) -> Iterator[Write]:
    """The first row names the columns. Excel needs the byte order mark to know UTF-8."""
    text, columns = io.TextIOWrapper(stream, "utf-8-sig", newline=""), list[str]()
    writer = csv.writer(text, delimiter=delimiter)

    def write(row: Row) -> None:
        flat = _flat(row, listed)
        if not columns:
            columns.extend(flat)
            writer.writerow(map(as_cell, columns))
        writer.writerow(as_cell(flat.get(name)) for name in columns)

    try:
        yield write
    finally:
        text.detach()


def _widened(kind: pa.DataType, values: list[Any]) -> pa.DataType:
    """A type for the values so far and these. Objects, and a mix of types, are stored as text."""
    try:
        schemas = [pa.schema({"column": one}) for one in (kind, pa.array(values).type)]
        both = pa.unify_schemas(schemas, promote_options="permissive").field(0).type
    except (pa.ArrowException, OverflowError):
        return pa.string()
    return pa.string() if pa.types.is_struct(both) or "struct<>" in str(both) else both


def _groups(spool: IO[bytes]) -> Iterator[list[Row]]:
    spool.seek(0)
    while rows := list(map(json.loads, islice(spool, _GROUP_ROWS))):
        yield rows


def _column(rows: list[Row], field: pa.Field) -> list[Any]:
    values = [row.get(field.name) for row in rows]
    return list(map(_as_text, values)) if field.type == pa.string() else values


@contextmanager
def _parquet(stream: IO[bytes]) -> Iterator[Write]:
    """A column's type is known only after its last value, so the rows wait in a temporary file."""
    with tempfile.TemporaryFile() as spool:
        yield lambda row: spool.write(storage.json_line(row))
        kinds: dict[str, pa.DataType] = {}
        for rows in _groups(spool):
            for name in dict.fromkeys(name for row in rows for name in row):
                kinds[name] = _widened(kinds.get(name, pa.null()), [row.get(name) for row in rows])
        with pq.ParquetWriter(stream, schema := pa.schema(kinds)) as writer:
            for rows in _groups(spool):
                writer.write_table(pa.table([_column(rows, field) for field in schema], schema=schema))


def _json_lines(stream: IO[bytes]) -> AbstractContextManager[Write]:
    return nullcontext(lambda row: stream.write(storage.json_line(row)))


@contextmanager
def writing_file(url: str) -> Iterator[Any]:
    """A stream of bytes, which are compressed if the name ends in .gz. The file is whole or absent."""
    with storage.writing(url) as stream:
        is_packed = url.lower().endswith(".gz")
        with gzip.GzipFile("", "wb", fileobj=stream, mtime=0) if is_packed else nullcontext(stream) as inner:
            yield inner


@contextmanager
def writing_rows(url: str, listed: Sequence[str] = ()) -> Iterator[Write]:
    """A spreadsheet shows a `listed` column as its items' texts, and has their JSON in a further one."""
    writers: dict[str, Callable[[IO[bytes]], AbstractContextManager[Write]]] = {
        "csv": partial(_spreadsheet, delimiter=",", listed=listed),
        "tsv": partial(_spreadsheet, delimiter="\t", listed=listed),
        "parquet": _parquet,
    }
    with writing_file(url) as stream, writers.get(format_of(url), _json_lines)(stream) as write:
        yield write


def write_rows(url: str, rows: Iterable[Row]) -> None:
    with writing_rows(url) as write:
        for row in rows:
            write(row)
