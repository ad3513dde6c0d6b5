"""What the encoder reads at once, and which of its layers describe a word."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from silversmith.models.treebank.columns import ENTITIES


@dataclass(frozen=True)
class View:
    """The encoder keeps the share `depth` of its layers, and the states of the last few are averaged.

    Sentences of one document are read together, as long as they have at most `passage_words`.
    """

    depth: float
    averaged_layers: int
    passage_words: int


def view_for(column: str) -> View:
    """Syntax is clearest in the middle layers. What a name refers to shows later, and in the text nearby."""
    return View(1, 7, 150) if column == ENTITIES else View(2 / 3, 3, 0)


def _passages(words: pd.DataFrame, most: int) -> Iterator[tuple[str, ...]]:
    starts, passage = np.flatnonzero(words["token_id"] == 1), list[str]()
    documents = words["document"].iloc[starts]
    # Unrelated sentences are worse company than none.
    goes_on = (documents != "") & (documents == documents.shift())
    if "file" in words:
        goes_on &= words["file"].iloc[starts] == words["file"].iloc[starts].shift()
    for forms, is_related in zip(np.split(words["form"].to_numpy(object), starts[1:]), goes_on, strict=True):
        if passage and not (is_related and len(passage) + len(forms) <= most):
            yield tuple(passage)
            passage = []
        # A cased encoder cuts a headline in capitals to shreds.
        passage.extend(map(str.capitalize, forms) if "".join(forms).isupper() else forms)
    yield tuple(passage)


def distinct_passages(words: pd.DataFrame, view: View) -> tuple[list[tuple[str, ...]], np.ndarray]:
    """The forms of each different passage, and each word's row among theirs."""
    firsts: dict[tuple[str, ...], int] = {}
    rows: list[int] = []
    count = 0
    for forms in _passages(words, view.passage_words):
        if (first := firsts.setdefault(forms, count)) == count:
            count += len(forms)
        rows += range(first, first + len(forms))
    return list(firsts), np.array(rows)
