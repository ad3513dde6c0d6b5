"""Find noun phrases by part-of-speech tags, and match phrases across their different spellings."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import groupby
from typing import Any

from silversmith.models.interruption import interruption_point
from silversmith.models.text.sentences import split_sentences
from silversmith.models.text.spans import Span
from silversmith.models.text.tokenization import tokenised

# Matches a word: letters and digits with any combining accents, and a final + or # as in "C++" and "C#".
WORD = re.compile(r"[^\W_]+(?:[\u0300-\u036f]+[^\W_]*)*[+#]*")
# The components of spaCy's English pipeline that part-of-speech tagging does not need.
NOT_FOR_TAGGING = ("parser", "ner", "lemmatizer")

# A string with more characters than this, such as base64 data, is not treated as a word.
LONGEST_WORD = 200

_MAX_PHRASE_WORDS = 8
_CHUNK_CHARACTERS = 5000
JOINERS = frozenset("-‐‑–/")
# What may lie between two words of a phrase: a hyphen, a slash, or spaces with at most one line break.
_GAP = re.compile(r"[-‐‑–/]?|[^\S\n]*\n?[^\S\n]*")
_LINE_BREAK = re.compile(r"\n\s*\n|\n\s*[A-Z]|\t")
# Adjectives that are too general to say what kind of thing a noun is. They are left out of noun phrases, so
# "the proposed method" gives "method".
GENERIC_ADJECTIVES = frozenset(
    "able additional available best better certain corresponding current different existing few fewer first "
    "following former further given good great important last latter least less little main many more most "
    "much new next novel numerous other own particular possible present previous proposed recent resulting "
    "same second several significant similar so-called specific such third various whole".split()
)
# Abbreviations that the tagger mistakes for nouns.
FALSE_NOUNS = frozenset("al e.g. eg et etc etc. fig fig. i.e. ie mr mr. mrs mrs. ms ms.".split())
_IRREGULAR_PLURALS = {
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
    """Normalise a word's case, plural ending and British spelling, so that its variants compare equal.

    For example, "Colours" and "color" both give "color".
    """
    if len(word) > LONGEST_WORD:
        return word
    word = unicodedata.normalize("NFKC", word)
    if re.fullmatch(r"[A-Z0-9]{2,}s|[A-Z0-9]{2,4}", word):
        return word.removesuffix("s").lower()
    word = word.casefold()
    if word in _IRREGULAR_PLURALS or len(word) < 4:
        return _IRREGULAR_PLURALS.get(word, word)
    # Strip the plural ending, and then turn -ise into -ize and -our into -or.
    word = re.sub(r"(?<=..)ies$|(?<=...)ie$", "y", word)
    word = re.sub(r"(?<=ch|sh|ss|.x)es?$|(?<![siu])s$", "", word)
    return re.sub(r"(?<=...)our$", "or", re.sub(r"(?<=..)is(?=ation|e[dr]?$|ing$)", "iz", word))


def word_keys(text: str) -> list[str]:
    """Return the text's words, normalised for case, plurals and British spelling."""
    return [word_key(word) for word in WORD.findall(text)]


def phrase_key(phrase: str) -> str:
    """Normalise a phrase as `word_key` does a word, and drop its spaces and hyphens.

    For example, "non-linear systems" and "Nonlinear System" both give "nonlinearsystem".
    """
    return "".join(word_keys(phrase))


class PhraseFinder:
    """Finds where any of a set of phrases occurs in a text, ignoring case, plurals and hyphens.

    The phrases must be given in the normalised form that `phrase_key` returns.
    """

    def __init__(self, keys: Collection[str]) -> None:
        self._keys = keys
        # Store every prefix of each phrase, so that the search can stop as soon as no phrase can match. Very
        # long phrases are skipped, because their prefixes would take quadratic memory.
        self._prefixes = frozenset(
            key[:length] for key in keys if len(key) <= LONGEST_WORD for length in range(1, len(key))
        )

    def find_runs(
        self, keys_of_words: Sequence[str], continues: Callable[[int], object]
    ) -> Iterator[tuple[str, tuple[int, int]]]:
        """Find the phrases in a list of words, and yield every match, including overlapping ones.

        A match is (normalised phrase, (start, end)), where start and end are a half-open range of word
        indices.

        `keys_of_words` has each word's normalised spelling, or "" for punctuation. No match begins or ends on
        punctuation. `continues(i)` says whether a phrase may extend from the previous word to word i.
        """
        for first in range(len(keys_of_words)):
            key = ""
            for last in range(first, len(keys_of_words)):
                if last > first and not continues(last):
                    break
                key += keys_of_words[last]
                if key in self._keys and keys_of_words[last]:
                    yield key, (first, last + 1)
                if key not in self._prefixes:
                    break

    def find(self, text: str) -> Iterator[tuple[str, Span]]:
        """Yield (normalised phrase, character span) for each match. No match crosses punctuation."""
        words = list(WORD.finditer(text))
        runs = self.find_runs(
            [word_key(word[0]) for word in words],
            lambda at: _GAP.fullmatch(text, words[at - 1].end(), words[at].start()),
        )
        return ((key, (words[start].start(), words[end - 1].end())) for key, (start, end) in runs)


def _chunks(text: str) -> Iterator[Span]:
    """Split a long text into chunks of whole sentences, since spaCy's memory grows with a text's length."""
    if len(text) <= _CHUNK_CHARACTERS:
        yield 0, len(text)
        return
    for _, group in groupby(split_sentences(text), lambda span: span[0] // _CHUNK_CHARACTERS):
        spans = list(group)
        yield spans[0][0], spans[-1][1]


def run_spacy(nlp: Any, texts: Iterable[str]) -> Iterator[tuple[int, int, Any]]:
    """Run spaCy over the texts, splitting long ones into chunks of whole sentences.

    Yields (index of the text, the chunk's character offset in that text, Doc) for each chunk.
    """
    chunks = (
        (tokenised(nlp, text[start:end]), (number, start))
        for number, text in enumerate(texts)
        for start, end in _chunks(text)
    )
    for doc, (number, start) in nlp.pipe(chunks, as_tuples=True, batch_size=16):
        interruption_point()
        yield number, start, doc


def _words(doc: Any) -> Iterator[list[Any]]:
    """Group a Doc's tokens into words, where the tokens of a hyphenated compound make one word."""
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
    """Return a word's role: "N" for a noun, "A" for a modifier, " " for white space, and "." otherwise.

    `before` is the preceding token, or None.
    """
    last, text = word[-1], "".join(token.lower_ for token in word)
    if last.is_space:
        following = last.doc[last.i + 1].text[:1] if last.i + 1 < len(last.doc) else ""
        return "." if _LINE_BREAK.search(last.text + following) else " "
    if (
        text in GENERIC_ADJECTIVES
        or text in FALSE_NOUNS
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
    """Return each word's tokens and role: "N" (noun), "A" (modifier), " " (white space) or "." (other)."""
    return [(word, _role(word, doc[word[0].i - 1] if word[0].i else None)) for word in _words(doc)]


def noun_phrases(nlp: Any, texts: list[str]) -> list[list[Span]]:
    """Return each text's noun phrases: the longest runs of adjectives and nouns that end in a noun."""
    found: list[list[Span]] = [[] for _ in texts]
    for number, offset, doc in run_spacy(nlp, texts):
        words = word_roles(doc)
        roles = "".join(role for _, role in words)
        for match in re.finditer(rf"(?:[AN] ?){{0,{_MAX_PHRASE_WORDS - 1}}}N", roles):
            first, last = words[match.start()][0][0], words[match.end() - 1][0][-1]
            if (end := last.idx + len(last)) - first.idx > 1:
                found[number].append((offset + first.idx, offset + end))
    return found
