"""Hashes and randomness that depend on content alone, never on workers, shards or order."""

import dataclasses
import hashlib
import json
import random
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

Item = TypeVar("Item")


def digest_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:24]


def content_of(record: Any) -> dict[str, Any]:
    """A dataclass's fields, except those that only say where something lies (`compare=False`)."""
    return {field.name: getattr(record, field.name) for field in dataclasses.fields(record) if field.compare}


def fingerprint(*parts: Any) -> str:
    """A hash of JSON values, and of dataclasses of them."""
    return digest_of(json.dumps(parts, sort_keys=True, default=content_of).encode())


def number_for(value: Any) -> int:
    """A hash that fits a column of int64."""
    return int(fingerprint(value)[:15], 16)


def draw(*parts: Any) -> float:
    """A number in [0, 1) that looks random and is fixed by the parts."""
    return int(fingerprint(*parts)[:13], 16) / 16**13


def seeded(*parts: Any) -> random.Random:
    return random.Random(fingerprint(*parts))


def in_groups(
    items: Iterable[Item], size_of: Callable[[Item], float], name_of: Callable[[Item], str]
) -> Iterator[list[Item]]:
    """Groups of neighbours whose sizes add up to about 1. An item of a half or more is alone.

    The items' names decide where a group ends, so an added item upsets few groups.
    """
    group, total = list[Item](), 0.0
    for item in items:
        if (size := size_of(item)) >= 0.5 and group:
            yield group
            group, total = [], 0.0
        group.append(item)
        total += size
        if total >= 2 or (total >= 0.5 and draw(name_of(item)) < 2 * size):
            yield group
            group, total = [], 0.0
    if group:
        yield group
