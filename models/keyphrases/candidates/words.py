"""Split texts into tagged words, where "C++", "R&D" and "low-cost" are each one word."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

from silversmith.models.text.noun_phrases import JOINERS, LONGEST_WORD, PhraseFinder, phrase_key, run_spacy
from silversmith.models.text.spans import Span

# A half-open range of word indices: (2, 4) is the third and fourth words.
Run = tuple[int, int]

_APOSTROPHES = ("'s", "’s", "'S", "’S", "'", "’")
_LINKS = JOINERS | {"&"}

_cached_key = lru_cache(maxsize=2**17)(phrase_key)


class TaggedWord(NamedTuple):
    """A word with its part-of-speech tag and its character offsets.

    `tag` is the Penn Treebank tag of the word's last token. `key` is the word's normalised spelling, such as
    "color" for "Colours", and is empty for punctuation.
    """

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
    def has_inner_capital(self) -> bool:
        return self.text[1:] != self.text[1:].lower()

    @property
    def is_name(self) -> bool:
        """Whether the word is a proper noun in title case."""
        return self.text.istitle() and self.tag.startswith("NNP")

    @property
    def is_compound(self) -> bool:
        """Whether the word has an inner hyphen or slash."""
        return not JOINERS.isdisjoint(self.text[1:-1])


# A dummy word that is returned for any index before the start or past the end of a text. Its tag is that of a
# full stop.
NO_WORD = TaggedWord("", ".", "", 0, 0)


@dataclass(frozen=True)
class Words:
    """A text and its part-of-speech-tagged words.

    Many methods take a `run`, which is a (start, end) range of word indices.
    """

    text: str
    all: list[TaggedWord]

    def __len__(self) -> int:
        return len(self.all)

    def __getitem__(self, at: int) -> TaggedWord:
        """Return the word at an index, or `NO_WORD` for an index beyond either end."""
        return self.all[at] if 0 <= at < len(self.all) else NO_WORD

    def within(self, run: Run) -> list[TaggedWord]:
        """Return the words in a (start, end) range of word indices."""
        return self.all[run[0] : run[1]]

    def key(self, run: Run) -> str:
        """Return the normalised spelling of a range of words, such as "heatpump" for "Heat pumps"."""
        return "".join([word.key for word in self.within(run)])

    def span(self, run: Run) -> Span:
        """Convert a range of word indices to character offsets in `text`."""
        return self.all[run[0]].start, self.all[run[1] - 1].end

    def text_of(self, run: Run) -> str:
        """Return the part of `text` that a range of word indices covers."""
        return self.text[slice(*self.span(run))]

    def starts_sentence(self, at: int) -> bool:
        """Return whether the word follows a full stop, a colon or an opening quote, or begins the text."""
        return self[at - 1].tag in (".", ":", "``")

    def find(self, phrases: PhraseFinder) -> Iterator[tuple[str, Run]]:
        """Yield (normalised spelling, word range) for each occurrence of one of the `phrases`.

        A match never crosses punctuation.
        """
        words = self.all
        return phrases.find_runs(
            [word.key for word in words], lambda at: words[at].key or words[at].tag == "POS"
        )


def _continues(before: str, token: str, after: str) -> bool:
    """Return whether `token` is part of the same word as the text just before it, like "++" in "C++".

    `before` is the word so far, with no space between it and the token. `after` is the character that follows
    the token.
    """
    if token in _LINKS:
        return (before[-1].isalnum() or before[-1] in "+#") and after.isalnum()
    if token in ("+", "++", "#"):
        return before[0].isalpha() and not after.isalnum()
    if token == "*":
        return len(before) == 1 and before.isupper()
    is_linked = len(before) > 1 and before[-1] in _LINKS and before[0].isalnum()
    return token[0].isalnum() and (is_linked or (before.isdigit() and token.isupper()))


def _word(text: str, start: int, end: int, tag: str) -> TaggedWord:
    """Make the `TaggedWord` for `text[start:end]`.

    A string that is too long to be a word, such as base64 data, is tagged as a full stop so that it joins no
    phrase.
    """
    if end - start > LONGEST_WORD:
        return NO_WORD._replace(start=start, end=end)
    return TaggedWord(text[start:end], tag, _cached_key(text[start:end]), start, end)


def tag_words(nlp: Any, texts: Sequence[str]) -> list[Words]:
    """Tag the texts with spaCy, and merge the tokens that make up one word."""
    found = [Words(text, []) for text in texts]
    for index, offset, doc in run_spacy(nlp, texts):
        text, words = texts[index], found[index].all
        for token in doc:
            start, token_text = offset + token.idx, token.text
            end = start + len(token_text)
            if words and words[-1].end == start:
                # `before` is the previous word. An overlong word, such as base64 data, is stored with an
                # empty `text`. In that case use the word's first character and last two characters, which are
                # all that `_continues` looks at.
                before = words[-1].text or text[words[-1].start] + text[start - 2 : start]
                if _continues(before, token_text, text[end : end + 1]):
                    start = words.pop().start
            if not token_text.isspace():
                words.append(_word(text, start, end, token.tag_))
    return found
