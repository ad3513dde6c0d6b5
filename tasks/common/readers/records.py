"""Read any supported file as records with the fields that a pipeline asks for."""

import io
import re
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import chain, islice, takewhile
from typing import IO, Any

from silversmith.errors import SilversmithError
from silversmith.tasks.common.config import ReadsLines, ReadsRows
from silversmith.tasks.common.readers import bibliographies
from silversmith.tasks.common.readers.fields import (
    ID,
    OTHERS,
    PLACE,
    TEXT,
    Field,
    Unusable,
    as_text_or_blank,
    choose_columns,
    has_columns,
)
from silversmith.tasks.common.readers.file_discovery import (
    find_files,
    say_passed_over,
    wanted_files,
)
from silversmith.tasks.common.readers.file_types import (
    EXPORTS,
    JSON,
    PAGES,
    PARQUET,
    SUFFIXES,
    TABLES,
    WORKBOOKS,
)
from silversmith.tasks.common.readers.files import File, open_archive, open_text, start_of
from silversmith.tasks.common.readers.formats import delimited, parsers, web_pages, workbooks
from silversmith.tasks.common.readers.text_column import FIRST_RECORDS, TextColumnCheck

# Gives a record its id, from the values of its fields and from all its columns.
IdMaker = Callable[[dict[str, Any], Mapping[str, Any]], str]

_XML_SUFFIXES = (".xml", ".nxml", ".tei", ".jats", ".atom", ".rss")
_XML_START = re.compile(r"<\?xml\s|<!DOCTYPE\s+(?!(?i:html))|<[\w:.-]+\s[^<>]*\bxmlns[:=]")
_PROLOG = re.compile(r"(?s)(?:\s|<!--.*?-->|<[?!][^>]*>)*+")
# JATS, TEI, Atom and RSS need no declaration. HTML has an <article> too, but none with front matter.
_XML_ROOT = re.compile(
    r"<(?:article\b[^>]*>\s*<(?:front|processing-meta)|pmc-articleset|TEI|teiCorpus|feed|rss)[\s>]"
)


@dataclass(frozen=True)
class Request:
    """What to read from each file. With `per_line`, each line of a plain text file is a document.

    `adapt(file, raw)` turns a pipeline's own formats into plain records, before the columns are chosen.
    With `mixed`, the records of one file may have different layouts.
    With `bare_ids`, a file with no header may hold lines of an id, a tab and a text.
    `own_format(stream, file)` parses a text file that is in a format of the pipeline's, and else gives None.
    With `sparse`, a record may leave out a column that an earlier one had, as Spark does with a null.
    `id_maker(file)` gives the function that chooses the ids of a file's records, in place of their lines.
    With `short_texts`, such as queries, longer prose in another column is no sign of a wrong column.
    """

    fields: tuple[Field, ...] = (ID, TEXT)
    encoding: str | None = None
    per_line: bool = False
    adapt: Callable[[File, Any], Any] | None = None
    shard_rows: int = 100
    mixed: bool = False
    bare_ids: bool = False
    own_format: Callable[[IO[str], File], parsers.Parsed | None] | None = None
    sparse: bool = False
    id_maker: Callable[[File], IdMaker] | None = None
    short_texts: bool = False

    @property
    def needed(self) -> list[str]:
        """The fields that each record must have beside its text."""
        return [field.name for field in self.fields if field.required and field.name != "text"]

    @property
    def suffixes(self) -> list[str]:
        """The kinds of file that count in a folder. A page or a bibliography has no claims or labels."""
        return [suffix for suffix in SUFFIXES if not (self.needed and suffix in (*PAGES, *EXPORTS))]


def request_for(settings: ReadsRows, *more: Field) -> Request:
    """What a command's own flags say of its input."""
    fields = (ID.chosen(settings.id_field), TEXT.chosen(settings.text_field), *more)
    return Request(fields, settings.encoding, isinstance(settings, ReadsLines) and settings.per_line)


def allowing_blank_texts(request: Request) -> Request:
    """For a command that owes a row to each record, whether or not it has a text."""
    fields = (
        replace(field, convert=as_text_or_blank, may_be_blank=True) if field.name == "text" else field
        for field in request.fields
    )
    return replace(request, fields=tuple(fields), sparse=True)


@dataclass(frozen=True)
class Reject:
    """`line` is the record's number where a format has no lines."""

    file: str
    line: int
    cause: str

    def __str__(self) -> str:
        return f"{self.file}, line {self.line}: {self.cause}"


def _is_plain(file: File) -> bool:
    return file.suffix not in (*JSON, *TABLES, *PARQUET)


def _are_bare_ids(lines: list[str]) -> bool:
    """A first line that alone has no digit in its id is a header whose names we do not know."""
    ids = [re.match(r"(\S+) *\t[^\t]*\s*$", line) for line in lines if line.strip()]
    digits = [bool(re.search(r"\d", match[1])) for match in ids if match]
    return len(digits) == len(ids) > 0 and (digits[0] or not digits[-1])


def _is_xml(file: File, start: str, per_line: bool) -> bool:
    """A text file may well start with a tag, so there it takes a declaration, a namespace or a known root.

    A page may have a declaration too, so there the root must also be none of HTML's elements.
    """
    start, body = re.sub(r"(?s)\A(?:\s|<!--.*?-->)*+", "", start), _PROLOG.sub("", start, count=1)
    if _XML_ROOT.match(body):
        return True
    if web_pages.is_page(file, start):
        return bool(_XML_START.match(start)) and web_pages.starts_with_foreign_tag(body)
    is_text = per_line or file.suffix in SUFFIXES
    starts_with_tag = re.match(r"<[A-Za-z][\w:.-]*[\s>]", start)
    return file.suffix in _XML_SUFFIXES or bool(_XML_START.match(start) or (starts_with_tag and not is_text))


def _lines(stream: IO[str], file: File) -> parsers.Parsed:
    numbered = enumerate(parsers.bounded_lines(stream, file), 1)
    return ((number, line.rstrip("\r\n")) for number, line in numbered if line.strip())


def _parse_page(html: str, file: File, request: Request) -> parsers.Parsed:
    title, text = web_pages.title_and_text(html)
    if request.per_line:
        yield from _lines(io.StringIO(text), file)
    else:
        wants_title = any(field.name == "title" and not field.column for field in request.fields)
        yield 0, {"title": title, "text": text} if wants_title else text


def _text_check(file: File, request: Request) -> TextColumnCheck | None:
    """None where the user has named the column of the text, or no long text is wanted."""
    text = next((field for field in request.fields if field.name == "text"), None)
    if not text or text.column or request.short_texts:
        return None
    return TextColumnCheck(file.shown, text, may_lack_text=bool(request.needed))


def _parse(file: File, request: Request) -> parsers.Parsed:
    """A record that is the whole file has the line 0."""
    if file.suffix in PARQUET:
        yield from parsers.parse_parquet(
            file, request.fields, whole=bool(request.adapt or _text_check(file, request))
        )
        return
    with open_text(file, request.encoding) as stream:
        start = start_of(stream)
        lines = re.split(r"[\r\n]", start)
        # Excel saves tab-separated text as .txt, and Semantic Scholar's dumps have no extension but .gz.
        has_header = "\t" in lines[0] and has_columns(request.fields, lines[0].split("\t"))
        looks_like_json = file.suffix not in SUFFIXES and start.lstrip().startswith(('{"', '[{"'))
        if file.suffix in JSON or (looks_like_json and not has_header):
            yield from parsers.parse_json(stream, file, request.fields)
        elif exported := bibliographies.parse_bibliography(stream, file, start):
            yield from exported
        elif web_pages.is_page(file, start) and not _is_xml(file, start, request.per_line):
            yield from _parse_page(parsers.whole_text(stream, file), file, request)
        elif request.own_format and (parsed := request.own_format(stream, file)):
            yield from parsed
        elif _is_xml(file, start, request.per_line):
            raise SilversmithError(
                f"{file.shown} is XML, and the only XML that can be read is PubMed's. "
                "Export its records as CSV, JSON Lines, RIS or BibTeX, or convert it to text, "
                "for instance with `pandoc -f jats -t plain` for a JATS article."
            )
        elif request.bare_ids and not has_header and _are_bare_ids(lines[:-1] or lines):
            yield from delimited.parse_table(stream, file, request.fields, ("id", "text"))
        elif file.suffix in TABLES or has_header:
            yield from delimited.parse_table(stream, file, request.fields)
        elif request.per_line:
            yield from _lines(stream, file)
        else:
            yield 0, parsers.plain_document(stream, file, request.fields)


def _parts(file: File, request: Request) -> Iterator[tuple[File, parsers.Parsed]]:
    """An archive's members, a workbook's sheets, or else the file itself."""
    if file.name.lower().endswith(".zip") and not file.opener:
        with open_archive(file) as members:
            # As in a folder, but a lone file may have any name.
            is_lone = len(members) == 1 and not members[0].suffix
            wanted = members if is_lone else wanted_files(members, request.suffixes)
            say_passed_over(file.shown, members, wanted)
            for member in wanted:
                yield from _parts(member, request)
    elif file.suffix in WORKBOOKS:
        yield from workbooks.parse_workbook(file, request.fields)
    else:
        yield file, _parse(file, request)


def _values(raw: dict[str, Any], fields: Sequence[Field], columns: dict[str, str]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for field in fields:
        value = raw.get(columns[field.name]) if field.name in columns else None
        if field.name == OTHERS.name:
            value = {name: raw[name] for name in raw if name not in columns.values()} or None
        try:
            if value is not None and (not isinstance(value, str) or value.strip()):
                values[field.name] = field.convert(value)
            elif field.may_be_blank and columns.get(field.name) in raw:
                values[field.name] = ""
            elif field.required:
                raise Unusable("is empty")
            else:
                values[field.name] = None
        except Unusable as error:
            raise Unusable(f"the {field.name} {error}") from None
    return values


def read_records(file: File, request: Request) -> Iterator[dict[str, Any] | Reject]:
    """A record with no id gets the file's name, and its line or the `id_maker`'s id where a file has many."""
    for part, parsed in _parts(file, request):
        yield from _records(part, parsed, request)


def _records(file: File, parsed: parsers.Parsed, request: Request) -> Iterator[dict[str, Any] | Reject]:
    others = request.needed
    identifier = next(field for field in request.fields if field.name == "id")
    explicit = any(field.column for field in request.fields if field.name == "text")
    seen: dict[str, str] = {}
    columns_among = lru_cache(64)(lambda names: choose_columns(request.fields, names, file.shown))
    make_id, text_check = request.id_maker and request.id_maker(file), _text_check(file, request)
    for line, raw in parsed:
        if others and _is_plain(file) and isinstance(raw, str):
            raise SilversmithError(
                f"{file.shown} is read as plain text, which has no {others[0]}. "
                "Give a .jsonl, .json, .csv, .tsv, .xlsx or .parquet file."
            )
        try:
            if isinstance(raw, Unusable):
                raise raw
            if request.adapt:
                raw = request.adapt(file, raw)
            if isinstance(raw, str) and not others:
                values = _values({"text": raw}, request.fields, {"text": "text"})
            elif isinstance(raw, dict):
                raw = dict.fromkeys(seen.values()) | raw if request.sparse else raw
                # Once a file has shown where a field lies, a record without it has no stand-in.
                seen = columns_among(tuple(raw)) | ({} if request.mixed else seen)
                if text_check:
                    text_check.add(raw, seen)
                values = _values(raw, request.fields, seen)
                if (
                    isinstance(values.get("text"), str)
                    and values["text"]
                    and len(values["text"].split()) < 4
                    and not explicit
                    and seen["text"].lower() == "source"
                ):
                    raise Unusable(
                        f"its source, {values['text']!r}, is no text: name the column with --text-field"
                    )
            else:
                raise Unusable("not a JSON object with named fields")
        except Unusable as error:
            yield Reject(file.shown, line or 1, str(error))
            continue
        if PLACE.name in values:
            values[PLACE.name] = f"{file.shown}, line {line or 1}"
        if make_id and line:
            values["id"] = make_id(values, raw if isinstance(raw, dict) else {})
        elif values["id"] is None:
            values["id"] = identifier.convert(f"{file.name}:{line}" if line else file.name)
        yield values
    if text_check:
        text_check.conclude()


def describe_rejects(first: Sequence[Any], rejected: int, total: int) -> str:
    more = [f"  and {rejected - 3:,} more"] if rejected > 3 else []
    heading = f"{rejected:,} of {total:,} records cannot be used:"
    return "\n".join([heading, *(f"  {reject}" for reject in first[:3]), *more])


def sound_records(files: Sequence[File], request: Request) -> Iterator[dict[str, Any]]:
    """The records one by one, for commands that owe an answer to each. Any that is bad raises, at the end."""
    total, rejected, first = 0, 0, list[Reject]()
    for total, record in enumerate((one for file in files for one in read_records(file, request)), 1):  # noqa: B007
        if isinstance(record, Reject):
            rejected, first = rejected + 1, [*first, record][:3]
        else:
            yield record
    if rejected:
        raise SilversmithError(f"{describe_rejects(first, rejected, total)}\nMend or remove them.")


def stream_all(inputs: Sequence[str], request: Request) -> Iterator[dict[str, Any]]:
    records = sound_records(files := find_files(inputs, request.suffixes), request)
    if (first := next(records, None)) is None:
        raise SilversmithError(f"{files[0].shown} has no records. Check that it is the file you meant.")
    return chain([first], records)


def read_all(inputs: Sequence[str], request: Request) -> list[dict[str, Any]]:
    return list(stream_all(inputs, request))


def preview(inputs: Sequence[str], request: Request) -> None:
    """Raise at once what a flow would raise after starting up: a wrong path, format or column."""
    records = (
        record for file in find_files(inputs, request.suffixes) for record in read_records(file, request)
    )
    if sum(1 for _ in takewhile(lambda one: isinstance(one, Reject), islice(records, 1000))) < 1000:
        # A text in the wrong column shows only over several records.
        deque(islice(records, FIRST_RECORDS), maxlen=0)
        stream_all(inputs, request)
