"""Parsers for CSV, JSON, Parquet, HTML, workbooks and plain text, and detection of a file's format."""

from collections.abc import Iterator
from typing import Any

# What a parser yields: pairs of a line number and a record, which is a dict or a string. An invalid record is
# replaced by an `Unusable` error that gives the reason. The line number is 0 if the whole file is one record.
Parsed = Iterator[tuple[int, Any]]
