"""A text's words with their tags, where "C++", "R&D" and "low-cost" are each one word."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

from silversmith.models.text.noun_phrases import JOINERS, LONGEST_WORD, analysed, phrase_key
from silversmith.models.text.spans import Span

# Half-open, in words.
Run = tuple[int, int]

_APOSTROPHES = ("'s", "’s", "'S", "’S", "'", "’")
_LINKS = JOINERS | {"&"}

_key = lru_cache(maxsize=2**17)(phrase_key)


class TaggedWord(NamedTuple):
    """`tag` is the Penn Treebank's, for the last part of the word. Punctuation has an empty `key`."""

    text: str
    tag: str
    key: str
    start: int
    end: int

    @property
    def is_possessive(self) -> bool:
        return self.text in _APOSTROPHES and (self.tag == "POS" or len(self.text) == 2)

    @property
    def is_capitalised(self) -> bool:
        return self.text[:1].isupper()

    @property
    def is_compound(self) -> bool:
        return not JOINERS.isdisjoint(self.text[1:-1])


NO_WORD = TaggedWord("", ".", "", 0, 0)


@dataclass(frozen=True)
class Words:
    text: str
    all: list[TaggedWord]

    def __len__(self) -> int:
        return len(self.all)

    def __getitem__(self, at: int) -> TaggedWord:
        """`NO_WORD` beyond either end."""
        return self.all[at] if 0 <= at < len(self.all) else NO_WORD

    def within(self, run: Run) -> list[TaggedWord]:
        return self.all[run[0] : run[1]]

    def key(self, run: Run) -> str:
        return "".join([word.key for word in self.within(run)])

    def span(self, run: Run) -> Span:
        return self.all[run[0]].start, self.all[run[1] - 1].end

    def name(self, run: Run) -> str:
        return self.text[slice(*self.span(run))]

    def starts_sentence(self, at: int) -> bool:
        return self[at - 1].tag in (".", ":", "``")

    def find(self, keys: Collection[str], starts: Collection[str]) -> Iterator[tuple[str, Run]]:
        """Every run that has one of the keys, and no punctuation. `starts` is `beginnings(keys)`."""
        for first in range(len(self.all)):
            key = ""
            for last in range(first, len(self.all)):
                word = self.all[last]
                if not word.key and not (key and word.tag == "POS"):
                    break
                key += word.key
                if word.key and key in keys:
                    yield key, (first, last + 1)
                if key not in starts:
                    break


def _continues(before: str, token: str, after: str) -> bool:
    """Whether a token belongs to the word that it touches. `after` is the character that follows it."""
    if token in _LINKS:
        return (before[-1].isalnum() or before[-1] in "+#") and after.isalnum()
    if token in ("+", "++", "#"):
        return before[0].isalpha() and not after.isalnum()
    if token == "*":
        return len(before) == 1 and before.isupper()
    is_linked = len(before) > 1 and before[-1] in _LINKS and before[0].isalnum()
    return token[0].isalnum() and (is_linked or (before.isdigit() and token.isupper()))


def _word(text: str, start: int, end: int, tag: str) -> TaggedWord:
    """What is too long to be a word counts as a full stop."""
    if end - start > LONGEST_WORD:
        return NO_WORD._replace(start=start, end=end)
    return TaggedWord(text[start:end], tag, _key(text[start:end]), start, end)


def tagged(nlp: Any, texts: Sequence[str]) -> list[Words]:
    found = [Words(text, []) for text in texts]
    for number, offset, doc in analysed(nlp, texts):
        text, words = texts[number], found[number].all
        for token in doc:
            start, spelled = offset + token.idx, token.text
            end = start + len(spelled)
            if words and words[-1].end == start:
                # Of a word that is too long, only the ends matter.
                before = words[-1].text or text[words[-1].start] + text[start - 2 : start]
                if _continues(before, spelled, text[end : end + 1]):
                    start = words.pop().start
            if not spelled.isspace():
                words.append(_word(text, start, end, token.tag_))
    return found
