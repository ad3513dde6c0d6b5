"""Conditions on the documents' own fields, such as `year>=2020`."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from silversmith.errors import SilversmithError
from silversmith.models.retrieval.segment import Segment

Where = str | Iterable[str] | Mapping[str, Any]

# A row for each value of each field of each document. `number` is null unless the text spells one.
CELL = pa.schema({"document": pa.uint32(), "name": pa.string(), "text": pa.string(), "number": pa.float64()})

_CONDITION = re.compile(r"(.+?)(>=|<=|!=|==|[=<>≥≤≠])\s*(.+)", re.S)
_SPELLINGS = {"==": "=", "≥": ">=", "≤": "<=", "≠": "!="}
_TRUTHS = {word: (word, word.title(), word.upper()) for word in ("true", "false")}
_ORDERS = {"<": pc.less, "<=": pc.less_equal, ">": pc.greater, ">=": pc.greater_equal}
# A code such as 007, or an id too long for a float, is text.
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,14})(?:\.[0-9]+)?(?:[eE][-+]?[0-9]{1,2})?")


def _number(text: str) -> float | None:
    return float(text) if _NUMBER.fullmatch(text) else None


def _text(value: Any) -> str:
    return json.dumps(value) if isinstance(value, bool) else str(value).strip()


def cells(value: Any, name: str = "") -> Iterator[tuple[str, str, float | None]]:
    """A record's values with their names. Each item of a list is one, and a nested name has dots."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from cells(inner, f"{name}.{key}" if name else key)
    elif isinstance(value, list):
        for item in value:
            yield from cells(item, name)
    elif value is not None:
        yield name, (text := _text(value)), _number(text)


@dataclass(frozen=True)
class Condition:
    """`=` holds if any value of the field is among the `values`, and `!=` if none is."""

    name: str
    relation: str
    values: tuple[str, ...]

    def _holds(self, own: pa.Table) -> Any:
        if self.relation not in _ORDERS:
            numbers = pa.array([one for one in map(_number, self.values) if one is not None], pa.float64())
            texts = pa.array(
                {text for one in self.values for text in _TRUTHS.get(one.lower(), [one])}, pa.string()
            )
            return pc.or_(pc.is_in(own["text"], texts), pc.is_in(own["number"], numbers))
        (text,), compare = self.values, _ORDERS[self.relation]
        number = _number(text)
        # A field of numbers alone has no dates, and looking for them is most of the work.
        if number is not None and not own["number"].null_count:
            return compare(own["number"], number)
        in_order = compare(pc.utf8_slice_codeunits(own["text"], 0, len(text)), text)
        if number is not None:
            return pc.if_else(self._dated(own), in_order, compare(own["number"], number))
        # "n.d." is no later than any date.
        return pc.and_(in_order, pc.match_substring_regex(own["text"], r"^\d" if text[0].isdigit() else ""))

    def _dated(self, own: pa.Table) -> Any:
        """Which cells are dates, if the condition's value could be a year."""
        is_year = re.fullmatch(r"\d{4}", self.values[0]) is not None
        return pc.and_(pc.match_substring_regex(own["text"], r"^\d{4}[-/ ]\w"), is_year)

    def met_in(self, segments: Sequence[Segment]) -> np.ndarray:
        """Whether each document meets the condition."""
        tables = [segment.fields.filter(pc.equal(segment.fields["name"], self.name)) for segment in segments]
        self._check(pa.concat_tables(tables), segments)
        met = [np.zeros(len(segment), bool) for segment in segments]
        for own, table in zip(met, tables, strict=True):
            own[table["document"].filter(self._holds(table)).to_numpy()] = True
        return np.concatenate(met) != (self.relation == "!=")

    def _check(self, own: pa.Table, segments: Sequence[Segment]) -> None:
        if not own.num_rows:
            names = sorted({name for one in segments for name in one.fields["name"].unique().to_pylist()})
            choices = f"Choose among {', '.join(names[:30])}" if names else "Index records that have it"
            raise SilversmithError(f"No document has a field {self.name!r}. {choices}.")
        if self.relation not in _ORDERS:
            return
        is_number, numbers = _number(self.values[0]) is not None, own.num_rows - own["number"].null_count
        if numbers == (0 if is_number else own.num_rows) and not pc.any(self._dated(own)).as_py():
            raise SilversmithError(
                f"The field {self.name!r} holds values such as {own['text'][0].as_py()[:40]!r}, which "
                f"cannot be compared with {self.values[0]!r}. Write the value as the field does."
            )


def _parsed(condition: str) -> Condition:
    if not (match := _CONDITION.fullmatch(str(condition).strip())) or match[3][0] in "<>=":
        raise SilversmithError(
            f"{condition!r} is no condition. Write a field, one of = != < <= > >=, and a value, in quotes: "
            '"year>=2020".'
        )
    return Condition(match[1].rstrip(), _SPELLINGS.get(match[2], match[2]), (match[3],))


def _choices(value: Any) -> Iterable[Any]:
    return value if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def conditions(where: Where) -> list[Condition]:
    """All must hold. Several `=` on one field are one condition, which any of their values meets."""
    if isinstance(where, Mapping):
        return [Condition(name, "=", tuple(map(_text, _choices(value)))) for name, value in where.items()]
    parsed = list(map(_parsed, [where] if isinstance(where, str) else where))
    choices: dict[str, list[str]] = {}
    for one in (one for one in parsed if one.relation == "="):
        choices.setdefault(one.name, []).extend(one.values)
    return [*conditions(choices), *(one for one in parsed if one.relation != "=")]
