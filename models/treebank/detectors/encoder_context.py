"""Choose how much context the pretrained encoder sees, and which of its layers give the word vectors."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from silversmith.models.treebank.columns import ENTITIES


@dataclass(frozen=True)
class Pooling:
    """How word vectors are taken from a pretrained transformer.

    `depth` is the fraction of the transformer's layers to run, from the bottom, such as 2/3. A word's vector
    is the mean of the last `averaged_layers` layers that are run. Consecutive sentences of one document are
    encoded together, up to `passage_words` words.
    """

    depth: float
    averaged_layers: int
    passage_words: int


def pooling_for(column: str) -> Pooling:
    """Choose the encoder layers and the amount of context for the kind of annotation that is audited.

    Named entities use all layers and the neighbouring sentences, because an entity's type shows in later
    layers and depends on context. Everything else uses single sentences and the middle layers, which
    represent syntax best.
    """
    return Pooling(1, 7, 150) if column == ENTITIES else Pooling(2 / 3, 3, 0)


def _passages(words: pd.DataFrame, max_words: int) -> Iterator[tuple[str, ...]]:
    """Group sentences into passages for the encoder, and yield each passage's words.

    Consecutive sentences of one document are joined as long as they fit in `max_words`.
    """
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
        # A cased tokenizer splits words in all capitals into tiny tokens, so "EU REJECTS CALL" is rewritten
        # as "Eu Rejects Call".
        passage.extend(map(str.capitalize, forms) if "".join(forms).isupper() else forms)
    yield tuple(passage)


def distinct_passages(words: pd.DataFrame, pooling: Pooling) -> tuple[list[tuple[str, ...]], np.ndarray]:
    """Group the words into passages of whole sentences for the encoder, and deduplicate the passages.

    Return (unique passages, inverse indices), like `np.unique`. Row i of `words` is found at position
    `indices[i]` in the concatenated passages.
    """
    firsts: dict[tuple[str, ...], int] = {}
    rows: list[int] = []
    count = 0
    for forms in _passages(words, pooling.passage_words):
        if (first := firsts.setdefault(forms, count)) == count:
            count += len(forms)
        rows += range(first, first + len(forms))
    return list(firsts), np.array(rows)
