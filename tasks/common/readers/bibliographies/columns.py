"""The columns that every bibliography's records get."""

import re
from collections.abc import Callable, Sequence
from typing import Any

_COLUMNS = ("id", "title", "abstract", "keywords", "authors", "year", "journal", "doi")


def _first_match(pattern: str, text: str) -> str:
    return found[0] if (found := re.search(pattern, text)) else ""


def doi_in(text: str) -> str:
    return _first_match(r"10\.\d+/\S+", text)


def record_of(names: Sequence[str], values_of: Callable[[str], Sequence[str] | None]) -> dict[str, Any]:
    """`names` has a format's names for each of the columns. The first that the record has is used."""
    values = {
        column: next((found for name in choices.split() if any(found := values_of(name) or ())), ())
        for column, choices in zip(_COLUMNS, names, strict=True)
    }
    texts = {column: " ".join(" ".join(parts).split()) for column, parts in values.items()}
    record: dict[str, Any] = texts | {
        "keywords": items_of(values["keywords"], ";"),
        "authors": items_of(values["authors"], ";"),
        "year": _first_match(r"\d{4}", texts["year"]),
        "doi": doi_in(texts["doi"]),
    }
    return {column: value or None for column, value in record.items()}


def items_of(parts: Sequence[str], separator: str) -> list[str]:
    return [" ".join(item.split()) for part in parts for item in re.split(separator, part) if item.strip()]
