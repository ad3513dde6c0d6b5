"""Hashes and randomness that depend on content alone, never on workers, shards or order."""

import dataclasses
import hashlib
import json
import random
from typing import Any


def _plain(value: Any) -> Any:
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {
            field.name: getattr(value, field.name) for field in dataclasses.fields(value) if field.compare
        }
    if isinstance(value, frozenset):
        return sorted(value)
    if callable(value):
        return value.__name__
    raise TypeError(f"cannot fingerprint {type(value).__name__}")


def fingerprint(*parts: Any) -> str:
    """A name for JSON values, functions and dataclasses of them, less the fields that they do not compare."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=_plain).encode()).hexdigest()[:24]


def draw(*parts: Any) -> float:
    """A number in [0, 1) that looks random and is fixed by the parts."""
    return int(fingerprint(*parts)[:13], 16) / 16**13


def seeded(*parts: Any) -> random.Random:
    return random.Random(fingerprint(*parts))
