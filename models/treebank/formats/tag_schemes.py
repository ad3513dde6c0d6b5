"""Entities, and the schemes that write them as a tag for each word. Inside, everything is BIO."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

OUTSIDE = "O"
TAG = re.compile(r"O|[BIESLU]-\S+")

# The prefixes of an entity's only word, and of its first, inner and last.
_PREFIXES = {"IOB1": "IIII", "BIO": "BBII", "BIOES": "SBIE", "BILOU": "UBIL"}


class Entity(NamedTuple):
    """Words count from 0, and `end` is one past the last."""

    start: int
    end: int
    type: str


def decode(tags: Sequence[str]) -> list[Entity]:
    """From any scheme. A tag that continues nothing begins an entity, as conlleval has it."""
    entities: list[Entity] = []
    is_open = False
    for at, tag in enumerate(tags):
        prefix, name = tag[0], tag[2:]
        if is_open and prefix in "IEL" and name == entities[-1].type:
            entities[-1] = entities[-1]._replace(end=at + 1)
        elif tag != OUTSIDE:
            entities.append(Entity(at, at + 1, name))
        is_open = prefix in "BI"
    return entities


def encode(entities: Iterable[Entity], length: int, scheme: str = "BIO") -> list[str]:
    tags, (only, first, inner, last) = [OUTSIDE] * length, tuple(_PREFIXES[scheme])
    for start, end, name in entities:
        prefixes = only if end - start == 1 else first + inner * (end - start - 2) + last
        tags[start:end] = [f"{prefix}-{name}" for prefix in prefixes]
        if scheme == "IOB1" and start and tags[start - 1][2:] == name:
            tags[start] = f"B-{name}"
    return tags


def recoded(tags: Sequence[str], scheme: str = "BIO") -> list[str]:
    return encode(decode(tags), len(tags), scheme)


def scheme_of(sentences: Iterable[Sequence[str]]) -> str:
    """The scheme that writes the most of these sentences as they are."""
    fits = Counter({"BIO": 0})
    for tags in sentences:
        if entities := decode(tags):
            fits.update(scheme for scheme in _PREFIXES if encode(entities, len(tags), scheme) == list(tags))
    return fits.most_common(1)[0][0]


def span_label(tags: Sequence[str]) -> str:
    """What some words are called: the type if they are one entity, O if they hold none, or else each tag.

    A type that would be read as a tag, such as E-MAIL, is given by its tags too.
    """
    entities = decode(tags)
    if not entities:
        return OUTSIDE
    start, end, name = entities[0]
    return name if (start, end) == (0, len(tags)) and not TAG.fullmatch(name) else " ".join(tags)


def span_tags(label: str, length: int) -> list[str] | None:
    """The reverse of `span_label`. None if the label does not fit so many words."""
    parts = label.split()
    if label == OUTSIDE:
        return [OUTSIDE] * length
    if len(parts) == 1 and not TAG.fullmatch(label):
        return encode([Entity(0, length, label)], length)
    return recoded(parts) if len(parts) == length and all(map(TAG.fullmatch, parts)) else None
