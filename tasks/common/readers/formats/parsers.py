"""Parse each format into raw records. A parser yields a line number with a record or with its fault."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from silversmith.errors import SilversmithError
from silversmith.tasks.common.readers.archives import Budget
from silversmith.tasks.common.readers.fields import (
    MAX_CHARACTERS,
    Field,
    Unusable,
    has_columns,
    missing_column,
)
from silversmith.tasks.common.readers.files import (
    ENCODING_FIX,
    File,
    budget_of,
    first_undecodable_line,
    name_of_codec,
    open_seekable,
)

MAX_WHOLE_CHARACTERS = 2**29

Parsed = Iterator[tuple[int, Any]]

_BLOCK = 2**20
# JSON takes up to six characters to spell one, and UTF-8 up to four bytes.
_JSON_LIMIT, _BYTES_LIMIT = 6 * MAX_CHARACTERS, 4 * MAX_CHARACTERS


def too_long(file: File, place: str) -> SilversmithError:
    return SilversmithError(f"{file.shown}, {place}: longer than {MAX_CHARACTERS:,} characters. Split it.")


def bounded_lines(stream: IO[str], file: File, start: Sequence[str] = ()) -> Iterator[str]:
    """The lines of a stream, after those of its `start` that were read already."""
    for number, line in enumerate(chain(start, iter(lambda: stream.readline(MAX_CHARACTERS + 1), "")), 1):
        if len(line) > MAX_CHARACTERS:
            raise too_long(file, f"line {number}")
        yield line


def whole_text(stream: IO[str], file: File, start: str = "") -> str:
    """All of a file that must be parsed as one. An endless line or JSON text is refused as it is read."""
    blocks, unbroken = [start or stream.read(_BLOCK)], 0
    is_json = blocks[0].lstrip().startswith(("{", "["))
    end, limit = (r'"(?<!\\")', _JSON_LIMIT) if is_json else (r"[\r\n]", MAX_CHARACTERS)
    while block := stream.read(_BLOCK):
        # A quote may be escaped by the last character of the block before.
        unbroken = 0 if re.compile(end).search(blocks[-1][-1] + block, 1) else unbroken + len(block)
        if unbroken > limit:
            raise too_long(file, "one text" if is_json else "one line")
        if len(blocks) * _BLOCK >= MAX_WHOLE_CHARACTERS:
            raise SilversmithError(f"{file.shown} is over {MAX_WHOLE_CHARACTERS:,} characters. Split it.")
        blocks.append(block)
    return "".join(blocks)


def _json(text: str) -> Any:
    try:
        return json.loads(text.lstrip("\ufeff"), strict=False, parse_constant=lambda name: None)
    except RecursionError:
        return Unusable("nested about 1,000 levels deep or more: flatten it")
    except json.JSONDecodeError as error:
        line = f"line {error.lineno}, " if "\n" in text.rstrip() else ""
        return Unusable(f"not valid JSON ({error.msg.removesuffix(' at')} at {line}column {error.colno})")
    except ValueError as error:
        return Unusable(f"not valid JSON ({str(error).partition(':')[0]})")


def _records_in(value: dict[str, Any], fields: Sequence[Field]) -> list[Any]:
    """An object may be a table in one of pandas' layouts, or lie around a list of records, or be one."""
    inner, lists = list(value.values()), [one for one in value.values() if isinstance(one, list)]
    wrapped = [
        one for one in lists if one and isinstance(one[0], dict) and not missing_column(fields, list(one[0]))
    ]
    if len(wrapped) == 1 and "text" not in value:
        return wrapped[0]
    if has_columns(fields, list(value)):
        if len(lists) == len(inner) and len(set(map(len, lists))) == 1:
            return [dict(zip(value, cells, strict=True)) for cells in zip(*lists, strict=True)]
        if all(isinstance(one, dict) and one.keys() == inner[0].keys() for one in inner):
            return [{name: cells[index] for name, cells in value.items()} for index in inner[0]]
    if "text" in value:
        return [value]
    if inner and all(isinstance(one, dict) and has_columns(fields, list(one)) for one in inner):
        return inner
    if {"columns", "data"} <= value.keys() and len(lists) == len(inner):
        names = list(map(str, value["columns"]))
        return [
            dict(zip(names, row, strict=False)) if isinstance(row, list) else row for row in value["data"]
        ]
    return [value]


def parse_json(stream: IO[str], file: File, fields: Sequence[Field]) -> Parsed:
    """JSON Lines or one JSON value, whichever the content is. Records in a list are numbered from 1."""
    start, filled = [], list[str]()
    while len(filled) < 2 and (line := stream.readline(MAX_CHARACTERS + 1)):
        start.append(line if line.strip() else "\n")
        filled += [line.strip()] if line.strip() else []
        if len(start) > MAX_CHARACTERS:
            raise too_long(file, "the blank lines at its start")
    if not filled:
        return
    if file.suffix == ".json":
        by_line = len(filled) == 2 and isinstance(_json(filled[0]), dict)
    else:
        by_line = filled[0] != "{" and not filled[0].startswith("[")
    if by_line:
        lines = enumerate(bounded_lines(stream, file, start), 1)
        yield from ((number, _json(line)) for number, line in lines if line.strip())
        return
    if isinstance(value := _json(whole_text(stream, file, "".join(start))), Unusable):
        raise SilversmithError(f"{file.shown} is {value}. Mend it there, or save one record on each line.")
    value = _records_in(value, fields) if isinstance(value, dict) else value
    yield from enumerate(value if isinstance(value, list) else [value], 1)


def _parquet_rows(parquet: Any, columns: list[str] | None, budget: Budget) -> Iterator[dict[str, Any]]:
    """Parquet stores a repeated value once, so each row of a batch may be as large as its whole row group."""
    groups = map(parquet.metadata.row_group, range(parquet.num_row_groups))
    largest = max((group.total_byte_size for group in groups), default=0)
    if largest > budget.limit:
        budget.spend(largest)
    batch_size = min(256, budget.limit // max(largest, 1))
    for batch in parquet.iter_batches(batch_size, columns=columns, use_threads=False):
        budget.spend(batch.nbytes)
        yield from batch.to_pylist()


def parse_parquet(file: File, fields: Sequence[Field], whole: bool = False) -> Parsed:
    """Only the fields' columns, unless `whole`."""
    with open_seekable(file) as stream:
        try:
            parquet = pq.ParquetFile(stream)
            names = parquet.schema_arrow.names
            if problem := missing_column(fields, names):
                raise SilversmithError(f"{file.shown}: {problem}.")
            for number in range(parquet.num_row_groups):
                if (
                    (group := parquet.metadata.row_group(number)).total_byte_size
                    > _BYTES_LIMIT * group.num_rows
                    > 0
                ):
                    raise too_long(file, f"row group {number + 1}")
            wanted = list(dict.fromkeys(column for field in fields for column in field.matches(names)))
            rows = _parquet_rows(parquet, None if whole else wanted, budget_of(file))
            yield from enumerate(rows, 1)
        except pa.ArrowException as error:
            raise SilversmithError(
                f"{file.shown} is not a whole Parquet file: {error} Export it again."
            ) from error


def plain_document(stream: Any, file: File, fields: Sequence[Field]) -> str | dict[str, str] | Unusable:
    """A file that is one document. If it cannot be decoded, it is a bad record like any other.

    The highlights after a CNN/DailyMail story are not part of it. They go to a field that wants them.
    """
    try:
        text = stream.read(MAX_CHARACTERS + 1)
    except UnicodeDecodeError:
        line = first_undecodable_line(file, stream.encoding)
        return Unusable(f"not {name_of_codec(stream.encoding)} at line {line}: save it {ENCODING_FIX}")
    if file.suffix != ".story":
        return text
    story, *highlights = re.split(r"(?m)^@highlight\s*$", text)
    columns = {"text": story, "highlights": "\n".join(map(str.strip, highlights))}
    is_wanted = any(field.matches(["highlights"]) for field in fields) and not missing_column(
        fields, list(columns)
    )
    return columns if is_wanted else story
