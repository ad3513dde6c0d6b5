"""From text to the terms that an index holds. An index and a model each record their analyser by name."""

import re
import threading
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from hashlib import blake2b
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from Stemmer import Stemmer

from silversmith.errors import SilversmithError
from silversmith.models.text.markup import DOUBTFUL_HYPHEN, GREEK, plain, unescaped
from silversmith.models.text.spans import Span

BASIC, SCIENTIFIC = "basic", "scientific"

STOP_WORDS = frozenset(
    "a an and are as at be but by for if in into is it no not of on or such that the their then there these "
    "they this to was will with".split()
)
_MOST_REMEMBERED = 500_000
_own = threading.local()


class Term(NamedTuple):
    """A `word` and its `stem`. A variant is another way to find words that have terms of their own."""

    word: str
    stem: str
    is_variant: bool = False


def _stem(word: str) -> str:
    # A stemmer must not be shared between threads.
    if not hasattr(_own, "stemmer"):
        _own.stemmer = Stemmer("english", 0)
    return _own.stemmer.stemWord(word)


class _Remembered(dict[str, str]):
    """Each chunk's stems, or else its variants, with spaces between them."""

    def __init__(self, terms: Callable[[str], list[Term]], are_variants: bool) -> None:
        self.terms, self.are_variants = terms, are_variants

    def __missing__(self, chunk: str) -> str:
        if len(self) > _MOST_REMEMBERED:
            self.clear()
        found = self[chunk] = " ".join(
            one.stem for one in self.terms(chunk) if one.is_variant == self.are_variants
        )
        return found

    def of(self, chunks: list[str]) -> Iterator[str]:
        return filter(None, map(self.__getitem__, chunks))


class Analyser:
    """Release 0.1.0's: Snowball stems of the words of two characters or more, less the stop words.

    Text is analysed a chunk at a time, between spaces.
    """

    def __init__(self) -> None:
        # A new chunk is analysed once for both.
        terms = lru_cache(4096)(lambda chunk: list(self._terms(chunk)))
        self._stems, self._variants = _Remembered(terms, False), _Remembered(terms, True)

    def cleaned(self, text: str) -> str:
        """The text as it is shown."""
        return " ".join(unescaped(text).split())

    def _cased(self, cleaned: str) -> str:
        return cleaned

    def _terms(self, chunk: str) -> Iterator[Term]:
        words = re.findall(r"\w\w+", unicodedata.normalize("NFKC", chunk).lower())
        return (Term(word, _stem(word)) for word in words if word not in STOP_WORDS)

    def chunks(self, text: str) -> list[str]:
        return self._cased(self.cleaned(text)).split()

    def chunk_stems(self, chunk: str) -> str:
        """The stems of one of the `chunks`, without their variants."""
        return self._stems[chunk]

    def stems(self, text: str) -> str:
        """With spaces between them. The variants come last, so that they part no phrase."""
        chunks = self.chunks(text)
        return " ".join([*self._stems.of(chunks), *self._variants.of(chunks)])

    def phrase(self, text: str) -> str:
        """The stems without their variants."""
        return " ".join(self._stems.of(self.chunks(text)))

    def located(self, cleaned: str) -> Iterator[tuple[Span, str]]:
        """Each stem, after the span of its chunk."""
        for chunk in re.finditer(r"\S+", self._cased(cleaned)):
            both = f"{self._stems[chunk[0]]} {self._variants[chunk[0]]}"
            yield from ((chunk.span(), stem) for stem in both.split())

    def spellings(self, text: str) -> dict[str, str]:
        """The first word that has each stem."""
        terms = [term for chunk in self.chunks(text) for term in self._terms(chunk)]
        return {term.stem: term.word for term in reversed(terms)}


@lru_cache(2**16)
def _key(stem: str) -> bytes:
    return blake2b(stem.encode(), digest_size=8).digest()


def term_keys(stems: Iterable[str]) -> np.ndarray:
    """A number for each stem. A sorted file of them can be searched without being read."""
    return np.frombuffer(b"".join(map(_key, stems)), "<u8")


def places_in(keys: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Where each wanted key lies among the sorted ones, or -1."""
    if not len(keys):
        return np.full(len(wanted), -1)
    places = keys.searchsorted(wanted)
    return np.where(keys.take(places, mode="clip") == wanted, places, -1)


_GREEK_NAMES = {letter: name for name, letter in GREEK.items()}
_GREEK_LETTER = re.compile(r"(?<![α-ωΑ-Ω])[α-ωΑ-Ω](?![α-ωΑ-Ω]{2})[α-ωΑ-Ω]?")
_GREEK_NAME = re.compile(
    rf"(?<=[A-Z][A-Z])(?:{'|'.join(GREEK)})(?![a-z])|(?<![A-Za-z])(?:{'|'.join(GREEK)})(?=[A-Z])"
)
# Letters that Unicode does not take apart into a base and an accent.
_FOLDED = str.maketrans(
    dict(zip("øØłŁđĐıæÆœŒß", "o O l L d D i ae AE oe OE ss".split(), strict=True))
    | dict.fromkeys(range(0x300, 0x370), "")
    | dict.fromkeys("\u200b\u2060\ufeff", "")
)
_NO_WORDS = re.compile(r"['’][sSt]\b|\b(?:e\.g|i\.e)\b")
_COMPOUND = re.compile(r"[^\W_]+(?:(?:[-‐–−]+|(?<=\d)\.(?=\d))[^\W_]+)*(?:\+\+|#)?")
_PART = re.compile(r"\d+(?:\.\d+)*|[^\W\d_]+(?:\+\+|#)?")
_SHOUTED = re.compile(r"[A-Z](?<!\S.)[A-Z]+[,:]? (?:[A-Z][A-Z\d-]*[,:]? )+[A-Z]{2,}\b(?: [A-Z]+\b)*")
_ARTICLE = re.compile(r"A(?= )(?:(?<=^A)|(?<=[.:?!] A))(?! (?:cells?|and|or)\b)")
_NEVER_ACRONYMS = frozenset({"AND", "THE", "FOR", "NOT", "BUT", "OF", "IN"})
_LONGEST_ACRONYM = 5


def _latinised(chunk: str) -> str:
    """Without accents, and with a Greek letter's name in its place."""
    chunk = unicodedata.normalize("NFC", unicodedata.normalize("NFKD", chunk).translate(_FOLDED))
    return _GREEK_LETTER.sub(
        lambda found: "".join(f"-{_GREEK_NAMES.get(letter, letter)}-" for letter in found[0].lower()), chunk
    )


def _hushed(run: re.Match[str]) -> str:
    """Capitals mark an acronym, except in a run of them that reads as a sentence."""
    words = run[0].lower().split()
    is_sentence = any(word in STOP_WORDS for word in words) and any(len(word) > 5 for word in words)
    return run[0].lower() if is_sentence else run[0]


class ScientificAnalyser(Analyser):
    """Keeps letters, digits and acronyms. IL-17 and IL17 have the same terms, as do Sjögren and Sjogren."""

    def cleaned(self, text: str) -> str:
        return plain(text)

    def _cased(self, cleaned: str) -> str:
        return _ARTICLE.sub("a", _SHOUTED.sub(_hushed, cleaned))

    def _word_terms(self, word: str) -> Iterator[Term]:
        lower = word.lower()
        is_acronym = word.isupper() and len(word) <= _LONGEST_ACRONYM and word not in _NEVER_ACRONYMS
        if lower in STOP_WORDS:
            if is_acronym and (len(word) < 4):
                yield Term(word, word)
            return
        yield Term(lower, stem := _stem(lower))
        if is_acronym and stem != lower:
            yield Term(word, word, is_variant=True)

    def _terms(self, chunk: str) -> Iterator[Term]:
        if (bare := chunk.rstrip(".,")).isascii() and bare.isalpha() and bare[1:].islower():
            # Most chunks are plain words, for which the patterns below would only cost time.
            yield from self._word_terms(bare)
            return
        chunk = _GREEK_NAME.sub(r"-\g<0>-", chunk if chunk.isascii() else _latinised(chunk))
        for compound in _COMPOUND.findall(_NO_WORDS.sub("", chunk)):
            parts = list(_PART.finditer(compound))
            for part in parts:
                yield from self._word_terms(part[0])
            for first, second in pairwise(parts):
                is_broken = compound[first.end() : second.start()] == DOUBTFUL_HYPHEN
                if first[0].isalpha() and (second[0][0].isdigit() or is_broken):
                    joined = (first[0] + second[0]).lower()
                    yield Term(joined, _stem(joined), is_variant=True)


_ANALYSERS = {BASIC: Analyser(), SCIENTIFIC: ScientificAnalyser()}


def analyser_named(name: str) -> Analyser:
    if name not in _ANALYSERS:
        raise SilversmithError(f"This release has no analyser {name!r}. Upgrade Silversmith.")
    return _ANALYSERS[name]
