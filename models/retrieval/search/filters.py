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
# Detects a filter value that itself contains a comparison, which is probably a user's mistake: ">=2021" in
# {"year": ">=2021"}, or "2019 and year<2021" in "year>2019 and year<2021".
_HOLDS_CONDITION = re.compile(rf"^(?:{_RELATION})|[\s,;&][^\s,;&<>=]+\s?(?:{_RELATION})")
_ALTERNATIVES = re.compile(r"(?i)\s(?:or|and)\s|[,;|]")
_RANGE = re.compile(r"(\d[\d.]*?) ?(?:-|–|\.\.+|:|to) ?(\d[\d.]*)")


def _type_error(field: TypedField, text: str) -> SilversmithError:
    """Build the error for a filter value that cannot be compared with the field, as in `year=2019-2021`.

    The message suggests the likeliest fix, such as writing a range as two conditions.
    """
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
    """Parse the number in a filter such as `price<1,234`. Return None if it is no number or is ambiguous.

    "1,234" is read in the format of the field's own values, and gives None if that format is unknown. "1.234"
    is read with a decimal point, but gives None if the field uses decimal commas.
    """
    if not (reading := reading_of(value)) or reading.is_date:
        return None
    if reading.second in (None, reading.first):
        return reading.first
    if "," in str(value):
        return {FIRST: reading.first, SECOND: reading.second, None: None}[field.convention]
    return reading.second if reading.first is None else None if field.convention == SECOND else reading.first


def _bounds(field: TypedField, value: Any) -> tuple[float, float] | None:
    """Return the lowest and the highest value that a filter's value covers, or None if it does not parse.

    In a field of dates, "2021" covers that whole year. A number covers only itself.
    """
    if field.kind == DATE:
        month_first, day_first = date_parts(as_cell_text(value))
        parts = month_first or day_first
        if month_first and day_first and month_first != day_first:
            parts = {FIRST: month_first, SECOND: day_first, None: None}[field.convention]
        return (first_moment(parts), last_moment(parts)) if parts else None
    number = _number_bound(field, value) if field.kind == NUMBER else None
    return None if number is None else (number, number)


def _has_text(field: TypedField, text: str) -> np.ndarray:
    """Return a mask of the field's values that equal `text`. "true", "True" and "TRUE" match each other.

    The same holds for "false". Any other text must match exactly.
    """
    spellings = _BOOLEANS.get(text.lower(), (text,))
    return np.logical_or.reduce([pc.equal(field.texts, spelling).to_numpy() for spelling in spellings])


def _is_likely_mistake(field: TypedField, text: str) -> bool:
    """Return whether an `=` filter that matched nothing looks mistyped, and so should raise an error.

    It does if its value contains a comparison (">=2021"), lists several of the field's values ("Nature or
    Science"), or is a malformed number ("2019-2021" for a year).
    """
    if _HOLDS_CONDITION.search(text):
        return True
    if re.search(r"\d", text) and (field.is_mostly_parsed or (reading_of(text) and field.is_unparsed.all())):
        return True
    pieces = [piece.strip(" '\"[]()") for piece in _ALTERNATIVES.split(text)]
    return pieces != [text] and all(_has_text(field, piece).any() for piece in pieces)


def _equal(field: TypedField, value: Any) -> np.ndarray:
    """Return a mask of the field's values that equal `value`, compared as numbers, as dates or as text."""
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
        # The filter's value, say 7, occurs in the field exactly as written. Zero-padded values such as 007
        # are then taken to be different codes, and do not match.
        equal &= ~field.matches(r"^0\d+$")
    if same_text.any() and re.fullmatch(r"\d+\.\d+", text):
        # The filter's value, say 3.1, occurs in the field exactly as written. Other spellings such as 3.10
        # are then taken to be different version numbers, and do not match.
        equal &= ~field.matches(r"^\d+\.\d+$")
    return equal | same_text


def _compare_as_text(field: TypedField, relation: str, text: str) -> np.ndarray:
    """Apply `<`, `<=`, `>` or `>=` alphabetically, and return a mask of the field's values that pass.

    Alphabetical order misplaces numbers ("A10" < "A9"). If `text` has digits, this therefore raises an error
    unless the field's values share one fixed-width format, such as 2021-Q3 or A0017.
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
    """Return a mask of the field's values that pass a comparison (<, <=, > or >=) with the value `text`."""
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
    """Return the allowed values, as a tuple, for an entry of a dict filter such as {"year": [2020, 2021]}."""
    is_single = isinstance(value, str | Mapping) or not isinstance(value, Iterable)
    choices = (value,) if is_single else tuple(value)
    if wrong := [choice for choice in choices if choice is None or isinstance(choice, Mapping)]:
        raise SilversmithError(
            f"{wrong[0]!r} is no value of the field {name!r}. A dict has values that a field must equal. "
            f'Write any other condition as text: "{name}>=2020".'
        )
    return choices


def parse_conditions(where: Where) -> list[Condition]:
    """Parse a search's `where` argument into conditions, all of which a document must meet.

    Several `=` conditions on the same field are alternatives: ["year=2020", "year=2021"] accepts either year.
    """
    if isinstance(where, Mapping):
        return [Condition(name, "=", _choices(name, value)) for name, value in where.items()]
    parsed = list(map(_parse, [where] if isinstance(where, str) else where))
    choices: dict[str, list[str]] = {}
    for condition in (condition for condition in parsed if condition.relation == "="):
        choices.setdefault(condition.name, []).extend(condition.values)
    return [*parse_conditions(choices), *(condition for condition in parsed if condition.relation != "=")]
