"""The documents' own fields: their cells as a segment stores them, and the type of each field."""

import json
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from silversmith.errors import SilversmithError
from silversmith.models.retrieval.index.field_values import as_cell_text, first_moment, reading_of
from silversmith.models.retrieval.index.segment import Segment
from silversmith.models.retrieval.text.analysers import places_in

# A row for each value of each field of each document. `number` is null unless the text is a plain number.
CELL = pa.schema({"document": pa.uint32(), "name": pa.string(), "text": pa.string(), "number": pa.float64()})
# A row for each cell that is a number or a date: the cell's row, and its `CellReading`.
READING = pa.schema(
    {"cell": pa.int64(), "is_date": pa.bool_(), "first": pa.float64(), "second": pa.float64()}
)

NUMBER, DATE, TEXT = "number", "date", "text"
FIRST, SECOND = 0, 1

_PLAIN_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,14})(?:\.[0-9]+)?(?:[eE][-+]?[0-9]{1,2})?")
_NUMERIC = r"\p{Nd}|^[-+]?(?i:inf|infinity|∞)$"
_YEAR = 10**10


def _leaves(value: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    """A record's values with their names. Each item of a list is one, and a nested name has dots."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _leaves(inner, f"{name}.{key}" if name else key)
    elif isinstance(value, list):
        for item in value:
            yield from _leaves(item, name)
    elif value is not None:
        yield name, value


def plain_name(name: str) -> str:
    """One export's `Year` is another's `year`, and `Source title` is `source_title`."""
    return re.sub(r"[\s_-]+", "", name).casefold() or name


def _table(rows: list[tuple[Any, ...]], schema: pa.Schema) -> pa.Table:
    return pa.table(list(zip(*rows, strict=True)) or [()] * len(schema), schema=schema)


def cell_tables(records: Sequence[str], first_document: int, first_cell: int) -> tuple[pa.Table, pa.Table]:
    """The cells of some documents' fields, which come as JSON, and the readings of those cells."""
    cells, readings = list[tuple[Any, ...]](), list[tuple[Any, ...]]()
    for document, record in enumerate(records, first_document):
        for name, value in _leaves(json.loads(record)):
            text = as_cell_text(value)
            if reading := reading_of(value):
                readings.append((first_cell + len(cells), *reading))
            cells.append((document, name, text, float(text) if _PLAIN_NUMBER.fullmatch(text) else None))
    return _table(cells, CELL), _table(readings, READING)


def _read_now(segment: Segment, cells: pa.Table, name: str) -> pa.Table:
    """The readings of some cells of a segment that was stored without any, as release 0.2.0's were."""
    rows = []
    for at, (document, text) in enumerate(
        zip(*cells.select(["document", "text"]).to_pydict().values(), strict=True)
    ):
        reading = reading_of(text)
        if reading and reading.first != reading.second and None not in reading:
            # The record knows whether 1.234 came as a number.
            values = (
                value for own, value in _leaves(segment.row(document)["fields"]) if plain_name(own) == name
            )
            reading = reading_of(next(value for value in values if as_cell_text(value) == text))
        rows.append((at, *(reading or (None, None, None))))
    return _table(rows, READING)


def _live_cells(segment: Segment, name: str, first_document: int) -> pa.Table:
    """A field's cells in the live documents, beside their readings. `name` is a `plain_name`."""
    spellings = pa.array([own for own in segment.field_names if plain_name(own) == name], pa.string())
    is_own = pc.is_in(segment.fields["name"], spellings).to_numpy() & segment.live[segment.fields["document"]]
    cells = segment.fields.filter(is_own)
    if segment.readings is None:
        readings = _read_now(segment, cells, name)
    else:
        places = places_in(segment.readings["cell"].to_numpy(), np.flatnonzero(is_own))
        readings = segment.readings.take(pa.array(places, mask=places < 0))
    columns = {column: readings[column] for column in ("is_date", "first", "second")}
    documents = first_document + cells["document"].to_numpy().astype(np.int64)
    return pa.table({"document": documents, "text": cells["text"], "number": cells["number"], **columns})


def field_names(segments: Sequence[Segment]) -> list[str]:
    """The fields of the live documents, commonest first, each by its commonest spelling."""
    names = [segment.fields["name"].filter(segment.live[segment.fields["document"]]) for segment in segments]
    counts = pa.chunked_array([chunk for own in names for chunk in own.chunks], pa.string()).value_counts()
    spellings: dict[str, str] = {}
    for row in sorted(counts.to_pylist(), key=lambda row: (-row["counts"], row["values"])):
        spellings.setdefault(plain_name(row["values"]), row["values"])
    return list(spellings.values())


class TypedField:
    """The values of one field in all the live documents, read as one type and by one convention.

    A value such as 25/12/2018 or 12,5 shows the convention, by which 01/02/2024 or 1.234 is then read. So the
    type follows from the documents alone, and not from the segments that they lie in.
    `values` has each cell's number or moment. It is NaN for text, and for the cells that stay `ambiguous`.
    """

    def __init__(self, name: str, segments: Sequence[Segment]) -> None:
        firsts = np.cumsum([0, *map(len, segments)])
        cells = pa.concat_tables(map(_live_cells, segments, [plain_name(name)] * len(segments), firsts))
        if not cells.num_rows:
            names = sorted(field_names(segments)[:30])
            choices = f"Choose among {', '.join(names)}" if names else "Index records that have it"
            raise SilversmithError(f"No document has a field {name!r}. {choices}.")
        self.name, self.texts, self.documents = name, cells["text"], cells["document"].to_numpy()
        self.is_plain_number = cells["number"].is_valid().to_numpy()
        self.readings = np.array([cells["first"].to_numpy(), cells["second"].to_numpy()])
        self.kind = self._settle_kind(cells["is_date"].fill_null(False).to_numpy())
        first, second = self.readings
        self.has_two_readings = has_two_readings = (first < second) | (first > second)
        self.convention = self._convention(has_two_readings)
        self.ambiguous = has_two_readings & (self.convention is None)
        takes_second = np.isnan(first) | (has_two_readings & (self.convention == SECOND))
        self.values: np.ndarray = first.copy()
        self.values[takes_second] = second[takes_second]
        self.values[self.ambiguous] = np.nan

    def _settle_kind(self, is_date: np.ndarray) -> str:
        """Among dates, a year is one too. Cells of the rarer kind lose their readings."""
        first, second = self.readings
        is_number = ~is_date & ~np.isnan(self.readings).all(0)
        is_year = is_number & (first == np.floor(first)) & (first >= 1000) & (first < 3000)
        is_year &= ~(second < first) & ~(second > first)
        if not is_date.any() or is_date.sum() < (is_number & ~is_year).sum():
            self.readings[:, is_date] = np.nan
            return NUMBER if is_number.any() else TEXT
        self.readings[:, is_year] = first[is_year] * _YEAR + first_moment((0,))
        self.readings[:, is_number & ~is_year] = np.nan
        return DATE

    def _convention(self, has_two_readings: np.ndarray) -> int | None:
        """The convention that some cells need and no cell contradicts."""
        lacks_first, lacks_second = np.isnan(self.readings)
        needs_first, needs_second = (lacks_second & ~lacks_first).any(), (lacks_first & ~lacks_second).any()
        if needs_first or needs_second:
            return None if needs_first and needs_second else FIRST if needs_first else SECOND
        # As a decimal, 1,200 would be padded to three places, and then 85 would be written 85,000.
        is_grouped = (
            has_two_readings.any() and self.spelled(r",\d\d0$").any() and self.spelled(r"^\d+$").any()
        )
        return FIRST if self.kind == NUMBER and is_grouped else None

    def spelled(self, pattern: str) -> np.ndarray:
        return pc.match_substring_regex(self.texts, pattern).to_numpy()

    def example(self, among: np.ndarray | None = None) -> str:
        return repr(self.texts[0 if among is None else int(among.argmax())].as_py()[:40])

    @cached_property
    def is_read(self) -> np.ndarray:
        return ~np.isnan(self.readings).all(0)

    @cached_property
    def unreadable(self) -> np.ndarray:
        """The cells that have digits and no reading. One with none, such as "n.d.", is a missing value."""
        return ~self.is_read & self.spelled(_NUMERIC) if not self.is_read.all() else ~self.is_read

    @property
    def is_mostly_read(self) -> bool:
        return 2 * self.is_read.sum() >= len(self.is_read)

    def ambiguity(self, among: np.ndarray) -> str:
        """What to tell the user of these ambiguous cells."""
        if self.kind == DATE:
            doubt, fix = "the month or the day first", "its dates as 2024-01-31"
        else:
            doubt, fix = "a decimal mark or a thousands separator", "its numbers as 1234 or 1.2340"
        return (
            f"The field {self.name!r} has {self.example(among)}, which may have {doubt}, and its other "
            f"values do not settle it. Write {fix}, and index the corpus again."
        )

    def assumption(self) -> str | None:
        """How the values with two readings are read, if any are. The example is the newest of them."""
        if self.convention is None or not self.has_two_readings.any():
            return None
        if self.kind == DATE:
            ways = "the month first", "the day first"
        else:
            ways = "a decimal point", "a decimal comma"
        newest = self.texts[int(np.flatnonzero(self.has_two_readings)[-1])].as_py()
        showing = self.is_read & np.isnan(self.readings[1 - self.convention])
        reason = f", because it also has {self.example(showing)}" if showing.any() else ""
        return (
            f"The field {self.name!r} has values such as {newest!r}, which are read with "
            f"{ways[self.convention]}{reason}. If a file means otherwise, write its values as "
            f"{'2024-01-31' if self.kind == DATE else '1234 or 1.2340'}, and index it again."
        )

    def obstacle(self) -> str | None:
        """Why the field's numbers or dates cannot be put in order, if they cannot."""
        if self.ambiguous.any():
            return self.ambiguity(self.ambiguous)
        if self.unreadable.any():
            wanted = "number or date" if self.kind == TEXT else self.kind
            return (
                f"The field {self.name!r} has {self.example(self.unreadable)}, which cannot be read as a "
                f"{wanted}. Write such values as 1234.5 or 2024-01-31, or leave them blank, and index the "
                "corpus again."
            )
        return None
