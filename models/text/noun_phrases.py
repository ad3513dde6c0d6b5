"""Noun phrases from part-of-speech tags, and the key that a phrase shares with its other spellings."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator
from functools import lru_cache
from itertools import groupby
from typing import Any

from silversmith.models.interruption import interruption_point
from silversmith.models.text.sentences import split_sentences
from silversmith.models.text.spans import Span
from silversmith.models.text.tokenization import tokenised

WORD = re.compile(r"[^\W_]+(?:[\u0300-\u036f]+[^\W_]*)*[+#]*")
# What spaCy's English pipeline can leave out when only tags are wanted.
BEYOND_TAGS = ("parser", "ner", "lemmatizer")

# Whatever has more characters than this, such as encoded data, is no word.
LONGEST_WORD = 200

_LONGEST = 8
_STRETCH = 5000
JOINERS = frozenset("-‐‑–/")
_GAP = re.compile(r"[-‐‑–/]?|[^\S\n]*\n?[^\S\n]*")
_LINE_BREAK = re.compile(r"\n\s*\n|\n\s*[A-Z]|\t")
# Adjectives that point or judge, and name nothing.
EMPTY_ADJECTIVES = frozenset(
    "able additional available best better certain corresponding current different existing few fewer first "
    "following former further given good great important last latter least less little main many more most "
    "much new next novel numerous other own particular possible present previous proposed recent resulting "
    "same second several significant similar so-called specific such third various whole".split()
)
NO_NOUNS = frozenset("al e.g. eg et etc etc. fig fig. i.e. ie mr mr. mrs mrs. ms ms.".split())
_PLURALS = {
    "analyses": "analysis",
    "bias": "bias",
    "biases": "bias",
    "children": "child",
    "corpora": "corpus",
    "criteria": "criterion",
    "hypotheses": "hypothesis",
    "indices": "index",
    "matrices": "matrix",
    "men": "man",
    "mice": "mouse",
    "news": "news",
    "phenomena": "phenomenon",
    "vertices": "vertex",
    "viruses": "virus",
    "women": "woman",
}


@lru_cache(maxsize=2**17)
def word_key(word: str) -> str:
    """The same for a word's singular and plural, in any case, and in British or American spelling."""
    if len(word) > LONGEST_WORD:
        return word
    word = unicodedata.normalize("NFKC", word)
    if re.fullmatch(r"[A-Z0-9]{2,}s|[A-Z0-9]{2,4}", word):
        return word.removesuffix("s").lower()
    word = word.casefold()
    if word in _PLURALS or len(word) < 4:
        return _PLURALS.get(word, word)
    word = re.sub(r"(?<=..)ies$|(?<=...)ie$", "y", word)
    word = re.sub(r"(?<=ch|sh|ss|.x)es?$|(?<![siu])s$", "", word)
    return re.sub(r"(?<=...)our$", "or", re.sub(r"(?<=..)is(?=ation|e[dr]?$|ing$)", "iz", word))


def word_keys(text: str) -> list[str]:
    return [word_key(word) for word in WORD.findall(text)]


def phrase_key(phrase: str) -> str:
    """Spaces and hyphens do not count either."""
    return "".join(word_keys(phrase))


def beginnings(keys: Iterable[str]) -> frozenset[str]:
    """The keys' prefixes. Their memory is quadratic in a key's length, so an absurdly long key has none."""
    return frozenset(
        key[:length] for key in keys if len(key) <= LONGEST_WORD for length in range(1, len(key))
    )


class PhraseFinder:
    def __init__(self, keys: Collection[str]) -> None:
        self._keys, self._starts = keys, beginnings(keys)

    def find(self, text: str) -> Iterator[tuple[str, Span]]:
        """Every run of whole words that has one of the keys."""
        words = list(WORD.finditer(text))
        each = [word_key(word[0]) for word in words]
        for first in range(len(words)):
            key = ""
            for last in range(first, len(words)):
                if last > first and not _GAP.fullmatch(text, words[last - 1].end(), words[last].start()):
                    break
                if (key := key + each[last]) in self._keys:
                    yield key, (words[first].start(), words[last].end())
                if key not in self._starts:
                    break


def occurrences(text: str, keys: Collection[str]) -> Iterator[tuple[str, Span]]:
    return PhraseFinder(keys).find(text)


def _stretches(text: str) -> Iterator[Span]:
    """spaCy's memory grows with the length of a text, so a long one goes in runs of sentences."""
    if len(text) <= _STRETCH:
        yield 0, len(text)
        return
    for _, group in groupby(split_sentences(text), lambda span: span[0] // _STRETCH):
        spans = list(group)
        yield spans[0][0], spans[-1][1]


def analysed(nlp: Any, texts: Iterable[str]) -> Iterator[tuple[int, int, Any]]:
    """spaCy's Docs, each with the number of its text and its offset there."""
    pieces = (
        (tokenised(nlp, text[start:end]), (number, start))
        for number, text in enumerate(texts)
        for start, end in _stretches(text)
    )
    for doc, (number, start) in nlp.pipe(pieces, as_tuples=True, batch_size=16):
        interruption_point()
        yield number, start, doc


def _words(doc: Any) -> Iterator[list[Any]]:
    """Tokens, with those that a hyphen joins kept together."""
    word: list[Any] = []
    for token in doc:
        joined = word and not word[-1].whitespace_ and not token.is_space and not word[-1].is_space
        if joined and (token.text in JOINERS) != (word[-1].text in JOINERS):
            word.append(token)
            continue
        if word:
            yield word
        word = [token]
    if word:
        yield word


def _role(word: list[Any], before: Any) -> str:
    """N for a noun, A for what can go before one, a space for white space, and a dot for the rest."""
    last, text = word[-1], "".join(token.lower_ for token in word)
    if last.is_space:
        following = last.doc[last.i + 1].text[:1] if last.i + 1 < len(last.doc) else ""
        return "." if _LINE_BREAK.search(last.text + following) else " "
    if (
        text in EMPTY_ADJECTIVES
        or text in NO_NOUNS
        or len(text) > LONGEST_WORD
        or not re.match(r"\w", text)
        or not re.search(r"[^\W\d]", text)
    ):
        return "."
    if last.pos_ in ("NOUN", "PROPN"):
        return "N"
    in_noun_phrase = before is not None and before.pos_ in ("DET", "ADJ")
    if last.tag_ == "VBG" and (in_noun_phrase or len(word) > 1):
        return "N"
    participle = last.tag_ == "VBN" and (in_noun_phrase or (before is not None and before.pos_ == "ADP"))
    return "A" if last.pos_ == "ADJ" or participle or len(word) > 1 else "."


def word_roles(doc: Any) -> list[tuple[list[Any], str]]:
    return [(word, _role(word, doc[word[0].i - 1] if word[0].i else None)) for word in _words(doc)]


def noun_phrases(nlp: Any, texts: list[str]) -> list[list[Span]]:
    """Each text's longest runs of adjectives and nouns that end in a noun."""
    found: list[list[Span]] = [[] for _ in texts]
    for number, offset, doc in analysed(nlp, texts):
        words = word_roles(doc)
        roles = "".join(role for _, role in words)
        for match in re.finditer(rf"(?:[AN] ?){{0,{_LONGEST - 1}}}N", roles):
            first, last = words[match.start()][0][0], words[match.end() - 1][0][-1]
            if (end := last.idx + len(last)) - first.idx > 1:
                found[number].append((offset + first.idx, offset + end))
    return found
