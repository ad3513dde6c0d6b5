"""Annotated sentences, independent of file format. Word ids count from 1, and the root's head is 0."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np
import pandas as pd

from silversmith.models.text.spans import Span

# The greatest depth allowed for a dependency tree. The time to list each word's possible heads grows with the
# square of the depth. The deepest trees in the public treebanks that we measure on have 19 levels.
MAX_DEPTH = 64
# The parser scores every pair of words, so its time and memory grow with the square of a sentence's length.
MAX_WORDS = 2000
NONE = "_"


class Word(NamedTuple):
    """A word and its annotation.

    `label` is the value that is being checked for errors: a dependency relation, a tag or a semantic role.
    When `label` is a tag or a role, the dependency relation is kept in `relation`.

    `place` is the character span in the file that a correction rewrites: either the label alone, or the
    word's whole line or JSON object.
    """

    line: int
    form: str
    lemma: str
    upos: str
    xpos: str
    feats: str
    head: int
    label: str
    place: Span
    relation: str = NONE


class Note(NamedTuple):
    """A warning about a line of a file, which does not stop the audit."""

    line: int
    cause: str


class Sentence(NamedTuple):
    """A sentence that was read from a file without errors.

    For semantic roles, a sentence is repeated once for each of its predicates. `predicate` is then that
    predicate's word id, and `is_repeat` is true for every copy but the first.

    `document` identifies the sentence's document. It is set only for named-entity files that mark documents.
    `written` is the sentence before it was tokenised, if the file has a `# text` comment.
    """

    sent_id: str
    words: list[Word]
    predicate: int = 0
    notes: tuple[Note, ...] = ()
    document: str = ""
    is_repeat: bool = False
    written: str = ""


class Broken(NamedTuple):
    """A sentence that cannot be audited, with the line and the cause of the problem."""

    line: int
    sent_id: str
    cause: str


# The new (head, label) of some of a sentence's words, by word id.
Changes = Mapping[int, tuple[int, str]]
# A character span of a file, and the text that replaces it.
Edit = tuple[Span, str]


def tree_fault(heads: Sequence[int]) -> tuple[int, str] | None:
    """Check that a sentence's heads form a tree, and return None if they do.

    Otherwise return (word id, description) for the first fault: a head outside the sentence, a cycle, or a
    depth of more than `MAX_DEPTH`.
    """
    for word, head in enumerate(heads, 1):
        if not 0 <= head <= len(heads):
            return word, f"word {word} has the head {head}, but the sentence has {len(heads)} words"
    depths = {0: 0}
    for word in range(1, len(heads) + 1):
        path: dict[int, None] = {}
        while word not in depths:
            if word in path:
                cycle = [*list(path)[list(path).index(word) :], word]
                return word, f"the heads form a cycle: {' → '.join(map(str, cycle[:12]))}"
            path[word] = None
            word = heads[word - 1]
        depths.update(zip(reversed(path), count(depths[word] + 1)))
    if depths[deepest := max(depths, key=depths.__getitem__)] > MAX_DEPTH:
        return deepest, f"word {deepest} lies {depths[deepest]:,} levels deep, and the limit is {MAX_DEPTH}"
    return None


def check_tree(sent_id: str, words: list[Word]) -> Sentence | Broken:
    """Return a `Sentence` if the words form a labelled tree, and otherwise a `Broken` that says why not.

    A sentence with a second root is accepted, with a warning.
    """
    if len(words) > MAX_WORDS:
        return Broken(words[0].line, sent_id, f"it has {len(words):,} words, and the limit is {MAX_WORDS:,}")
    for number, word in enumerate(words, 1):
        if word.label in ("", NONE):
            return Broken(word.line, sent_id, f"word {number} has no label")
    if fault := tree_fault([word.head for word in words]):
        return Broken(words[fault[0] - 1].line, sent_id, fault[1])
    first, *others = (number for number, word in enumerate(words, 1) if word.head == 0)
    notes = (
        Note(words[other - 1].line, f"word {other} is a root, and so is word {first}") for other in others
    )
    return Sentence(sent_id, words, notes=tuple(notes))


def word_frame(sentences: Iterable[Sentence]) -> pd.DataFrame:
    """Return a DataFrame with a row for each word.

    A new sentence begins wherever `token_id` is 1, and only that row has the sentence's `written` text.
    """
    rows = [
        (*place, number, *word[:-2], word.relation, sentence.written * (number == 1))
        for sentence in sentences
        for place in [(sentence.document, sentence.sent_id, sentence.predicate)]
        for number, word in enumerate(sentence.words, 1)
    ]
    places = ["document", "sent_id", "predicate", "token_id"]
    return pd.DataFrame(rows, columns=[*places, *Word._fields[:-2], "relation", "written"])


def map_distinct(values: pd.Series, function: Callable[[str], object]) -> np.ndarray:
    """Apply a function to a column of words, calling the function only once for each distinct value."""
    codes, distinct = pd.factorize(values)
    return np.array([function(value) for value in distinct], object)[codes]


def without_subtype(label: str) -> str:
    """Return the universal relation of a dependency label: "obl:tmod" gives "obl"."""
    return label.partition(":")[0]
