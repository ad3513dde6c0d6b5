"""Read any supported file as records with the fields that a pipeline asks for."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from silversmith.errors import SilversmithError
from silversmith.tasks.reading import formats, tables
from silversmith.tasks.reading.fields import Field, Unusable, choose_columns, missing_column
from silversmith.tasks.reading.files import File, check_outputs, find_files, open_text

JSON, TABLES, PARQUET = (".json", ".jsonl", ".jsonlines", ".ndjson"), (".csv", ".tsv"), (".parquet", ".pq")
SUFFIXES = (*JSON, *TABLES, *PARQUET, ".txt", ".text", ".md", ".story")


@dataclass(frozen=True)
class Request:
    """What to read from each file. With `per_line`, each line of a plain text file is a document.

    `adapt(file, raw)` turns a pipeline's own formats into plain records, before the columns are chosen.
    With `mixed`, the records of one file may have different layouts.
    """

    fields: tuple[Field, ...]
    encoding: str | None = None
    per_line: bool = False
    adapt: Callable[[File, Any], Any] | None = None
    shard_rows: int = 100
    mixed: bool = False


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


def _has_tabbed_header(stream: Any, fields: Sequence[Field]) -> bool:
    """Excel saves tab-separated text as .txt."""
    head = stream.buffer.peek()[:2000].decode(stream.encoding, "ignore").partition("\n")[0].split("\t")
    return len(head) > 1 and not missing_column(fields, head) and any(field.matches(head) for field in fields)


def _parse(file: File, request: Request) -> formats.Parsed:
    if file.suffix in PARQUET:
        yield from formats.parse_parquet(file, request.fields, whole=bool(request.adapt))
        return
    with open_text(file, request.encoding) as stream:
        if file.suffix in JSON:
            yield from formats.parse_json(stream, file, request.fields)
        elif file.suffix in TABLES or _has_tabbed_header(stream, request.fields):
            yield from tables.parse_table(stream, file, request.fields)
        elif file.suffix not in SUFFIXES and stream.buffer.peek().lstrip().startswith((b'{"', b'[{"')):
            # Semantic Scholar's dumps have no extension but .gz.
            yield from formats.parse_json(stream, file, request.fields)
        elif request.per_line:
            lines = enumerate(formats.bounded_lines(stream, file), 1)
            yield from ((number, line.rstrip("\r\n")) for number, line in lines if line.strip())
        else:
            yield 1, formats.whole_text(stream, file)


def _values(raw: dict[str, Any], fields: Sequence[Field], columns: dict[str, str]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for field in fields:
        value = raw.get(columns[field.name]) if field.name in columns else None
        try:
            if value is not None and (not isinstance(value, str) or value.strip()):
                values[field.name] = field.convert(value)
            elif field.required:
                raise Unusable("is empty")
            else:
                values[field.name] = None
        except Unusable as error:
            raise Unusable(f"the {field.name} {error}") from None
    return values


def read_records(file: File, request: Request) -> Iterator[dict[str, Any] | Reject]:
    """A record with no id gets the file's name, and its line where a file has many."""
    others = [field.name for field in request.fields if field.required and field.name != "text"]
    identifier = next(field for field in request.fields if field.name == "id")
    explicit = any(field.column for field in request.fields if field.name == "text")
    seen: dict[str, str] = {}
    columns_among = lru_cache(64)(lambda names: choose_columns(request.fields, names, file.shown))
    for line, raw in _parse(file, request):
        if others and _is_plain(file) and isinstance(raw, str):
            raise SilversmithError(
                f"{file.shown} is read as plain text, which has no {others[0]}. "
                "Give a .jsonl, .json, .csv, .tsv or .parquet file."
            )
        whole = isinstance(raw, str) and _is_plain(file) and not request.per_line
        try:
            if isinstance(raw, Unusable):
                raise raw
            if request.adapt:
                raw = request.adapt(file, raw)
            if isinstance(raw, str) and not others:
                values = _values({"text": raw}, request.fields, {"text": "text"})
            elif isinstance(raw, dict):
                # Once a file has shown where a field lies, a record without it has no stand-in.
                seen = columns_among(tuple(raw)) | ({} if request.mixed else seen)
                values = _values(raw, request.fields, seen)
                if (
                    values.get("text")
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
            yield Reject(file.shown, line, str(error))
            continue
        if values["id"] is None:
            values["id"] = identifier.convert(file.name if whole else f"{file.name}:{line}")
        yield values


def describe_rejects(first: Sequence[Any], rejected: int, total: int) -> str:
    more = [f"  and {rejected - 3:,} more"] if rejected > 3 else []
    heading = f"{rejected:,} of {total:,} records cannot be used:"
    return "\n".join([heading, *(f"  {reject}" for reject in first[:3]), *more])


def read_all(inputs: Sequence[str], request: Request) -> list[dict[str, Any]]:
    """Every record, for commands that owe an answer to each."""
    files = find_files(inputs, SUFFIXES)
    records = [record for file in files for record in read_records(file, request)]
    if rejects := [record for record in records if isinstance(record, Reject)]:
        raise SilversmithError(
            f"{describe_rejects(rejects, len(rejects), len(records))}\nMend or remove them."
        )
    if not records:
        raise SilversmithError(f"{files[0].shown} has no records. Check that it is the file you meant.")
    return [record for record in records if isinstance(record, dict)]


def read_for_outputs(inputs: Sequence[str], request: Request, *outputs: str | None) -> list[dict[str, Any]]:
    """Every record, once it is sure that the outputs can be written and replace no input."""
    check_outputs([url for url in outputs if url], find_files(inputs, SUFFIXES))
    return read_all(inputs, request)


def preview(inputs: Sequence[str], request: Request) -> None:
    """Raise at once what a flow would raise after starting up: a wrong path, format or column."""
    files = find_files(inputs, SUFFIXES)
    rejects: list[Reject] = []
    for record in (record for file in files for record in read_records(file, request)):
        if not isinstance(record, Reject) or len(rejects) == 1000:
            return
        rejects.append(record)
    if rejects:
        raise SilversmithError(describe_rejects(rejects, len(rejects), len(rejects)))
    raise SilversmithError(f"{files[0].shown} has no records. Check that it is the file you meant.")
