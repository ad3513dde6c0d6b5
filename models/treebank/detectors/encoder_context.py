"""Choose the passages that the encoder is given, and the layers whose states represent a word."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from silversmith.models.treebank.columns import ENTITIES


@dataclass(frozen=True)
class Pooling:
    """How word vectors are taken from the encoder.

    The encoder keeps the share `depth` of its layers, and the last `averaged_layers` hidden states are
    averaged. Consecutive sentences of one document are encoded together, up to `passage_words` words.
    """

    depth: float
    averaged_layers: int
    passage_words: int


def pooling_for(column: str) -> Pooling:
    """Return the `Pooling` that suits a column.

    Syntax is best represented in the middle layers. An entity's type shows in later layers, and depends on
    the neighbouring sentences.
    """
    return Pooling(1, 7, 150) if column == ENTITIES else Pooling(2 / 3, 3, 0)


def _passages(words: pd.DataFrame, max_words: int) -> Iterator[tuple[str, ...]]:
    """Yield the words of each passage, which is one sentence or several consecutive ones of a document."""
    starts, passage = np.flatnonzero(words["token_id"] == 1), list[str]()
    documents = words["document"].iloc[starts]
    # Only sentences of one document are joined, because unrelated context is worse than no context.
    goes_on = (documents != "") & (documents == documents.shift())
    if "file" in words:
        goes_on &= words["file"].iloc[starts] == words["file"].iloc[starts].shift()
    for forms, is_related in zip(np.split(words["form"].to_numpy(object), starts[1:]), goes_on, strict=True):
        if passage and not (is_related and len(passage) + len(forms) <= max_words):
            yield tuple(passage)
            passage = []
        # A cased tokenizer splits an all-capitals headline into tiny tokens, so headlines are capitalised.
        passage.extend(map(str.capitalize, forms) if "".join(forms).isupper() else forms)
    yield tuple(passage)


def distinct_passages(words: pd.DataFrame, pooling: Pooling) -> tuple[list[tuple[str, ...]], np.ndarray]:
    """Return the distinct passages to encode, and each word's position in those passages laid end to end."""
    firsts: dict[tuple[str, ...], int] = {}
    rows: list[int] = []
    count = 0
    for forms in _passages(words, pooling.passage_words):
        if (first := firsts.setdefault(forms, count)) == count:
            count += len(forms)
        rows += range(first, first + len(forms))
    return list(firsts), np.array(rows)
