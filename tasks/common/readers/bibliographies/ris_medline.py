"""RIS, MEDLINE and Web of Science, which give each field a short tag."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, partial
from typing import IO, Any

from silversmith.tasks.common.readers.bibliographies.columns import doi_in, record_of
from silversmith.tasks.common.readers.fields import MAX_CHARACTERS, Field
from silversmith.tasks.common.readers.files import File
from silversmith.tasks.common.readers.formats.delimited import parse_table
from silversmith.tasks.common.readers.formats.parsers import Parsed, bounded_lines, too_long

_JOINT = re.compile(r"(?=TY  - \w+$|PMID- \d+$)")
_RIS_TYPE, _RIS_END = re.compile(r" *TY\s+[-–—]"), re.compile(r" *ER(?:\s{2}[-–—]|\s+[-–—]\s*$)")
_RIS_TAG = re.compile(r" *(?!EF)[A-Z]\w\s{1,2}[-–—]")
_RIS = ("DO AN ID", "TI T1 CT BT", "AB N2", "KW", "AU A1", "PY Y1 DA", "JF JO T2 JA J2", "DO")
_MEDLINE = ("PMID", "TI BTI TT", "AB OAB", "OT", "FAU AU", "DP", "JT TA", "AID")
_WEB_OF_SCIENCE = ("UT", "TI", "AB", "DE", "AF AU", "PY", "SO", "DI")


def _lines(stream: IO[str], file: File) -> Iterator[tuple[int, str]]:
    """The lines that are not blank. Exports that were joined have a BOM each, and may share a line."""
    for number, whole_line in enumerate(bounded_lines(stream, file), 1):
        yield from (
            (number, line) for line in _JOINT.split(whole_line.replace("\ufeff", "").rstrip()) if line
        )


def _entries(stream: IO[str], file: File, first_tag: str) -> Iterator[tuple[int, str]]:
    """Each record's line and text. The parser would lose a record whose end is not marked."""
    start, lines, size = 0, list[str](), 0
    for number, line in _lines(stream, file):
        if re.match(first_tag, line):
            if lines:
                yield start, "\n".join(lines)
            start, lines, size = number, [], 0
        if (size := size + len(line)) > MAX_CHARACTERS:
            raise too_long(file, f"the record at line {start or 1}")
        lines += [line] if start else []
    if lines:
        yield start, "\n".join(lines)


@cache
def _tag_parser(kind: str, names: Sequence[str]) -> Any:
    """rispy's parser of this kind, which gives each of the tags as a list of lines."""
    import rispy

    class MedlineParser(rispy.RisParser):
        START_TAG = "PMID"

        def parse_line(self, line: str) -> tuple[str, str]:
            return line[:4].strip(), line[5:].strip()

    parser = {"ris": rispy.RisParser, "wos": rispy.WokParser, "medline": MedlineParser}[kind]
    tags = [parser.START_TAG, *" ".join(names).split()]
    mapping = dict(zip(tags, tags, strict=True))
    return parser(mapping=mapping, list_tags=tags, delimiter_tags_mapping={}, skip_unknown_tags=True)


def _ris_entries(stream: IO[str], file: File) -> Iterator[tuple[int, str]]:
    """Each record's line and text. A record ends at its ER or at a second TY, since either may be missing."""
    start, lines, size, has_type = 0, list[str](), 0, False
    for number, line in _lines(stream, file):
        is_type, is_end = _RIS_TYPE.match(line), _RIS_END.match(line)
        if lines and (is_end or (is_type and has_type)):
            yield start, "\n".join(lines)
            lines, size, has_type = [], 0, False
        if not is_end and (lines or is_type or _RIS_TAG.match(line)):
            start, has_type = start if lines else number, has_type or bool(is_type)
            lines.append(line)
        if (size := size + len(line)) > MAX_CHARACTERS:
            raise too_long(file, f"the record at line {start or 1}")
    if lines:
        yield start, "\n".join(lines)


def parse_ris(stream: IO[str], file: File) -> Parsed:
    for line, text in _ris_entries(stream, file):
        # Some publishers put one space before the dash. In other files, such a line is an abstract's.
        spaces = r"[^\S\n]{2}" if text.lstrip()[2:4] == "  " else r"[^\S\n]{1,2}"
        text = re.sub(rf"(?m)^ *([A-Z]\w){spaces}[-–—]", r"\1  -", f"{text}\nER  -")
        tags, *_ = _tag_parser("ris", _RIS).parse(f"TY  - GEN\n{text.lstrip()}")
        # An ID is a number in one person's library.
        own = {"ID": [f"{file.name}:{one}" for one in tags.get("ID", ()) if one]}
        doi = doi_in(" ".join(tags.get("DO", ())))
        yield line, record_of(_RIS, (tags | own | {"DO": [doi]}).get)


def parse_medline(stream: IO[str], file: File) -> Parsed:
    for line, text in _entries(stream, file, r"PMID-"):
        (tags,) = _tag_parser("medline", (*_MEDLINE, "LID")).parse(re.sub(r"\n +", " ", text) + "\nER")
        ids = {"PMID": [tags["PMID"]], "AID": [*tags.get("AID", ()), *tags.get("LID", ())]}
        yield line, record_of(_MEDLINE, (tags | ids).get)


def parse_web_of_science(stream: IO[str], file: File) -> Parsed:
    for line, text in _entries(stream, file, r"PT "):
        (tags,) = _tag_parser("wos", _WEB_OF_SCIENCE).parse(f"{text}\nER")
        # A line may end within a keyword, but each author has one.
        yield line, record_of(_WEB_OF_SCIENCE, (tags | {"DE": [" ".join(tags.get("DE", ()))]}).get)


def _cells(row: Mapping[str, str | None], tag: str) -> list[str]:
    return [cell or "" for name, cell in row.items() if name.strip().upper() == tag]


def parse_web_of_science_table(stream: IO[str], file: File) -> Parsed:
    for line, row in parse_table(stream, file, (Field("PT"), Field("TI"))):
        yield line, record_of(_WEB_OF_SCIENCE, partial(_cells, row)) if isinstance(row, dict) else row
