"""Parse each format into raw records. A parser yields a line number with a record or with its fault."""

import csv
import json
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from silversmith.errors import SilversmithError
from silversmith.tasks.reading.fields import MAX_CHARACTERS, Field, Unusable, missing_column
from silversmith.tasks.reading.files import File, open_seekable

MAX_JSON_CHARACTERS = 2**29

Parsed = Iterator[tuple[int, Any]]

_HEADER_SEARCH_LINES = 30
_TOO_LONG = f"longer than {MAX_CHARACTERS:,} characters: split it"


def bounded_lines(stream: IO[str], file: File, limit: int = MAX_CHARACTERS) -> Iterator[str]:
    for number, line in enumerate(iter(lambda: stream.readline(limit + 1), ""), 1):
        if len(line) > limit:
            raise SilversmithError(
                f"{file.shown}, line {number}: longer than {limit:,} characters. Split it."
            )
        yield line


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


def parse_json(stream: IO[str], file: File, fields: Sequence[Field]) -> Parsed:
    """JSON Lines or one JSON value, whichever the content is. Records in a list are numbered from 1."""
    lines = bounded_lines(stream, file, MAX_JSON_CHARACTERS if file.suffix == ".json" else MAX_CHARACTERS)
    filled = ((number, line) for number, line in enumerate(lines, 1) if line.strip())
    head = list(islice(filled, 2))
    if not head:
        return
    opening = head[0][1].strip()
    if file.suffix == ".json":
        by_line = len(head) == 2 and isinstance(_json(opening), dict)
    else:
        by_line = opening != "{" and not opening.startswith("[")
    if by_line:
        for number, line in chain(head, filled):
            yield number, _json(line) if len(line) <= MAX_CHARACTERS else Unusable(_TOO_LONG)
        return
    rest = stream.read(MAX_JSON_CHARACTERS + 1)
    if len(rest) > MAX_JSON_CHARACTERS:
        raise SilversmithError(f"{file.shown} is over {MAX_JSON_CHARACTERS:,} characters. Save it as JSONL.")
    value = _json("".join(line for _, line in head) + rest)
    if isinstance(value, Unusable):
        raise SilversmithError(f"{file.shown} is {value}. Mend it there, or save one record on each line.")
    if isinstance(value, dict) and missing_column(fields, list(value)):
        wrapped = [
            inner
            for inner in value.values()
            if isinstance(inner, list) and inner and isinstance(inner[0], dict)
        ]
        value = wrapped[0] if len(wrapped) == 1 else value
    yield from enumerate(value if isinstance(value, list) else [value], 1)


def _cells(lines: Iterable[str], delimiter: str) -> Parsed:
    """The rows that are not blank. A stray quote spoils its own line, and not the rows after it."""
    source, again, taken, number = iter(lines), deque[str](), list[str](), 1

    def take() -> str | None:
        line = again.popleft() if again else next(source, None)
        taken.extend([] if line is None else [line])
        return line

    while True:
        row: Any
        try:
            row = next(
                csv.reader(
                    iter(take, None), delimiter=delimiter, strict=True, skipinitialspace=delimiter != "\t"
                )
            )
        except StopIteration:
            return
        except csv.Error as error:
            again.extendleft(reversed(taken[1:]))
            del taken[1:]
            # Tab-separated files are often written with no quoting at all.
            unquoted = taken[0].rstrip("\r\n").split("\t")
            row = (
                unquoted
                if delimiter == "\t"
                else Unusable(f"broken quoting ({error}): double each inner quote")
            )
        if isinstance(row, Unusable) or any(map(str.strip, row)):
            yield number, row
        number += len(taken)
        taken.clear()


def _layout(head: list[str], file: File, fields: Sequence[Field]) -> tuple[str, int, list[str]]:
    """The delimiter, and the header's line and names: the reading with most columns that we know."""
    readings = []
    for delimiter in "\t,;|" if file.suffix == ".tsv" else ",;\t|":
        rows = [(line, row) for line, row in _cells(head, delimiter) if isinstance(row, list)]
        for at, (line, row) in enumerate(rows):
            known = sum(bool(field.matches(row)) for field in fields)
            fitting = sum(len(other) == len(row) for _, other in rows[at:])
            merit = (not missing_column(fields, row), known, len(row) > 1, fitting, -line)
            readings.append((merit, delimiter, line, row))
    if not readings:
        raise SilversmithError(f"{file.shown} has no rows. Check that it is the file you meant.")
    _, delimiter, line, header = max(readings, key=lambda reading: reading[0])
    if problem := missing_column(fields, header):
        raise SilversmithError(f"{file.shown}, line {line}: {problem}.")
    return delimiter, line, header


def parse_table(stream: IO[str], file: File, fields: Sequence[Field]) -> Parsed:
    """CSV or TSV, with any title above the header skipped."""
    csv.field_size_limit(MAX_CHARACTERS)
    lines = bounded_lines(stream, file)
    head = list(islice(lines, _HEADER_SEARCH_LINES))
    delimiter, header_line, header = _layout(head, file, fields)
    for field in fields:
        if any(header.count(column) > 1 for column in field.matches(header)):
            raise SilversmithError(
                f"{file.shown}, line {header_line}: two columns hold the {field.name}. Rename one."
            )
    for line, row in _cells(chain(head, lines), delimiter):
        if line <= header_line or row == header:
            continue
        if isinstance(row, Unusable):
            yield line, row
        elif any(map(str.strip, row[len(header) :])):
            yield (
                line,
                Unusable(
                    f"{len(row)} cells under {len(header)} columns: quote cells that hold {delimiter!r}"
                ),
            )
        else:
            yield line, dict.fromkeys(header) | dict(zip(header, row, strict=False))


def parse_parquet(file: File, fields: Sequence[Field]) -> Parsed:
    with open_seekable(file) as stream:
        try:
            parquet = pq.ParquetFile(stream)
            names = parquet.schema_arrow.names
            if problem := missing_column(fields, names):
                raise SilversmithError(f"{file.shown}: {problem}.")
            wanted = list(dict.fromkeys(column for field in fields for column in field.matches(names)))
            batches = parquet.iter_batches(256, columns=wanted, use_threads=False)
            yield from enumerate(chain.from_iterable(batch.to_pylist() for batch in batches), 1)
        except pa.ArrowException as error:
            raise SilversmithError(
                f"{file.shown} is not a whole Parquet file: {error} Export it again."
            ) from error


def whole_text(stream: IO[str], file: File) -> str:
    """A plain document. The highlights after a CNN/DailyMail story are not part of it."""
    text = stream.read(MAX_CHARACTERS + 1)
    return re.split(r"(?m)^@highlight\s*$", text, maxsplit=1)[0] if file.suffix == ".story" else text
