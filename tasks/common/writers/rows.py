"""Write rows in the format that the file's name asks for: CSV, TSV, Parquet, or else JSON Lines."""

import csv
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
from fsspec.utils import infer_compression

from silversmith.infra import storage
from silversmith.infra.engine import Row
from silversmith.tasks.common.readers.compression import compressing

Write = Callable[[Row], Any]

_GROUP_ROWS = 1000
# Text that a spreadsheet would run as a formula. A negative number is not one.
_FORMULA = re.compile(r"(?!-\d+(?:\.\d+)?\Z)\s*[=+@-]")


def format_of(url: str) -> str:
    """Return "csv", "tsv", "parquet" or "jsonl" by a file's extension, or "" for any other extension."""
    named = re.search(r"\.(csv|tsv|parquet|pq|jsonl|ndjson)(?:\.(?:gz|zst|bz2|xz))?$", url.lower())
    return {"pq": "parquet", "ndjson": "jsonl"}.get(named[1], named[1]) if named else ""


def _as_text(value: Any) -> str | None:
    return value if value is None or isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def as_cell(value: Any) -> Any:
    """Convert a value to a CSV cell. A list or a dict becomes JSON.

    Text that a spreadsheet would run as a formula, such as `=1+1`, gets a leading apostrophe to prevent that.
    """
    if isinstance(value, list | tuple | dict):
        return _as_text(value)
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def _flatten(row: Row, list_columns: Sequence[str]) -> Row:
    """Make a row's lists of phrases readable in CSV.

    For example, the column `keyphrases` becomes "sea wall; flood", and a new column `keyphrases_json` keeps
    the full list.
    """
    texts = {name: "; ".join(item["text"] for item in row[name]) for name in list_columns}
    return row | texts | {f"{name}_json": row[name] for name in list_columns}


@contextmanager
def _csv_writer(stream: IO[bytes], delimiter: str, list_columns: Sequence[str]) -> Iterator[Write]:
    """Give the `with` block a function that writes one row as CSV.

    The first row's keys become the header. The file starts with a byte order mark, so that Excel reads it as
    UTF-8.
    """
    text, columns = io.TextIOWrapper(stream, "utf-8-sig", newline=""), list[str]()
    writer = csv.writer(text, delimiter=delimiter)

    def write(row: Row) -> None:
        flat = _flatten(row, list_columns)
        if not columns:
            columns.extend(flat)
            writer.writerow(map(as_cell, columns))
        writer.writerow(as_cell(flat.get(name)) for name in columns)

    try:
        yield write
    finally:
        text.detach()


def _common_type(type_so_far: pa.DataType, values: list[Any]) -> pa.DataType:
    """Widen a column's Arrow type, `type_so_far`, so that it also fits the next batch of `values`.

    If the values are dicts, or no type fits them all, return the string type. Such values are then written as
    JSON.
    """
    try:
        schemas = [pa.schema({"column": data_type}) for data_type in (type_so_far, pa.array(values).type)]
        unified = pa.unify_schemas(schemas, promote_options="permissive").field(0).type
    except (pa.ArrowException, OverflowError):
        return pa.string()
    return pa.string() if pa.types.is_struct(unified) or "struct<>" in str(unified) else unified


def _row_groups(spool: IO[bytes]) -> Iterator[list[Row]]:
    spool.seek(0)
    while rows := list(map(json.loads, islice(spool, _GROUP_ROWS))):
        yield rows


def _column(rows: list[Row], field: pa.Field) -> list[Any]:
    values = [row.get(field.name) for row in rows]
    return list(map(_as_text, values)) if field.type == pa.string() else values


@contextmanager
def _parquet_writer(stream: IO[bytes]) -> Iterator[Write]:
    """Give the `with` block a function that writes one row as Parquet.

    The rows wait in a temporary file, because a column's type is known only after its last value.
    """
    with tempfile.TemporaryFile() as spool:
        yield lambda row: spool.write(storage.json_line(row))
        types: dict[str, pa.DataType] = {}
        for rows in _row_groups(spool):
            for name in dict.fromkeys(name for row in rows for name in row):
                types[name] = _common_type(types.get(name, pa.null()), [row.get(name) for row in rows])
        with pq.ParquetWriter(stream, schema := pa.schema(types)) as writer:
            for rows in _row_groups(spool):
                writer.write_table(pa.table([_column(rows, field) for field in schema], schema=schema))


def _json_lines_writer(stream: IO[bytes]) -> AbstractContextManager[Write]:
    return nullcontext(lambda row: stream.write(storage.json_line(row)))


@contextmanager
def writing_file(url: str) -> Iterator[Any]:
    """Open a file for writing bytes atomically, compressed if the name ends in .gz, .zst, .bz2 or .xz."""
    codec = infer_compression(url) if url.lower().endswith((".gz", ".zst", ".bz2", ".xz")) else None
    with storage.writing(url) as stream, compressing(stream, codec) as compressed:
        yield compressed


@contextmanager
def writing_rows(url: str, list_columns: Sequence[str] = ()) -> Iterator[Write]:
    """Give the `with` block a function that writes one row to a file. The file's extension sets the format.

    `list_columns` names the columns that hold lists such as `[{"text": "sea wall"}, {"text": "flood"}]`. CSV
    and TSV show that as "sea wall; flood", and keep the whole list as JSON in an extra column.
    """
    writers: dict[str, Callable[[IO[bytes]], AbstractContextManager[Write]]] = {
        "csv": partial(_csv_writer, delimiter=",", list_columns=list_columns),
        "tsv": partial(_csv_writer, delimiter="\t", list_columns=list_columns),
        "parquet": _parquet_writer,
    }
    with writing_file(url) as stream, writers.get(format_of(url), _json_lines_writer)(stream) as write:
        yield write


def write_rows(url: str, rows: Iterable[Row]) -> None:
    """Write all the rows to a file, in the format of the file's extension."""
    with writing_rows(url) as write:
        for row in rows:
            write(row)
