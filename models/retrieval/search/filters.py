"""Conditions on the documents' own fields, such as `year>=2020`."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow.compute as pc

from silversmith.errors import SilversmithError
from silversmith.models.retrieval.index.field_values import (
    as_cell_text,
    date_parts,
    first_moment,
    last_moment,
    reading_of,
)
from silversmith.models.retrieval.index.fields import DATE, FIRST, NUMBER, SECOND, TEXT, TypedField

Where = str | Iterable[str] | Mapping[str, Any]

_RELATION = r">=|<=|!=|==|[=<>≥≤≠]"
_CONDITION = re.compile(rf"(.+?)({_RELATION})\s*(.+)", re.S)
_SPELLINGS = {"==": "=", "≥": ">=", "≤": "<=", "≠": "!="}
_TEXT_ORDERS = {"<": pc.less, "<=": pc.less_equal, ">": pc.greater, ">=": pc.greater_equal}
_TRUTHS = {word: (word, word.title(), word.upper()) for word in ("true", "false")}
# A value that starts with a relation, or that goes on with another condition.
_HOLDS_CONDITION = re.compile(rf"^(?:{_RELATION})|[\s,;&][^\s,;&<>=]+\s?(?:{_RELATION})")
_ALTERNATIVES = re.compile(r"(?i)\s(?:or|and)\s|[,;|]")
_RANGE = re.compile(r"(\d[\d.]*?) ?(?:-|–|\.\.+|:|to) ?(\d[\d.]*)")


def _refusal(field: TypedField, text: str) -> SilversmithError:
    """The error for a value that is not of the field's type, with the likeliest fix."""
    name = field.name
    if _HOLDS_CONDITION.search(text):
        fix = f'Give each condition by itself, in a list and not a dict: "{name}>=A" "{name}<B".'
    elif ends := _RANGE.fullmatch(text):
        fix = f'For a range, give two conditions: "{name}>={ends[1]}" "{name}<={ends[2]}".'
    else:
        form = {NUMBER: "a number as 1234.5", DATE: "a date as 2024-01-31", TEXT: "it as the field does"}
        fix = f'Give one value, and write {form[field.kind]}. For alternatives, give "{name}=A" "{name}=B".'
    return SilversmithError(
        f"The field {name!r} holds values such as {field.example(field.is_read)}, which cannot be compared "
        f"with {text[:80]!r}. {fix}"
    )


def _number_bound(field: TypedField, value: Any) -> float | None:
    """A point is a decimal point, unless the field has decimal commas. A comma needs the field's example."""
    if not (reading := reading_of(value)) or reading.is_date:
        return None
    if reading.second in (None, reading.first):
        return reading.first
    if "," in str(value):
        return {FIRST: reading.first, SECOND: reading.second, None: None}[field.convention]
    return reading.second if reading.first is None else None if field.convention == SECOND else reading.first


def _bounds(field: TypedField, value: Any) -> tuple[float, float] | None:
    """The least and the greatest that a value stands for: 2021 is a whole year among dates."""
    if field.kind == DATE:
        month_first, day_first = date_parts(as_cell_text(value))
        parts = month_first or day_first
        if month_first and day_first and month_first != day_first:
            parts = {FIRST: month_first, SECOND: day_first, None: None}[field.convention]
        return (first_moment(parts), last_moment(parts)) if parts else None
    number = _number_bound(field, value) if field.kind == NUMBER else None
    return None if number is None else (number, number)


def _spelled_as(field: TypedField, text: str) -> np.ndarray:
    spellings = _TRUTHS.get(text.lower(), (text,))
    return np.logical_or.reduce([pc.equal(field.texts, spelling).to_numpy() for spelling in spellings])


def _is_misread(field: TypedField, text: str) -> bool:
    """Whether a text that no cell has was meant as something else than one value."""
    if _HOLDS_CONDITION.search(text):
        return True
    if re.search(r"\d", text) and (field.is_mostly_read or (reading_of(text) and field.unreadable.all())):
        return True
    pieces = [piece.strip(" '\"[]()") for piece in _ALTERNATIVES.split(text)]
    return pieces != [text] and all(_spelled_as(field, piece).any() for piece in pieces)


def _equal(field: TypedField, value: Any) -> np.ndarray:
    text = as_cell_text(value)
    same_text = _spelled_as(field, text)
    # A code such as 007 is text.
    is_code = field.kind != DATE and re.fullmatch(r"0\d+", text) and same_text.any()
    if is_code or not (bounds := _bounds(field, value)):
        if not same_text.any() and _is_misread(field, text):
            raise _refusal(field, text)
        return same_text
    least, greatest = bounds
    may_be_equal = ((least <= field.readings) & (field.readings <= greatest)).any(0)
    if (doubtful := may_be_equal & field.ambiguous & ~same_text).any():
        raise SilversmithError(field.ambiguity(doubtful))
    if field.kind == DATE and field.is_mostly_read and field.unreadable.any():
        raise SilversmithError(field.obstacle())
    equal = (least <= field.values) & (field.values <= greatest)
    if same_text.any() and (equal & ~field.is_plain_number).any():
        # Where a field has both 7 and 007, they are different codes.
        equal &= ~field.spelled(r"^0\d+$")
    if same_text.any() and re.fullmatch(r"\d+\.\d+", text):
        # Where a field has both 3.1 and 3.10, they are different versions.
        equal &= ~field.spelled(r"^\d+\.\d+$")
    return equal | same_text


def _text_in_order(field: TypedField, relation: str, text: str) -> np.ndarray:
    """Digits are in order as text only where all values have one shape, such as 2021-Q3 or A0017."""
    has_digits = re.search(r"\d", text)
    if has_digits:
        shape = re.sub(r"\d", r"\\d", re.sub(r"[^\w]", ".", text))
        starts_with_largest = re.match(r"\d{4}", text) or len(re.findall(r"\d+", text)) == 1
        is_sortable = starts_with_largest and (field.spelled(rf"^{shape}$") == field.unreadable).all()
        if not (is_sortable and field.unreadable.any()) or field.is_read.any():
            raise _refusal(field, text)
    if field.is_mostly_read or _HOLDS_CONDITION.search(text):
        raise _refusal(field, text)
    in_order = _TEXT_ORDERS[relation](pc.utf8_slice_codeunits(field.texts, 0, len(text)), text).to_numpy()
    return in_order & field.unreadable if has_digits else in_order


def _in_order(field: TypedField, relation: str, text: str) -> np.ndarray:
    if not reading_of(text):
        return _text_in_order(field, relation, text)
    if obstacle := field.obstacle():
        raise SilversmithError(obstacle)
    if not (bounds := _bounds(field, text)):
        raise _refusal(field, text)
    (least, greatest), values = bounds, field.values
    if relation in ("<", ">="):
        return values < least if relation == "<" else values >= least
    return values > greatest if relation == ">" else values <= greatest


@dataclass(frozen=True)
class Condition:
    """`=` holds if any value of the field is among the `values`, and `!=` if none is."""

    name: str
    relation: str
    values: tuple[Any, ...]

    def met_in(self, field: TypedField, documents: int) -> np.ndarray:
        """Whether each of the index's documents meets the condition."""
        met = np.zeros(documents, bool)
        for value in self.values:
            is_order = self.relation in _TEXT_ORDERS
            cells = _in_order(field, self.relation, value) if is_order else _equal(field, value)
            met[field.documents[cells]] = True
        return met != (self.relation == "!=")


def _parsed(condition: str) -> Condition:
    if not (match := _CONDITION.fullmatch(str(condition).strip())) or match[3][0] in "<>=":
        raise SilversmithError(
            f"{condition!r} is no condition. Write a field, one of = != < <= > >=, and a value, in quotes: "
            '"year>=2020".'
        )
    return Condition(match[1].rstrip(), _SPELLINGS.get(match[2], match[2]), (match[3],))


def _choices(name: str, value: Any) -> tuple[Any, ...]:
    is_one = isinstance(value, str | Mapping) or not isinstance(value, Iterable)
    choices = (value,) if is_one else tuple(value)
    if wrong := [choice for choice in choices if choice is None or isinstance(choice, Mapping)]:
        raise SilversmithError(
            f"{wrong[0]!r} is no value of the field {name!r}. A dict has values that a field must equal. "
            f'Write any other condition as text: "{name}>=2020".'
        )
    return choices


def conditions(where: Where) -> list[Condition]:
    """All must hold. Several `=` on one field are one condition, which any of their values meets."""
    if isinstance(where, Mapping):
        return [Condition(name, "=", _choices(name, value)) for name, value in where.items()]
    parsed = list(map(_parsed, [where] if isinstance(where, str) else where))
    choices: dict[str, list[str]] = {}
    for condition in (condition for condition in parsed if condition.relation == "="):
        choices.setdefault(condition.name, []).extend(condition.values)
    return [*conditions(choices), *(condition for condition in parsed if condition.relation != "=")]
