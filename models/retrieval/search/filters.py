"""Filter documents by conditions on their metadata fields, such as `year>=2020`."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow.compute as pc

from silversmith.errors import SilversmithError
from silversmith.models.retrieval.index.collection import Collection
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
_BOOLEANS = {word: (word, word.title(), word.upper()) for word in ("true", "false")}
# Matches a value that hides a condition, such as ">=2021" or "2019 and year<2021".
_HOLDS_CONDITION = re.compile(rf"^(?:{_RELATION})|[\s,;&][^\s,;&<>=]+\s?(?:{_RELATION})")
_ALTERNATIVES = re.compile(r"(?i)\s(?:or|and)\s|[,;|]")
_RANGE = re.compile(r"(\d[\d.]*?) ?(?:-|–|\.\.+|:|to) ?(\d[\d.]*)")


def _type_error(field: TypedField, text: str) -> SilversmithError:
    """Build the error for a value that does not fit the field's type, with the likeliest fix."""
    name = field.name
    if _HOLDS_CONDITION.search(text):
        fix = f'Give each condition by itself, in a list and not a dict: "{name}>=A" "{name}<B".'
    elif ends := _RANGE.fullmatch(text):
        fix = f'For a range, give two conditions: "{name}>={ends[1]}" "{name}<={ends[2]}".'
    else:
        form = {NUMBER: "a number as 1234.5", DATE: "a date as 2024-01-31", TEXT: "it as the field does"}
        fix = f'Give one value, and write {form[field.kind]}. For alternatives, give "{name}=A" "{name}=B".'
    return SilversmithError(
        f"The field {name!r} holds values such as {field.example(field.is_parsed)}, which cannot be compared "
        f"with {text[:80]!r}. {fix}"
    )


def _number_bound(field: TypedField, value: Any) -> float | None:
    """Parse the number in a condition, or return None if it is no number or is ambiguous.

    An ambiguous 1.234 has a decimal point, unless the field uses decimal commas. An ambiguous 1,234 is read
    by the field's convention, if the field has one.
    """
    if not (reading := reading_of(value)) or reading.is_date:
        return None
    if reading.second in (None, reading.first):
        return reading.first
    if "," in str(value):
        return {FIRST: reading.first, SECOND: reading.second, None: None}[field.convention]
    return reading.second if reading.first is None else None if field.convention == SECOND else reading.first


def _bounds(field: TypedField, value: Any) -> tuple[float, float] | None:
    """Return the range that a condition's value stands for: among dates, 2021 is that whole year."""
    if field.kind == DATE:
        month_first, day_first = date_parts(as_cell_text(value))
        parts = month_first or day_first
        if month_first and day_first and month_first != day_first:
            parts = {FIRST: month_first, SECOND: day_first, None: None}[field.convention]
        return (first_moment(parts), last_moment(parts)) if parts else None
    number = _number_bound(field, value) if field.kind == NUMBER else None
    return None if number is None else (number, number)


def _has_text(field: TypedField, text: str) -> np.ndarray:
    """Return a mask of the cells that equal the text. True and false match in any usual case."""
    spellings = _BOOLEANS.get(text.lower(), (text,))
    return np.logical_or.reduce([pc.equal(field.texts, spelling).to_numpy() for spelling in spellings])


def _is_likely_mistake(field: TypedField, text: str) -> bool:
    """Return whether a value that no cell has looks like a condition, a list or a malformed number."""
    if _HOLDS_CONDITION.search(text):
        return True
    if re.search(r"\d", text) and (field.is_mostly_parsed or (reading_of(text) and field.is_unparsed.all())):
        return True
    pieces = [piece.strip(" '\"[]()") for piece in _ALTERNATIVES.split(text)]
    return pieces != [text] and all(_has_text(field, piece).any() for piece in pieces)


def _equal(field: TypedField, value: Any) -> np.ndarray:
    """Return a mask of the cells that equal the value as a number, as a date or as text."""
    text = as_cell_text(value)
    same_text = _has_text(field, text)
    # A code with a leading zero, such as 007, is compared as text.
    is_code = field.kind != DATE and re.fullmatch(r"0\d+", text) and same_text.any()
    if is_code or not (bounds := _bounds(field, value)):
        if not same_text.any() and _is_likely_mistake(field, text):
            raise _type_error(field, text)
        return same_text
    least, greatest = bounds
    may_be_equal = ((least <= field.readings) & (field.readings <= greatest)).any(0)
    if (doubtful := may_be_equal & field.is_ambiguous & ~same_text).any():
        raise SilversmithError(field.ambiguity_message(doubtful))
    if field.kind == DATE and field.is_mostly_parsed and field.is_unparsed.any():
        raise SilversmithError(field.order_error())
    equal = (least <= field.values) & (field.values <= greatest)
    if same_text.any() and (equal & ~field.is_plain_number).any():
        # Where a field has both 7 and 007, they are different codes.
        equal &= ~field.matches(r"^0\d+$")
    if same_text.any() and re.fullmatch(r"\d+\.\d+", text):
        # Where a field has both 3.1 and 3.10, they are different versions.
        equal &= ~field.matches(r"^\d+\.\d+$")
    return equal | same_text


def _compare_as_text(field: TypedField, relation: str, text: str) -> np.ndarray:
    """Return a mask of the cells that stand in the relation to the text, in alphabetical order.

    Text with digits is refused unless all the values have one sortable shape, such as 2021-Q3 or A0017.
    """
    has_digits = re.search(r"\d", text)
    if has_digits:
        shape = re.sub(r"\d", r"\\d", re.sub(r"[^\w]", ".", text))
        starts_with_largest = re.match(r"\d{4}", text) or len(re.findall(r"\d+", text)) == 1
        is_sortable = starts_with_largest and (field.matches(rf"^{shape}$") == field.is_unparsed).all()
        if not (is_sortable and field.is_unparsed.any()) or field.is_parsed.any():
            raise _type_error(field, text)
    if field.is_mostly_parsed or _HOLDS_CONDITION.search(text):
        raise _type_error(field, text)
    in_order = _TEXT_ORDERS[relation](pc.utf8_slice_codeunits(field.texts, 0, len(text)), text).to_numpy()
    return in_order & field.is_unparsed if has_digits else in_order


def _compare(field: TypedField, relation: str, text: str) -> np.ndarray:
    """Return a mask of the cells that stand in the relation (<, <=, > or >=) to a condition's value."""
    if not reading_of(text):
        return _compare_as_text(field, relation, text)
    if message := field.order_error():
        raise SilversmithError(message)
    if not (bounds := _bounds(field, text)):
        raise _type_error(field, text)
    (least, greatest), values = bounds, field.values
    if relation in ("<", ">="):
        return values < least if relation == "<" else values >= least
    return values > greatest if relation == ">" else values <= greatest


@dataclass(frozen=True)
class Condition:
    """A condition on the field `name`.

    `=` holds if any of a document's values for the field is among `values`, and `!=` holds if none is.
    """

    name: str
    relation: str
    values: tuple[Any, ...]

    def mask(self, collection: Collection) -> np.ndarray:
        """Return a mask of the documents that meet the condition."""
        field, met = collection.field(self.name), np.zeros_like(collection.live)
        for value in self.values:
            is_order = self.relation in _TEXT_ORDERS
            cells = _compare(field, self.relation, value) if is_order else _equal(field, value)
            met[field.documents[cells]] = True
        return met != (self.relation == "!=")


def _parse(condition: str) -> Condition:
    if not (match := _CONDITION.fullmatch(str(condition).strip())) or match[3][0] in "<>=":
        raise SilversmithError(
            f"{condition!r} is no condition. Write a field, one of = != < <= > >=, and a value, in quotes: "
            '"year>=2020".'
        )
    return Condition(match[1].rstrip(), _SPELLINGS.get(match[2], match[2]), (match[3],))


def _choices(name: str, value: Any) -> tuple[Any, ...]:
    """Return the values that a dict's entry allows for a field: a single value, or a list of them."""
    is_single = isinstance(value, str | Mapping) or not isinstance(value, Iterable)
    choices = (value,) if is_single else tuple(value)
    if wrong := [choice for choice in choices if choice is None or isinstance(choice, Mapping)]:
        raise SilversmithError(
            f"{wrong[0]!r} is no value of the field {name!r}. A dict has values that a field must equal. "
            f'Write any other condition as text: "{name}>=2020".'
        )
    return choices


def parse_conditions(where: Where) -> list[Condition]:
    """Parse `where` into conditions, all of which must hold.

    Several `=` conditions on one field are merged into one, which any of their values meets.
    """
    if isinstance(where, Mapping):
        return [Condition(name, "=", _choices(name, value)) for name, value in where.items()]
    parsed = list(map(_parse, [where] if isinstance(where, str) else where))
    choices: dict[str, list[str]] = {}
    for condition in (condition for condition in parsed if condition.relation == "="):
        choices.setdefault(condition.name, []).extend(condition.values)
    return [*parse_conditions(choices), *(condition for condition in parsed if condition.relation != "=")]
