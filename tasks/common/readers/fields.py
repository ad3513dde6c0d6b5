"""Which column holds what, and the values that it may have."""

import json
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from silversmith.errors import SilversmithError
from silversmith.models.input_checks import DOCUMENT_NAMES

MAX_CHARACTERS = 16 * 2**20

_KEPT = "kept column "
_MISSING = ("[]", "nan", "NaN", "NA", "N/A", "#N/A", "<NA>", "None", "null", "NULL")
_SURROGATE = re.compile("[\ud800-\udfff]")


class Unusable(ValueError):
    """Why one record cannot be used."""


def as_text(value: Any) -> str:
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
    # JSON can spell half a character, which no file can hold.
    return _SURROGATE.sub("\ufffd", value)


def as_text_or_blank(value: Any) -> str:
    """What pandas, R and databases write for a missing value is no text."""
    return "" if str(value).strip() in _MISSING else as_text(value)


def as_id(value: Any) -> str | int:
    return value if type(value) is int else as_text(str(value))


def as_phrases(value: Any) -> str:
    """A list, or one cell that holds a list in any usual way. Shards hold strings, so it comes as JSON."""
    if isinstance(value, str):
        if value.strip().startswith(("['", '["', "[]")):
            value = [quoted[1] for quoted in re.findall(r"""(['"])(.*?)\1(?=\s*[,\]])""", _unescaped(value))]
        else:
            value = value.split(next((mark for mark in ";|\n" if mark in value.strip()), ","))
    if not isinstance(value, list) or not all(isinstance(phrase, str) for phrase in value):
        raise Unusable("are not a list of phrases")
    return json.dumps([as_text(" ".join(phrase.split())) for phrase in value if phrase.strip()])


def _unescaped(cell: str) -> str:
    return re.sub(r"\\u([0-9a-f]{4})", lambda escape: chr(int(escape[1], 16)), cell)


@dataclass(frozen=True)
class Field:
    """A value of each record. Of the tiers of `aliases`, the first with a match names its column.

    The field's own name is the first tier, unless it is one of the others. One that `may_be_blank` needs its
    column, and an empty cell gives "".
    """

    name: str
    aliases: tuple[tuple[str, ...], ...] = ()
    convert: Callable[[Any], Any] = as_text
    required: bool = True
    column: str | None = None
    flag: str | None = None
    may_be_blank: bool = False

    def chosen(self, column: str | None) -> "Field":
        """The field in a command that has a flag for its column. Only then does advice name that flag."""
        return replace(self, column=column, flag=f"--{self.name}-field")

    def matches(self, columns: Sequence[str]) -> list[str]:
        if self.column in columns:
            return [column for column in columns if column == self.column]
        own = [] if (self.name,) in self.aliases else [(self.name,)]
        tiers = [(self.column,)] if self.column else [*own, *self.aliases]
        found = ([column for column in columns if _plain(column) in map(_plain, tier)] for tier in tiers)
        return next(filter(None, found), [])


ID = Field("id", (("doc_id", "document_id", "article_id", "uid", "guid"),), as_id, required=False)
# What Zotero, Europe PMC and ASReview call an abstract.
ABSTRACT_NAMES = ("abstract_note", "abstract_text", "notes_abstract")
TEXT = Field(
    "text",
    (
        DOCUMENT_NAMES,
        ("context", "passage", "premise", "abstract", "news"),
        ABSTRACT_NAMES,
        ("source",),
    ),
)
KEYPHRASES = Field(
    "keyphrases", (("keywords", "keyphrase", "author_keywords", "gold"),), as_phrases, required=False
)


def _as_json(value: Any) -> Any:
    """Parquet has dates, decimals and NaN, which JSON lacks."""
    return json.loads(
        _SURROGATE.sub("\ufffd", json.dumps(value, ensure_ascii=False, default=str)),
        parse_constant=lambda name: None,
    )


def _as_others(columns: dict[str, Any]) -> str:
    """Blank cells are left out."""
    return json.dumps(
        {name: value for name, value in _as_json(columns).items() if value not in (None, "", [], {})},
        ensure_ascii=False,
    )


# All the columns that no other field has, as a JSON object.
OTHERS = Field("other columns", (), _as_others, required=False)
# The record's file and line, for a message that a later step may have to give.
PLACE = Field("place of the record", required=False)


def kept_fields(columns: Sequence[str]) -> list[Field]:
    return [Field(_KEPT + name, (), _as_json, False, name, "--keep") for name in dict.fromkeys(columns)]


def is_kept(field_name: str) -> bool:
    return field_name.startswith(_KEPT)


def with_kept(result: dict[str, Any], record: dict[str, Any]) -> dict[str, Any]:
    """The result with the record's kept columns. A name that the result has too gets `input_` before it."""
    kept = {name.removeprefix(_KEPT): value for name, value in record.items() if is_kept(name)}
    return result | {f"input_{name}" if name in result else name: value for name, value in kept.items()}


@lru_cache(maxsize=4096)
def _plain(name: str) -> str:
    return re.sub(r"[\W_]+", "", name).casefold() or name


def listed(columns: Iterable[str]) -> str:
    names = [repr(column[:40]) for column in columns]
    return ", ".join(names[:15]) + (", …" if len(names) > 15 else "") if names else "none"


def missing_column(fields: Sequence[Field], columns: Sequence[str]) -> str | None:
    """What to tell the user if a column that is needed is not there."""
    for field in fields:
        if (field.required or field.column) and not field.matches(columns):
            wanted = repr(field.column) if field.column else f"for the {field.name}"
            fix = f"name the right one with {field.flag}" if field.flag else f"call one {field.name!r}"
            return f"no column {wanted} among {listed(columns)}: {fix}"
    return None


def has_columns(fields: Sequence[Field], columns: Sequence[str]) -> bool:
    """Whether these could be the names of a table's columns."""
    return not missing_column(fields, columns) and any(field.matches(columns) for field in fields)


def choose_columns(fields: Sequence[Field], columns: Sequence[str], place: str) -> dict[str, str]:
    """The column of each field that has one."""
    if problem := missing_column(fields, columns):
        raise Unusable(problem)
    chosen = {}
    for field in fields:
        found = field.matches(columns)
        if len(found) > 1:
            raise SilversmithError(
                f"{place}: the {field.name} could be in any of {listed(found)}. "
                + (
                    f"Choose with {field.flag}."
                    if len(set(found)) > 1 and field.flag
                    else "Rename all but one."
                )
            )
        if found:
            chosen[field.name] = found[0]
    return chosen
