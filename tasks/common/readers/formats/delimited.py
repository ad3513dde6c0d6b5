"""CSV and TSV as people and spreadsheets save them."""

import csv
import re
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import IO, Any

from silversmith.errors import SilversmithError
from silversmith.tasks.common.readers.fields import MAX_CHARACTERS, Field, Unusable, missing_column
from silversmith.tasks.common.readers.files import File
from silversmith.tasks.common.readers.formats.parsers import Parsed, bounded_lines

HEADER_SEARCH_LINES = 30

_SAMPLE_CHARACTERS = 2**20
_BROKEN_CELL_LINES = 500
# The last stands for a single column.
_DELIMITERS = "\t;,|\x1f"
_QUOTED_CELL = re.compile(r'(?<![^\t\r\n])"(?:[^"]|"")*+"(?![^\t\r\n])')
_BARE_QUOTE = re.compile(r'(?:^|\t)(?:[^\t"][^\t]*"[^\t\r\n"]|"[^\t"]*"[^\t\r\n"])')


def _known(fields: Sequence[Field], names: list[str]) -> int:
    return sum(bool(field.matches(names)) for field in fields)


def _dialect(line: str, fields: Sequence[Field]) -> Any:
    """A name may hold a comma or a semicolon, so a delimiter that parts names of ours is preferred."""
    sniffer, line = csv.Sniffer(), re.sub("[\"']", "", line.rstrip()[:4096])
    sniffer.preferred = sorted(_DELIMITERS, key=lambda one: -_known(fields, line.split(one)))
    return sniffer.sniff(f"{line}\x1f", _DELIMITERS)


def _cells(lines: Iterable[str], delimiter: str, padded: bool = False, unquoted: bool = False) -> Parsed:
    """The rows that are not blank. A stray quote spoils its own row, and not those after it.

    Tab-separated files are often written `unquoted`. Two quotes in such a file do not join whole rows.
    """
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
            if unquoted and len(taken) > 1 and all(line.count("\t") == len(row) - 1 > 0 for line in taken):
                raise csv.Error("quotes that join whole rows")
        except StopIteration:
            return
        except csv.Error as error:
            again.extendleft(reversed(taken[1:]))
            del taken[1:]
            row, unquoted = taken[0].rstrip("\r\n").split("\t"), delimiter == "\t"
            if not unquoted:
                row = Unusable(f"broken quoting ({error}): double each inner quote")
                _take_rest_of_cell(take, taken, again)
        if isinstance(row, Unusable) or any(map(str.strip, row)) or taken[0].strip() == '""':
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


@dataclass(frozen=True)
class Header:
    """The row that names the columns. A sheet of a workbook has no `delimiter`."""

    number: int
    names: list[str]
    delimiter: str = ""


def best_header(rows: Iterable[tuple[Header, bool]], fields: Sequence[Field]) -> Header | None:
    """The row that names most of our columns. Each comes with whether a blank row stands above it."""
    choices, widest = [], Counter[str]()
    for row, is_apart in rows:
        # A title fills fewer cells than the header, or stands apart from it.
        filled = sum(bool(cell.strip()) for cell in row.names)
        if filled > widest[row.delimiter] or widest[row.delimiter] == 1 or is_apart:
            known = _known(fields, row.names)
            is_whole = not missing_column(fields, row.names)
            choices.append(((is_whole, known, filled if known else filled > 1, -row.number), row))
        widest[row.delimiter] = max(widest[row.delimiter], filled)
    return max(choices)[1] if choices else None


def checked_header(header: Header | None, file: File, fields: Sequence[Field]) -> Header:
    if not header:
        raise SilversmithError(f"{file.shown} has no rows. Check that it is the file you meant.")
    place = f"{file.shown}, line {header.number}"
    if problem := missing_column(fields, header.names):
        raise SilversmithError(f"{place}: {problem}.")
    for field in fields:
        if any(header.names.count(column) > 1 for column in field.matches(header.names)):
            raise SilversmithError(f"{place}: two columns hold the {field.name}. Rename one.")
    return header


def _possible_headers(head: list[str], fields: Sequence[Field]) -> Iterator[tuple[Header, bool]]:
    for at, line in enumerate(head):
        delimiter = _dialect(line, fields).delimiter
        number, row = next(_cells(head[at:], delimiter), (0, None))
        if number == 1 and isinstance(row, list):
            yield Header(at + 1, row, delimiter), at > 0 and not head[at - 1].strip(f"{delimiter} \r\n")


def _width(header: Header) -> int:
    """A delimiter at the header's end makes no column, and must not hide a row's extra cell."""
    return max(at for at, name in enumerate(header.names, 1) if name.strip())


def _column_names(header: Header) -> list[str]:
    """The names without the spaces around them. A repeated name gets .1, .2 and so on, as in pandas."""
    names, repeats = dict[str, None](), Counter[str]()
    for cell in header.names:
        name = cell.strip()
        while name in names:
            repeats[cell.strip()] += 1
            name = f"{cell.strip()}.{repeats[cell.strip()]}"
        names[name] = None
    return list(names)


def rows_under(header: Header, rows: Parsed, fields: Sequence[Field]) -> Parsed:
    names, width = _column_names(header), _width(header)
    # Where the names are padded to line up with their columns, so are the cells.
    is_aligned = (
        bool(header.delimiter)
        and width > 1
        and all(name.endswith(" ") for name in header.names[: width - 1])
        and header.names[1].startswith(" ")
    )
    keeps_blanks = width == 1 and any(field.may_be_blank for field in fields)
    for number, row in rows:
        # In a table of one column, pandas writes a missing value as two quotes.
        if number <= header.number or row == header.names or (row == [""] and not keeps_blanks):
            continue
        if isinstance(row, Unusable):
            yield number, row
        elif header.delimiter and any(map(str.strip, row[width:])):
            fix = f"quote cells that hold {header.delimiter!r}, or name each column"
            yield number, Unusable(f"{len(row)} cells under {width} columns: {fix}")
        else:
            cells = [cell.strip(" ") for cell in row] if is_aligned else row
            yield number, dict.fromkeys(names) | dict(zip(names, cells, strict=False))


def parse_table(stream: IO[str], file: File, fields: Sequence[Field], names: Sequence[str] = ()) -> Parsed:
    """CSV or TSV. With the `names` of its columns, it is tab-separated and has no header."""
    csv.field_size_limit(MAX_CHARACTERS)
    lines, head, size = bounded_lines(stream, file), [], 0
    while size < _SAMPLE_CHARACTERS and (line := next(lines, "")):
        head.append(line)
        size += len(line)
    if names:
        header = Header(0, list(names), "\t")
    else:
        found = best_header(_possible_headers(head[:HEADER_SEARCH_LINES], fields), fields)
        header = checked_header(found, file, fields)
    later_names = header.names[1 : _width(header)]
    padded = bool(later_names) and all(name.startswith(" ") for name in later_names)
    unquoted = header.delimiter == "\t" and any(
        map(_BARE_QUOTE.search, _QUOTED_CELL.sub("", "".join(head)).splitlines())
    )
    yield from rows_under(header, _cells(chain(head, lines), header.delimiter, padded, unquoted), fields)
