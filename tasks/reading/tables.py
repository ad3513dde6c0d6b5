"""CSV and TSV as people and spreadsheets save them."""

import csv
import re
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from itertools import chain, islice
from typing import IO, Any

from silversmith.errors import SilversmithError
from silversmith.tasks.reading.fields import MAX_CHARACTERS, Field, Unusable, missing_column
from silversmith.tasks.reading.files import File
from silversmith.tasks.reading.formats import Parsed, bounded_lines

_HEADER_SEARCH_LINES = 30
_BROKEN_CELL_LINES = 500


def _cells(lines: Iterable[str], delimiter: str, padded: bool = False) -> Parsed:
    """The rows that are not blank. A stray quote spoils its own row, and not those after it."""
    source, again, taken, number = iter(lines), deque[str](), list[str](), 1

    def take() -> str | None:
        line = again.popleft() if again else next(source, None)
        taken.extend([] if line is None else [line])
        return line

    while True:
        row: Any
        try:
            row = next(
                csv.reader(iter(take, None), delimiter=delimiter, strict=True, skipinitialspace=padded)
            )
            if len(taken) > 1 and len(row) > 1 and all(line.count("\t") == len(row) - 1 for line in taken):
                raise csv.Error("quotes that join whole rows")
        except StopIteration:
            return
        except csv.Error as error:
            again.extendleft(reversed(taken[1:]))
            del taken[1:]
            # Tab-separated files are often written with no quoting at all.
            row = taken[0].rstrip("\r\n").split("\t")
            if delimiter != "\t":
                row = Unusable(f"broken quoting ({error}): double each inner quote")
                _take_rest_of_cell(take, taken, again)
        if isinstance(row, Unusable) or any(map(str.strip, row)):
            yield number, row
        number += len(taken)
        taken.clear()


def _take_rest_of_cell(take: Callable[[], str | None], taken: list[str], again: deque[str]) -> None:
    """The later paragraphs of a broken cell are not rows. They end at a line with a closing quote."""
    if taken[0].count('"') % 2 == 0:
        return
    while len(taken) < _BROKEN_CELL_LINES and (line := take()) is not None:
        if line.count('"') % 2:
            if re.search(r'[^,;|"]"\s*(?:[,;|][^"]*)?$', line):
                return
            break
    again.extendleft(reversed(taken[1:]))
    del taken[1:]


def _layout(head: list[str], file: File, fields: Sequence[Field]) -> tuple[str, int, list[str]]:
    """The delimiter, and the header's line and names: the reading with most columns that we know."""
    readings = []
    for delimiter in "\t,;|" if file.suffix != ".csv" else ",;\t|":
        rows = [(line, row) for line, row in _cells(head, delimiter) if isinstance(row, list)]
        widest = 0
        for at, (line, row) in enumerate(rows):
            # A title fills fewer cells than the header, or stands apart from it.
            filled = sum(bool(cell.strip()) for cell in row)
            if (
                filled > widest
                or widest == 1
                or line > rows[at - 1][0] + 1 + "".join(rows[at - 1][1]).count("\n")
            ):
                known = sum(bool(field.matches(row)) for field in fields)
                fitting = sum(len(other) == len(row) for _, other in rows[at:])
                merit = (not missing_column(fields, row), known, len(row) > 1, fitting, -line)
                readings.append((merit, delimiter, line, row))
            widest = max(widest, filled)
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
    padded = len(header) > 1 and all(name.startswith(" ") for name in header[1:])
    for line, row in _cells(chain(head, lines), delimiter, padded):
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
