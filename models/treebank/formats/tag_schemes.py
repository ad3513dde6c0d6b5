"""Convert between entity spans and the tagging schemes IOB1, BIO, BIOES and BILOU. Other modules use BIO."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

OUTSIDE = "O"
TAG = re.compile(r"O|[BIESLU]-\S+")

# Each tagging scheme's four prefixes: for a one-word entity, and then for the first, inner and last words of
# a longer entity. "SBIE" stands for S-, B-, I- and E-.
_PREFIXES = {"IOB1": "IIII", "BIO": "BBII", "BIOES": "SBIE", "BILOU": "UBIL"}


class Entity(NamedTuple):
    """An entity's span and type. Positions count words from 0, and `end` is exclusive."""

    start: int
    end: int
    type: str


def decode(tags: Sequence[str]) -> list[Entity]:
    """Convert a sentence's tags, in any scheme such as BIO or BIOES, to entity spans.

    As in conlleval, a stray I- tag begins a new entity.
    """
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
    """Convert entity spans to a tag for each word, such as B-PER or O, in a sentence of `length` words."""
    tags, (only, first, inner, last) = [OUTSIDE] * length, tuple(_PREFIXES[scheme])
    for start, end, name in entities:
        prefixes = only if end - start == 1 else first + inner * (end - start - 2) + last
        tags[start:end] = [f"{prefix}-{name}" for prefix in prefixes]
        if scheme == "IOB1" and start and tags[start - 1][2:] == name:
            tags[start] = f"B-{name}"
    return tags


def recode(tags: Sequence[str], scheme: str = "BIO") -> list[str]:
    """Convert a sentence's tags from any scheme to `scheme`."""
    return encode(decode(tags), len(tags), scheme)


def scheme_of(sentences: Iterable[Sequence[str]]) -> str:
    """Detect the tagging scheme, such as "BIOES", that fits the most sentences' tags. "BIO" wins a tie."""
    fits = Counter({"BIO": 0})
    for tags in sentences:
        if entities := decode(tags):
            fits.update(scheme for scheme in _PREFIXES if encode(entities, len(tags), scheme) == list(tags))
    return fits.most_common(1)[0][0]


def span_label(tags: Sequence[str]) -> str:
    """Summarise the BIO tags of a span of words as one label.

    - A span with no entity gives "O".
    - A span that is exactly one entity gives the entity type, such as "PER".
    - Any other span gives the joined tags, such as "O B-PER I-PER".

    An entity whose type looks like a tag, such as "E-MAIL", also gives the joined tags, to avoid ambiguity.
    """
    entities = decode(tags)
    if not entities:
        return OUTSIDE
    start, end, name = entities[0]
    return name if (start, end) == (0, len(tags)) and not TAG.fullmatch(name) else " ".join(tags)


def span_tags(label: str, length: int) -> list[str] | None:
    """Expand a span's label to a BIO tag for each of its `length` words: "PER" gives B-PER, I-PER, and so on.

    The label may also be "O", or a list of tags such as "O B-PER". Return None if the list has the wrong
    length or an invalid tag.
    """
    parts = label.split()
    if label == OUTSIDE:
        return [OUTSIDE] * length
    if len(parts) == 1 and not TAG.fullmatch(label):
        return encode([Entity(0, length, label)], length)
    return recode(parts) if len(parts) == length and all(map(TAG.fullmatch, parts)) else None
