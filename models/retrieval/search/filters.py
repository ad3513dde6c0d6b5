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
# A field and its value as hits show them, "year: 2021". A name may have a colon of its own, as "dc:date"
# does.
_AS_SHOWN = re.compile(r"(.+?)(:(?=\s)|:(?!.*:\s))\s*(.+)", re.S)
_SPELLINGS = {":": "=", "==": "=", "≥": ">=", "≤": "<=", "≠": "!="}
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
    """Parse the number in a filter such as `price<1,234`. Return None if it is invalid or ambiguous.

    The filtered `field`'s number format decides what a separator means:
    - "1,234" is read in the field's format, and gives None if that format is unknown.
    - "1.234" is read with a decimal point, and gives None if the field uses decimal commas.
    """
    if not (reading := reading_of(value)) or reading.is_date:
        return None
    if reading.second in (None, reading.first):
        return reading.first
    if "," in str(value):
        return {FIRST: reading.first, SECOND: reading.second, None: None}[field.convention]
    return reading.second if reading.first is None else None if field.convention == SECOND else reading.first


def _bounds(field: TypedField, value: Any) -> tuple[float, float] | None:
    """Return the (lowest, highest) range that the value in a metadata filter stands for.

    If `field` holds dates, "2021" stands for that whole year. A number stands only for itself. Return None if
    the value does not parse.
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
    """Return a mask of a metadata field's values that are exactly `text`.

    Booleans are the exception: "true", "True" and "TRUE" match each other, and likewise for "false".
    """
    spellings = _BOOLEANS.get(text.lower(), (text,))
    return np.logical_or.reduce([pc.equal(field.texts, spelling).to_numpy() for spelling in spellings])


def _is_likely_mistake(field: TypedField, text: str) -> bool:
    """Return whether a filter `field=text`, which matched no document, was probably written wrongly.

    The caller then raises an error. Typical mistakes in `text` are a comparison (">=2021"), a list of values
    ("Nature or Science"), and a malformed number ("2019-2021" for a year).
    """
    if _HOLDS_CONDITION.search(text):
        return True
    if re.search(r"\d", text) and (field.is_mostly_parsed or (reading_of(text) and field.is_unparsed.all())):
        return True
    pieces = [piece.strip(" '\"[]()") for piece in _ALTERNATIVES.split(text)]
    return pieces != [text] and all(_has_text(field, piece).any() for piece in pieces)


def _equal(field: TypedField, value: Any) -> np.ndarray:
    """Return a mask of a metadata field's values that equal `value`, as numbers, as dates or as text."""
    text = as_cell_text(value)
    same_text = _has_text(field, text)
    # A long id is compared as text, since a float would not tell it from its neighbours.
    if re.fullmatch(r"-?\d{16,}", text):
        return same_text
    # So is a code with a leading zero, such as 007.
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
        # If a filter asks for 7 and some document has exactly "7", treat a zero-padded "007" as a different
        # code, which does not match.
        equal &= ~field.matches(r"^0\d+$")
    if same_text.any() and re.fullmatch(r"\d+\.\d+", text):
        # If a filter asks for 3.1 and some document has exactly "3.1", treat "3.10" as a different version
        # number, which does not match.
        equal &= ~field.matches(r"^\d+\.\d+$")
    return equal | same_text


def _compare_as_text(field: TypedField, relation: str, text: str) -> np.ndarray:
    """Compare a metadata field's values with `text` alphabetically, and return a mask of those that pass.

    `relation` is "<", "<=", ">" or ">=". Alphabetical order misplaces numbers ("A10" < "A9"). So if `text`
    has digits, the values must share one fixed-width format such as 2021-Q3, or this raises an error.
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
    """Return a mask of a metadata field's values that pass a filter such as `year>=2020`.

    In that example, `relation` is ">=" and `text` is "2020".
    """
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
    """A search filter on one metadata field. `year>=2020` is `Condition("year", ">=", ("2020",))`.

    A document may have several values for a field, such as several authors. The operator "=" matches if any
    of the document's values is in `values`, and "!=" matches if none is.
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
    text = str(condition).strip()
    if not (match := _CONDITION.fullmatch(text) or _AS_SHOWN.fullmatch(text)) or match[3][0] in "<>=":
        raise SilversmithError(
            f"{condition!r} is no condition. Write a field, one of = != < <= > >=, and a value, in quotes: "
            '"year>=2020".'
        )
    return Condition(match[1].rstrip(), _SPELLINGS.get(match[2], match[2]), (match[3],))


def _choices(name: str, value: Any) -> tuple[Any, ...]:
    """Return the values that a dict filter allows for one metadata field, as a tuple.

    {"year": [2020, 2021]} gives (2020, 2021), and {"year": 2020} gives (2020,).
    """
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
