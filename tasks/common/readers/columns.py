"""Define the values to read from each input record, such as its id and text, and find their columns."""

import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from silversmith.errors import SilversmithError
from silversmith.models.input_checks import DOCUMENT_NAMES
from silversmith.tasks.common.readers.dotted_paths import parents_of
from silversmith.tasks.common.readers.exports import INVERTED_ABSTRACT, names_of

# The limit on the length of a record, a line or a value.
MAX_CHARACTERS = 16 * 2**20

_KEPT_PREFIX = "kept column "
_MISSING = ("[]", "nan", "NaN", "NA", "N/A", "#N/A", "<NA>", "None", "null", "NULL")
_SURROGATE = re.compile("[\ud800-\udfff]")


class Unusable(ValueError):
    """Raised when one input record is invalid. The reader notes the record and this message, and goes on."""


def as_text(value: Any) -> str:
    """Convert a string, a number or a list of lines to a string. Raise `Unusable` if blank or too long."""
    if isinstance(value, list) and all(isinstance(part, str) for part in value):
        value = "\n".join(value)
    if isinstance(value, int | float) and not isinstance(value, bool):
        value = str(value)
    if not isinstance(value, str):
        raise Unusable(f"is a {type(value).__name__}, not text")
    if len(value) > MAX_CHARACTERS:
        raise Unusable(f"is longer than {MAX_CHARACTERS:,} characters: split it")
    if not value.strip():
        raise Unusable("is empty")
    # A JSON escape can produce a lone surrogate, which cannot be written as UTF-8.
    return _SURROGATE.sub("\ufffd", value)


def as_text_or_blank(value: Any) -> str:
    """Convert a value to a text, or to "" if it is a marker of a missing value, such as `NaN` or `NULL`."""
    return "" if str(value).strip() in _MISSING else as_text(value)


def as_id(value: Any) -> str | int:
    """Convert a value to an id. An integer stays an integer, and any other value becomes a string."""
    return value if type(value) is int else as_text(str(value))


def as_phrases(value: Any) -> str:
    """Parse a cell that holds a list of phrases, and return the list as a JSON string.

    The cell may be a real list, or a string such as `['a', 'b']`, `a; b`, `a | b` or `a, b`, or may have a
    phrase on each line. The result is a string because records are stored in string-only Parquet columns.
    """
    if isinstance(value, str):
        if value.strip().startswith(("['", '["', "[]")):
            value = [
                quoted[1] for quoted in re.findall(r"""(['"])(.*?)\1(?=\s*[,\]])""", _decode_escapes(value))
            ]
        else:
            value = value.split(next((mark for mark in ";|\n" if mark in value.strip()), ","))
    if not isinstance(value, list) or not all(isinstance(phrase, str) for phrase in value):
        raise Unusable("are not a list of phrases")
    return json.dumps([as_text(" ".join(phrase.split())) for phrase in value if phrase.strip()])


def _decode_escapes(cell: str) -> str:
    return re.sub(r"\\u([0-9a-f]{4})", lambda escape: chr(int(escape[1], 16)), cell)


@dataclass(frozen=True)
class Field:
    """A value that is read from each record, such as its id or its text.

    Attributes:
        name: The field's key in the records that the reader returns.
        aliases: Groups of other names for the column, in order of priority. The first group with a match is
            used. The field's name comes before all of them, unless it is listed as a group itself.
        convert: A function that converts a cell to the field's value, or raises `Unusable`.
        required: Whether a record without a value is rejected. Otherwise its value is None.
        column: The column that the user has named, which replaces the name and the aliases.
        flag: The command-line flag that names the column, for error messages.
        may_be_blank: Whether an empty cell gives "". The column must still exist.
        containers: The columns inside which an export or a trace may hold the value.
    """

    name: str
    aliases: tuple[tuple[str, ...], ...] = ()
    convert: Callable[[Any], Any] = as_text
    required: bool = True
    column: str | None = None
    flag: str | None = None
    may_be_blank: bool = False
    containers: tuple[str, ...] = ()

    def chosen(self, column: str | None) -> "Field":
        """Return a copy of this `Field` that reads its value from the input column that the user named.

        `column` is the value of a flag such as `--text-field`, or None if the flag was not given. The copy
        also stores the flag's name, for error messages.
        """
        return replace(self, column=column, flag=f"--{self.name}-field")

    def matches(self, columns: Sequence[str]) -> list[str]:
        """Return the names in `columns` that match this `Field`'s name or one of its aliases.

        If the user named a column, only that name is looked for, and then what the exports of reference
        managers call it. Case, spaces and punctuation are ignored.
        """
        if self.column in columns:
            return [column for column in columns if column == self.column]
        own_tier = [] if (self.name,) in self.aliases else [(self.name,)]
        tiers = [(self.column,), *names_of(self.column)] if self.column else [*own_tier, *self.aliases]
        found = (
            [column for column in columns if _normalized(column) in map(_normalized, tier)] for tier in tiers
        )
        return next(filter(None, found), [])

    def nested_in(self, columns: Sequence[str]) -> list[str]:
        """Return the columns within which the value may be, such as `outputs` for `outputs.answer`."""
        if self.column:
            return [column for column in parents_of(self.column) if column in columns]
        return [column for column in columns if column.strip().lower().partition(".")[0] in self.containers]


ID = Field("id", (("doc_id", "document_id", "article_id", "uid", "guid"),), as_id, required=False)
TEXT = Field(
    "text",
    (
        DOCUMENT_NAMES,
        ("context", "passage", "premise", "abstract", "news"),
        *names_of("abstract"),
        ("source",),
    ),
    containers=(INVERTED_ABSTRACT,),
)
KEYPHRASES = Field(
    "keyphrases", (("keywords", "keyphrase", "gold"), *names_of("keywords")), as_phrases, required=False
)


def _as_json(value: Any) -> Any:
    """Convert a value to types that JSON has. Dates and decimals become strings, and NaN becomes None."""
    return json.loads(
        _SURROGATE.sub("\ufffd", json.dumps(value, ensure_ascii=False, default=str)),
        parse_constant=lambda name: None,
    )


def _as_others(columns: dict[str, Any]) -> str:
    """Encode an input record's unused columns as a JSON object, leaving out those that are blank."""
    return json.dumps(
        {name: value for name, value in _as_json(columns).items() if value not in (None, "", [], {})},
        ensure_ascii=False,
    )


# Request this `Field` to get all of an input record's remaining columns, together as one JSON object.
OTHERS = Field("other columns", (), _as_others, required=False)
# Request this `Field` to get each record's location, such as "news.csv, line 12", for later error messages.
PLACE = Field("place of the record", required=False)


def kept_fields(columns: Sequence[str], flag: str = "--keep") -> list[Field]:
    """Return a `Field` for each input column that the user named with `--keep`, or another `flag`.

    The reader then extracts these columns, so that they can be copied to the output.
    """
    return [Field(_KEPT_PREFIX + name, (), _as_json, False, name, flag) for name in dict.fromkeys(columns)]


def is_kept(field_name: str) -> bool:
    """Return whether this name stands for an input column that `--keep` copies to the output."""
    return field_name.startswith(_KEPT_PREFIX)


def kept_columns(record: Mapping[str, Any]) -> dict[str, Any]:
    """Return the values of an input record that `--keep` names, by their columns."""
    return {name.removeprefix(_KEPT_PREFIX): value for name, value in record.items() if is_kept(name)}


def with_kept(result: dict[str, Any], record: dict[str, Any]) -> dict[str, Any]:
    """Copy the columns that the user named with `--keep` from an input record into its result.

    If the result already has a key of that name, such as `score`, the copy is named `input_score`.
    """
    kept = kept_columns(record).items()
    return result | {f"input_{name}" if name in result else name: value for name, value in kept}


@lru_cache(maxsize=4096)
def _normalized(name: str) -> str:
    """Return a column's name in lower case, without spaces and punctuation."""
    return re.sub(r"[\W_]+", "", name).casefold() or name


def quoted_names(columns: Iterable[str]) -> str:
    """Return up to 15 names, quoted and separated by commas, for a message."""
    names = [repr(column[:40]) for column in columns]
    return ", ".join(names[:15]) + (", …" if len(names) > 15 else "") if names else "none"


def missing_column(fields: Sequence[Field], columns: Sequence[str], may_be_nested: bool = True) -> str | None:
    """Return an error message if a file lacks a needed column, and otherwise None.

    `columns` has the file's column names, and `fields` describes the values to read, such as id and text. A
    field's column is needed if the field is required, or if the user named the column with a flag such as
    `--id-field`. With `may_be_nested`, a column that may hold the value inside it is enough.
    """
    for field in fields:
        is_needed = field.required or field.column
        if is_needed and not (field.matches(columns) or (may_be_nested and field.nested_in(columns))):
            wanted = repr(field.column) if field.column else f"for the {field.name}"
            fix = f"name the right one with {field.flag}" if field.flag else f"call one {field.name!r}"
            return f"no column {wanted} among {quoted_names(columns)}: {fix}"
    return None


def has_columns(fields: Sequence[Field], columns: Sequence[str]) -> bool:
    """Return whether a file's column names, `columns`, cover all the required `fields`, such as the text.

    If every field is optional, at least one field must match a column.
    """
    is_any_found = any(field.matches(columns) or field.nested_in(columns) for field in fields)
    return is_any_found and not missing_column(fields, columns)


def choose_columns(fields: Sequence[Field], columns: Sequence[str], place: str) -> dict[str, str]:
    """Choose the input column for each of the values to read (`fields`), as in {"text": "body"}.

    If a needed column is missing, raise `Unusable`, which rejects only the current record. If several columns
    fit one value, raise an error that refuses the whole file. `place` is the file's name for that message.
    """
    if problem := missing_column(fields, columns, may_be_nested=False):
        raise Unusable(problem)
    chosen = {}
    for field in fields:
        found = field.matches(columns)
        if len(found) > 1:
            raise SilversmithError(
                f"{place}: the {field.name} could be in any of {quoted_names(found)}. "
                + (
                    f"Choose with {field.flag}."
                    if len(set(found)) > 1 and field.flag
                    else "Rename all but one."
                )
            )
        if found:
            chosen[field.name] = found[0]
    return chosen
