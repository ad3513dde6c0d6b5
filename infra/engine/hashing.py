"""Deterministic hashes and random numbers, computed only from the values that they are given.

They keep results the same, however many workers run and however the rows are split or ordered.
"""

import dataclasses
import hashlib
import json
import random
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

Item = TypeVar("Item")


def digest_of(content: bytes) -> str:
    """Return the first 24 hexadecimal digits of the content's SHA-256 hash."""
    return hashlib.sha256(content).hexdigest()[:24]


def content_of(record: Any) -> dict[str, Any]:
    """Return, as a dict, the fields of the dataclass `record` that go into its hash.

    Fields declared with `compare=False` are left out. For example, a stored file's URL is declared that way,
    so that moving the file does not change its hash.
    """
    return {field.name: getattr(record, field.name) for field in dataclasses.fields(record) if field.compare}


def fingerprint(*parts: Any) -> str:
    """Return a stable hash of JSON values, and of dataclasses whose fields are JSON values."""
    return digest_of(json.dumps(parts, sort_keys=True, default=content_of).encode())


def int_hash(value: Any) -> int:
    """Return a stable hash of the value as a non-negative integer that fits in an int64 column."""
    return int(fingerprint(value)[:15], 16)


def draw(*parts: Any) -> float:
    """Return a pseudo-random number in [0, 1) that is always the same for the same arguments."""
    return int(fingerprint(*parts)[:13], 16) / 16**13


def seeded_random(*parts: Any) -> random.Random:
    """Return a random number generator that is seeded with a hash of the arguments."""
    return random.Random(fingerprint(*parts))


def in_groups(
    items: Iterable[Item], size_of: Callable[[Item], float], name_of: Callable[[Item], str]
) -> Iterator[list[Item]]:
    """Split the items into consecutive groups, in each of which `size_of(item)` sums to about 1.

    A hash of `name_of(item)` decides whether a group ends at that item (content-defined chunking). Inserting
    an item therefore changes only the groups near it, and cached results for the other groups stay valid. An
    item whose size is 0.5 or more gets a group to itself.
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
