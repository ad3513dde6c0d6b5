"""An annotated sentence as any format gives it. Words count from 1, and the root's head is 0."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import count
from typing import NamedTuple

import pandas as pd

from silversmith.models.text.spans import Span

# A word's possible heads lie along a path, so the work grows with the square of a tree's depth.
# The deepest trees in the public treebanks that we measure on have 19 levels.
MAX_DEPTH = 64
# The parser scores every pair of words, so its time and memory grow with the square of a sentence's length.
MAX_WORDS = 2000
NONE = "_"


class Word(NamedTuple):
    """`label` is what is audited, and `place` is where it or its entry lies in the file's text.

    If the tree is not what is audited, `relation` has the word's label in it.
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
    """Something that deserves a look, and stops nothing."""

    line: int
    cause: str


class Sentence(NamedTuple):
    """If the labels are semantic roles, `predicate` is the id of the word whose roles they are.

    Such a sentence comes once for each predicate, and `is_repeat` after the first.
    `document` is shared by the sentences of one text, where a file of entities says which those are.
    """

    sent_id: str
    words: list[Word]
    predicate: int = 0
    notes: tuple[Note, ...] = ()
    document: str = ""
    is_repeat: bool = False


class Broken(NamedTuple):
    line: int
    sent_id: str
    cause: str


# The new head and label of some of a sentence's words, by id; and a piece of text to replace.
Changes = Mapping[int, tuple[int, str]]
Edit = tuple[Span, str]


def tree_fault(heads: Sequence[int]) -> tuple[int, str] | None:
    """The id of a word that keeps these heads from being a tree, and why."""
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


def checked(sent_id: str, words: list[Word]) -> Sentence | Broken:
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
    """A row for each word. A sentence begins wherever `token_id` is 1."""
    rows = [
        (sentence.document, sentence.sent_id, sentence.predicate, number, *word[:-2], word.relation)
        for sentence in sentences
        for number, word in enumerate(sentence.words, 1)
    ]
    places = ["document", "sent_id", "predicate", "token_id"]
    return pd.DataFrame(rows, columns=[*places, *Word._fields[:-2], "relation"])
