"""BibTeX and BibLaTeX."""

import logging
import re
from collections.abc import Iterator, Mapping
from functools import partial
from typing import IO, Any

from silversmith.tasks.common.reading.bibliographies.columns import doi_in, items_of, record_of
from silversmith.tasks.common.reading.fields import Unusable
from silversmith.tasks.common.reading.files import File
from silversmith.tasks.common.reading.formats import Parsed, whole_text
from silversmith.tasks.common.reading.latex import from_latex

_FIELDS = (
    "doi @",
    "title",
    "abstract",
    "author_keywords keywords",
    "author",
    "year date",
    "journal journaltitle booktitle",
    "doi",
)


def _of_entry(entry: Any, file: File, name: str) -> list[str]:
    if name == "@":
        return [f"{file.name}:{entry.key}"]
    value = next((str(field.value) for field in entry.fields if field.key.lower() == name), "")
    if name == "doi":
        return [doi_in(value.replace("\\", ""))]
    # An "and" within braces is part of a name.
    separators = {"author": r"(?i)\sand\s(?![^{]*\})", "keywords": ";" if ";" in value else ","}
    parts = items_of([value], separators[name]) if name in separators else [value]
    return list(map(from_latex, parts))


def parse_bibtex(stream: IO[str], file: File) -> Parsed:
    import bibtexparser
    from bibtexparser.model import Entry, ParsingFailedBlock

    # What they log is either a reject below, or a macro that they read as its text.
    for name in ("bibtexparser", "pylatexenc"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    library = bibtexparser.parse_string(re.sub(r"\r\n?", "\n", whole_text(stream, file)), parse_stack=[])
    strings: dict[str, str] = {}
    for string in library.strings:
        strings[string.key.lower()] = _text_of(string.value, strings)
    # An entry that repeats a key, or one of its own fields, is whole all the same.
    for block in (getattr(one, "ignore_error_block", None) or one for one in library.blocks):
        line = (block.start_line or 0) + 1
        if isinstance(block, Entry):
            entry = _resolved(block, strings)
            try:
                yield line, record_of(_FIELDS, partial(_of_entry, entry, file))
            except Unusable as error:
                yield line, error
        elif isinstance(block, ParsingFailedBlock):
            yield line, Unusable("not a whole BibTeX entry: check its braces, quotes and commas")


def _resolved(entry: Any, strings: Mapping[str, str]) -> Any:
    for field in entry.fields:
        field.value = _text_of(field.value, strings)
    return entry


def _joined_parts(value: str) -> Iterator[str]:
    """What lies between the # signs that are outside all braces and quotes."""
    start, depth, is_quoted = 0, 0, False
    for mark in re.finditer(r'(?<!\\)[{}"#]', value):
        depth += {"{": 1, "}": -1}.get(mark[0], 0)
        is_quoted ^= mark[0] == '"' and not depth
        if mark[0] == "#" and not (depth or is_quoted):
            yield value[start : mark.start()].strip()
            start = mark.end()
    yield value[start:].strip()


def _text_of(value: str, strings: Mapping[str, str]) -> str:
    """A value with its @strings filled in, and its outer braces or quotes taken off."""
    return "".join(
        part[1:-1] if part.startswith(("{", '"')) else strings.get(part.lower(), part)
        for part in _joined_parts(value)
    )
