"""Split a source into units of evidence, which the code calls lines.

Prose is split into sentences. JSON fields and table rows are rewritten as text of the form "key: value".
"""

import csv
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

from silversmith.models.input_checks import replace_surrogates
from silversmith.models.text.offsets import TracedText
from silversmith.models.text.sentences import split_sentences
from silversmith.models.text.spans import Span, trim

YES, NO, UNKNOWN = "yes", "no", "unknown"

_TRUTHS = {"true": YES, "yes": YES, "false": NO, "no": NO, "none": NO, "null": UNKNOWN, "": UNKNOWN}
_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"|[{}\[\]]|[^\s,:{}\[\]"]+')
_ESCAPE = re.compile(r"(?:\\u[0-9a-fA-F]{4})+|\\.")
_KEY_WORD_BOUNDARY = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|[\W_]+")
# Matches the unwanted space in "take out" or "wi fi". It appears when a camel-case JSON key like TakeOut or
# WiFi is split into words, and is removed again.
_ONE_WORD = re.compile(r" (?=(?:out|in|up|off)$)|(?<=\b[a-z]{2}) (?=[a-z]{2}$)")
_THOUSANDS = re.compile(r"\d,\d{3}\b")
_RULE = re.compile(r"[\s|:+-]+")
# A line of a transcript, perhaps with a time: "[10:02] Ann Lee: Hello."
_PROSE_WORDS, _RECORD_CHARACTERS, _HEADER_WORDS, _MAX_KEYS = 12, 300, 5, 5


@dataclass(frozen=True)
class Line:
    """A unit of evidence: a sentence, a JSON field, or a row of a table.

    Attributes:
        span: The line's position in the source.
        text: The sentence, or the field or row written as "key: value".
        is_field: Whether the line comes from structured data.
        key: The last key of a boolean or null field, in words.
        truth: The value of such a field: YES, NO or UNKNOWN.
    """

    span: Span
    text: str
    is_field: bool = False
    key: str = ""
    truth: str = ""


@dataclass(frozen=True)
class Leaf:
    """A scalar value in a JSON text.

    Attributes:
        path: The keys that lead to the value, in words.
        start: The offset of the value's key, or of the value itself if it has no key.
        value: The span of the value.
        record: The offset of the enclosing object, if that object is an item of a list.
    """

    path: tuple[str, ...]
    start: int
    value: Span
    record: int | None


def key_words(key: str) -> str:
    """Turn a key such as "petsAllowed" or "pets_allowed" into the words "pets allowed"."""
    return _ONE_WORD.sub("", " ".join(_KEY_WORD_BOUNDARY.sub(" ", key).lower().split()))


def parse_json(text: str) -> Any:
    """Parse a text that is a JSON object or list, and return None for any other text."""
    try:
        return json.loads(text, strict=False) if text.lstrip().startswith(("{", "[")) else None
    except (ValueError, RecursionError):
        return None


def leaves(text: str) -> Iterator[Leaf]:
    """Yield the scalar values of a valid JSON text with their offsets, which `json.loads` does not give."""
    path: list[str] = []
    opened: list[int] = []
    key: re.Match[str] | None = None
    for token in _TOKEN.finditer(text):
        if token[0] in "}]":
            del path[-1], opened[-1]
        elif opened and text[opened[-1]] == "{" and key is None:
            key = token
        else:
            name = key_words(json.loads(key[0], strict=False)) if key else ""
            if token[0] in "{[":
                path.append(name)
                opened.append(token.start())
            else:
                is_item = key and len(opened) > 1 and text[opened[-2]] == "["
                names = tuple(filter(None, [*path[-_MAX_KEYS:], name]))
                yield Leaf(names, (key or token).start(), token.span(), opened[-1] if is_item else None)
            key = None


def unquoted(value: TracedText) -> TracedText:
    """Return a JSON scalar as plain text: a string loses its quotes, and its escapes are decoded."""
    if not value.text.startswith('"'):
        return value
    return value.cut((1, -1)).sub(_ESCAPE, lambda escape: replace_surrogates(json.loads(f'"{escape[0]}"')))


def _field(span: Span, path: tuple[str, ...], value: str) -> Line:
    truth = _TRUTHS.get(value.strip().lower(), "")
    text = f"{' '.join(path)}: {truth or value}." if path else f"{value}."
    return Line(span, text, True, path[-1] if path and truth else "", truth if path else "")


def _row(span: Span, cells: list[tuple[str, str]]) -> list[Line]:
    """Turn a table row into evidence text like "name: Oban, price: $5."

    `cells` holds (column name, value) pairs. A long row is split into several `Line`s. Each `Line` repeats
    the first cell, which usually says what the row is about.
    """
    first, *others = (f"{name}: {_TRUTHS.get(value.lower(), value)}" for name, value in cells)
    parts = [first]
    for cell in others:
        if len(parts[-1]) + len(cell) > _RECORD_CHARACTERS and parts[-1] != first:
            parts.append(first[:_RECORD_CHARACTERS])
        parts[-1] += f", {cell}"
    return [Line(span, f"{part}.", True) for part in parts]


def json_lines(text: str) -> list[Line]:
    """Split a JSON text into short pieces of text (`Line`s) that can be retrieved as evidence.

    A long string is split into its sentences. An object inside a list stays together as one piece, like a
    table's row. Any other value becomes a piece of the form "key: value".
    """
    lines: list[Line] = []
    for record, group in groupby(leaves(text), lambda leaf: leaf.record):
        short = []
        for leaf in group:
            value = unquoted(TracedText.of(text[slice(*leaf.value)]))
            if len(value.text.split()) <= _PROSE_WORDS:
                short.append((leaf, value.text))
                continue
            for span in split_sentences(value.text):
                start, end = (leaf.value[0] + at for at in value.origin(span))
                lines.append(Line((start, end), value.cut(span).text))
        if record is not None and len(short) > 1:
            cells = [("".join(leaf.path[-1:]), value) for leaf, value in short]
            if len(path := short[0][0].path) > 2:
                # In a nested list, label the first value with its full key path, such as "menu drinks name"
                # instead of "name". The text then shows which list the item belongs to.
                cells[0] = (" ".join(path), cells[0][1])
            lines += _row((short[0][0].start, short[-1][0].value[1]), cells)
        else:
            lines += [_field((leaf.start, leaf.value[1]), leaf.path, value) for leaf, value in short]
    return sorted(lines, key=lambda line: line.span)


def _cells(line: str, delimiter: str) -> list[str]:
    bare = line.strip().strip("|") if delimiter == "|" else line.rstrip("\r\n")
    try:
        return [cell.strip() for cell in next(csv.reader([bare], delimiter=delimiter), [])]
    except csv.Error:
        return []


def _json_rows(line: re.Match[str]) -> list[Line]:
    """Turn one line of JSON Lines into evidence of the form "key: value, key: value".

    The result is empty if the line is not a JSON object.
    """
    if not isinstance(parse_json(line[0]), dict):
        return []
    # `json_lines` splits a top-level object into separate fields, but keeps an object inside a list together
    # as one row. So wrap the object in brackets, and subtract 1 from the offsets for the added "[".
    shift, rows = line.start() - 1, json_lines(f"[{line[0]}]")
    return [replace(row, span=(shift + row.span[0], shift + row.span[1])) for row in rows]


def _header(line: str, following: str, delimiter: str) -> list[str]:
    """Return the column names if `line` looks like a table's header with this delimiter, or else []."""
    if delimiter not in line or _RULE.fullmatch(line):
        return []
    if delimiter in ",;" and (f"{delimiter} " in line or _THOUSANDS.search(line)):
        return []  # A comma before a space, or inside a number, is a sign of prose.
    # Menus on web pages have bars too. So a table must start with a bar, have a rule under its header, or
    # have at least three columns, as the output of an SQL query does.
    is_ruled = line.lstrip()[0] == "|" or _RULE.fullmatch(following)
    if delimiter == "|" and not (is_ruled or line.count("|") == following.count("|") > 1):
        return []
    names = _cells(line, delimiter)
    is_prose = any(len(name.split()) > _HEADER_WORDS or name.endswith(".") for name in names)
    return [] if is_prose or len(names) < 2 else list(map(key_words, names))


def _table_rows(lines: list[re.Match[str]], first: int) -> tuple[list[Line], int]:
    """Parse the table whose header is `lines[first]`, such as a Markdown or CSV table inside a text.

    Return its rows, and the index in `lines` at which to continue reading. If no table starts there, the list
    of rows is empty.
    """
    for delimiter in "|\t,;" if first + 1 < len(lines) else "":
        header, rows, end = _header(lines[first][0], lines[first + 1][0], delimiter), list[Line](), first + 1
        while header and end < len(lines) and len(cells := _cells(lines[end][0], delimiter)) == len(header):
            if not _RULE.fullmatch(lines[end][0]):
                span = trim(lines[end].string, lines[end].span())
                rows += _row(span, list(zip(header, cells, strict=True)))
            end += 1
        if rows:
            return rows, end
    return [], first + 1


def read_lines(text: str) -> list[Line]:
    """Split a passage into units of evidence: its sentences, JSON fields and table rows."""
    if parse_json(text) is not None:
        return json_lines(text)
    found: list[Line] = []
    lines, number, done = list(re.finditer(r"[^\r\n]+", text)), 0, 0

    def sentences(start: int, end: int) -> Iterator[Line]:
        prose = text[start:end]
        return (Line((start + a, start + b), prose[a:b]) for a, b in split_sentences(prose))

    while number < len(lines):
        rows, after = (
            (rows, number + 1) if (rows := _json_rows(lines[number])) else _table_rows(lines, number)
        )
        if rows:
            found += [*sentences(done, lines[number].start()), *rows]
            done = lines[after - 1].end()
        number = after
    return [*found, *sentences(done, len(text))]
