"""A parser for each general file format, and the `detection` that chooses among them."""

from collections.abc import Iterator
from typing import Any

# What a parser yields: a line number with a raw record (a dict or a text), or with an `Unusable` that says
# why that record is bad. A record that is the whole file has the line number 0.
Parsed = Iterator[tuple[int, Any]]
