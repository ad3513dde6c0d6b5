"""Parse each format into raw records. A parser yields a line number with a record or with its fault."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from silversmith.errors import SilversmithError
from silversmith.tasks.reading.fields import MAX_CHARACTERS, Field, Unusable, missing_column
from silversmith.tasks.reading.files import File, open_seekable

MAX_JSON_CHARACTERS = 2**29

Parsed = Iterator[tuple[int, Any]]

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
    if isinstance(value, dict) and "text" not in value:
        lists = (
            inner
            for inner in value.values()
            if isinstance(inner, list) and inner and isinstance(inner[0], dict)
        )
        wrapped = [inner for inner in lists if not missing_column(fields, list(inner[0]))]
        value = wrapped[0] if len(wrapped) == 1 else value
    yield from enumerate(value if isinstance(value, list) else [value], 1)


def parse_parquet(file: File, fields: Sequence[Field], whole: bool = False) -> Parsed:
    """Only the fields' columns, unless `whole`."""
    with open_seekable(file) as stream:
        try:
            parquet = pq.ParquetFile(stream)
            names = parquet.schema_arrow.names
            if problem := missing_column(fields, names):
                raise SilversmithError(f"{file.shown}: {problem}.")
            wanted = list(dict.fromkeys(column for field in fields for column in field.matches(names)))
            batches = parquet.iter_batches(256, columns=None if whole else wanted, use_threads=False)
            yield from enumerate(chain.from_iterable(batch.to_pylist() for batch in batches), 1)
        except pa.ArrowException as error:
            raise SilversmithError(
                f"{file.shown} is not a whole Parquet file: {error} Export it again."
            ) from error


def whole_text(stream: IO[str], file: File) -> str:
    """A plain document. The highlights after a CNN/DailyMail story are not part of it."""
    text = stream.read(MAX_CHARACTERS + 1)
    return re.split(r"(?m)^@highlight\s*$", text, maxsplit=1)[0] if file.suffix == ".story" else text
