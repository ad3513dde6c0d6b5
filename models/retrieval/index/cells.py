"""The two Arrow tables in which an index stores its documents' metadata, for filters such as `year>=2020`.

A "cell" is one metadata value of one document, such as the year. The first table has every cell as text. The
second table has the numbers and dates parsed from the cells, which the code calls "readings".
"""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa

from silversmith.models.retrieval.index.field_values import as_cell_text, reading_of

# The schema of the table that holds the documents' metadata, with a row for each value. `name` is the
# metadata field, such as "year". `number` is null unless `text` is a plain JSON number, such as 12.5.
CELL = pa.schema({"document": pa.uint32(), "name": pa.string(), "text": pa.string(), "number": pa.float64()})
# The schema of the table that holds the metadata values that parse as numbers or dates. `cell` is the value's
# row in the `CELL` table. `first` is the value read in US style (decimal point, month first), and `second` in
# European style (decimal comma, day first).
READING = pa.schema(
    {"cell": pa.int64(), "is_date": pa.bool_(), "first": pa.float64(), "second": pa.float64()}
)

_PLAIN_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,14})(?:\.[0-9]+)?(?:[eE][-+]?[0-9]{1,2})?")


def flattened(value: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    """Yield (name, value) for each leaf of nested metadata, joining nested keys with dots.

    For example, {"a": {"b": [1, 2]}} gives ("a.b", 1) and ("a.b", 2).
    """
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from flattened(inner, f"{name}.{key}" if name else key)
    elif isinstance(value, list):
        for item in value:
            yield from flattened(item, name)
    elif value is not None:
        yield name, value


def table_of(rows: list[tuple[Any, ...]], schema: pa.Schema) -> pa.Table:
    """Build an Arrow table from rows that are tuples."""
    return pa.table(list(zip(*rows, strict=True)) or [()] * len(schema), schema=schema)


def cell_tables(records: Sequence[str], first_document: int, first_cell: int) -> tuple[pa.Table, pa.Table]:
    """Turn documents' metadata, given as JSON strings, into the two tables that search filters use.

    The first table (`CELL`) has every value as text, and the second (`READING`) has the parsed numbers and
    dates. Documents are numbered from `first_document`, and values from `first_cell`.
    """
    cells, readings = list[tuple[Any, ...]](), list[tuple[Any, ...]]()
    for document, record in enumerate(records, first_document):
        for name, value in flattened(json.loads(record)):
            text = as_cell_text(value)
            if reading := reading_of(value):
                readings.append((first_cell + len(cells), *reading))
            cells.append((document, name, text, float(text) if _PLAIN_NUMBER.fullmatch(text) else None))
    return table_of(cells, CELL), table_of(readings, READING)
