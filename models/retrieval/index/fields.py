"""Infer the type of a metadata field, such as the year or the venue, from its values in an index."""

import re
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from silversmith.errors import SilversmithError
from silversmith.models.retrieval.index.field_values import first_moment
from silversmith.models.retrieval.index.segment import Segment

NUMBER, DATE, TEXT = "number", "date", "text"
# The regional formats of numbers and dates. FIRST has a decimal point, or the month before the day. SECOND
# has a decimal comma, or the day before the month.
FIRST, SECOND = 0, 1

_NUMERIC = r"\p{Nd}|^[-+]?(?i:inf|infinity|∞)$"
# Dates are stored as numbers of the form YYYYMMDDhhmmss. Multiplying a year by this puts it in the YYYY
# digits.
_YEAR = 10**10


def normal_name(name: str) -> str:
    """Normalise the name of a metadata field, so that "Source title" and "source_title" become equal."""
    return re.sub(r"[\s_-]+", "", name).casefold() or name


def _live_cells(segment: Segment, name: str, first_document: int) -> pa.Table:
    """Return a table of the values of the metadata field `name`, such as "year", in one part of the index.

    Each row has a document id, the value as text, and the value parsed as a number or a date. The ids start
    at `first_document`. Deleted documents are skipped.
    """
    spellings = [spelling for spelling in segment.field_names if normal_name(spelling) == normal_name(name)]
    is_in_field = pc.is_in(segment.cells["name"], pa.array(spellings, pa.string())).to_numpy()
    is_wanted = is_in_field & segment.live[segment.cells["document"]]
    cells, readings = segment.cells.filter(is_wanted), segment.readings(np.flatnonzero(is_wanted))
    columns = {column: readings[column] for column in ("is_date", "first", "second")}
    documents = first_document + cells["document"].to_numpy().astype(np.int64)
    return pa.table({"document": documents, "text": cells["text"], "number": cells["number"], **columns})


def field_names(segments: Sequence[Segment]) -> list[str]:
    """Return the names of the metadata fields, most frequent first. Deleted documents do not count.

    Of names that differ only in case or separators, such as `Year` and `year`, the most frequent is returned.
    """
    names = [segment.cells["name"].filter(segment.live[segment.cells["document"]]) for segment in segments]
    chunks = [chunk for column in names for chunk in column.chunks]
    counts = pa.chunked_array(chunks, pa.string()).value_counts()
    spellings: dict[str, str] = {}
    for row in sorted(counts.to_pylist(), key=lambda row: (-row["counts"], row["values"])):
        spellings.setdefault(normal_name(row["values"]), row["values"])
    return list(spellings.values())


class TypedField:
    """All the values of one metadata field, such as "year", parsed with one type and one regional format.

    `kind` is the type: "number", "date" or "text". `convention` is the format: decimal point or comma, and
    month or day first. The format is inferred from the unambiguous values in the whole index. For example,
    25/12/2018 shows that the day comes first, so 01/02/2024 is read as 1 February.

    The arrays have an item for each value, and a document may have several values. `values` holds the parsed
    number or date, or NaN for text and for a value that stays ambiguous (see `is_ambiguous`).
    """

    def __init__(self, name: str, segments: Sequence[Segment]) -> None:
        offsets = np.cumsum([0, *map(len, segments)])
        cells = pa.concat_tables(map(_live_cells, segments, [name] * len(segments), offsets))
        if not cells.num_rows:
            names = sorted(field_names(segments)[:30])
            choices = f"Choose among {', '.join(names)}" if names else "Index records that have it"
            raise SilversmithError(f"No document has a field {name!r}. {choices}.")
        self.name, self.texts, self.documents = name, cells["text"], cells["document"].to_numpy()
        self.is_plain_number = cells["number"].is_valid().to_numpy()
        self.readings = np.array([cells["first"].to_numpy(), cells["second"].to_numpy()])
        self.kind = self._infer_kind(cells["is_date"].fill_null(False).to_numpy())
        first, second = self.readings
        self.has_two_readings = has_two_readings = (first < second) | (first > second)
        self.convention = self._infer_convention(has_two_readings)
        self.is_ambiguous = has_two_readings & (self.convention is None)
        takes_second = np.isnan(first) | (has_two_readings & (self.convention == SECOND))
        self.values: np.ndarray = first.copy()
        self.values[takes_second] = second[takes_second]
        self.values[self.is_ambiguous] = np.nan

    def _infer_kind(self, is_date: np.ndarray) -> str:
        """Decide whether this metadata field holds numbers, dates or text.

        It holds text if no value parses. Otherwise the commoner of numbers and dates wins, and the values of
        the other type are set to NaN. Among dates, a bare year such as 2021 counts as a date.
        """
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

    def _infer_convention(self, has_two_readings: np.ndarray) -> int | None:
        """Infer the regional format in which this metadata field writes its numbers or dates.

        Return `FIRST` for a decimal point or the month first, and `SECOND` for a decimal comma or the day
        first. The evidence is the values that parse in only one format, such as 12,5 or 25/12/2018. Return
        None if the evidence is missing or conflicting.
        """
        lacks_first, lacks_second = np.isnan(self.readings)
        needs_first, needs_second = (lacks_second & ~lacks_first).any(), (lacks_first & ~lacks_second).any()
        if needs_first or needs_second:
            return None if needs_first and needs_second else FIRST if needs_first else SECOND
        # "1,200" could mean 1200, or 1.2 written to three decimal places. A field with three decimal places
        # would not also have a bare integer such as "85". If it has both, the comma separates thousands.
        is_grouped = (
            has_two_readings.any() and self.matches(r",\d\d0$").any() and self.matches(r"^\d+$").any()
        )
        return FIRST if self.kind == NUMBER and is_grouped else None

    def matches(self, pattern: str) -> np.ndarray:
        """Return a mask of this metadata field's values whose text matches the regex `pattern`."""
        return pc.match_substring_regex(self.texts, pattern).to_numpy()

    def example(self, among: np.ndarray | None = None) -> str:
        """Return one of this metadata field's values in quotes, to show in a message to the user.

        It is the first value, or the first for which the mask `among` is True.
        """
        return repr(self.texts[0 if among is None else int(among.argmax())].as_py()[:40])

    @cached_property
    def is_parsed(self) -> np.ndarray:
        """A mask of the field's values that could be parsed as a number or a date."""
        return ~np.isnan(self.readings).all(0)

    @cached_property
    def is_unparsed(self) -> np.ndarray:
        """A mask of this metadata field's values that have digits but fail to parse, such as "5 mg".

        A value without digits, such as "n.d.", counts as missing and is not in this mask.
        """
        return ~self.is_parsed & self.matches(_NUMERIC) if not self.is_parsed.all() else ~self.is_parsed

    @property
    def is_mostly_parsed(self) -> bool:
        return 2 * self.is_parsed.sum() >= len(self.is_parsed)

    def ambiguity_message(self, among: np.ndarray) -> str:
        """Return an error message about an ambiguous value, such as 01/02/2024, with advice on rewriting it.

        The message quotes the first value that the mask `among` selects.
        """
        if self.kind == DATE:
            doubt, fix = "the month or the day first", "its dates as 2024-01-31"
        else:
            doubt, fix = "a decimal mark or a thousands separator", "its numbers as 1234 or 1.2340"
        return (
            f"The field {self.name!r} has {self.example(among)}, which may have {doubt}, and its other "
            f"values do not settle it. Write {fix}, and index the corpus again."
        )

    def convention_message(self) -> str | None:
        """Return a note that tells the user how ambiguous metadata, such as 01/02/2024 or 1,234, is read.

        The note quotes the newest ambiguous value. Return None if this field has none, or if its regional
        format could not be inferred.
        """
        if self.convention is None or not self.has_two_readings.any():
            return None
        if self.kind == DATE:
            ways = "the month first", "the day first"
        else:
            ways = "a decimal point", "a decimal comma"
        newest = self.texts[int(np.flatnonzero(self.has_two_readings)[-1])].as_py()
        is_evidence = self.is_parsed & np.isnan(self.readings[1 - self.convention])
        reason = f", because it also has {self.example(is_evidence)}" if is_evidence.any() else ""
        return (
            f"The field {self.name!r} has values such as {newest!r}, which are read with "
            f"{ways[self.convention]}{reason}. If a file means otherwise, write its values as "
            f"{'2024-01-31' if self.kind == DATE else '1234 or 1.2340'}, and index it again."
        )

    def order_error(self) -> str | None:
        """Return an error message if this metadata field cannot be filtered with `<` or `>`, or else None.

        Range filters fail if any value is ambiguous, such as 01/02/2024, or unparsable, such as "5 mg".
        """
        if self.is_ambiguous.any():
            return self.ambiguity_message(self.is_ambiguous)
        if self.is_unparsed.any():
            wanted = "number or date" if self.kind == TEXT else self.kind
            return (
                f"The field {self.name!r} has {self.example(self.is_unparsed)}, which cannot be read as a "
                f"{wanted}. Write such values as 1234.5 or 2024-01-31, or leave them blank, and index the "
                "corpus again."
            )
        return None
