"""FactCC's way of reading: every sentence is a claim, and the source is prose."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import pairwise
from unicodedata import normalize

from silversmith.models.factcheck.factcc.evidence import WORD, Source, index_source, lower, rank_sentences
from silversmith.models.factcheck.inputs import Pair
from silversmith.models.factcheck.network.encoding import Encoded, Prepared, Reader
from silversmith.models.factcheck.network.segments import SOURCE, SPECIAL
from silversmith.models.factcheck.verdicts import UNSUPPORTED, Assessment
from silversmith.models.text.sentences import split_sentences
from silversmith.models.text.spans import Span, halve

_PLAIN = str.maketrans("‘’`“”–—", "'''\"\"--")
_CHUNK = re.compile(r"\S+")
# What a tokeniser would have split from the word before it.
_CLINGS = re.compile(r"(?:[.,;:!?%)]+|n't|'(?:s|re|ve|ll|d|m))$")
_MARKER = re.compile(r"\W*+(?:\d{1,2}[.)])?")


def _normalise(source: Source, text: str, spans: Sequence[Span]) -> tuple[str, list[int]]:
    """Detokenised text with the source's capitals, and each of its characters' offset in the original.

    Summarisers often write in lower case, which must not look like a difference.
    """
    parts: list[str] = []
    origins: list[int] = []
    for start, end in spans:
        for match in _CHUNK.finditer(text, start, end):
            chunk = lower(normalize("NFC", match[0]).translate(_PLAIN))
            if parts and not _CLINGS.match(chunk):
                parts.append(" ")
                origins.append(match.start())
            parts.append(chunk)
            # Composing accents changes a chunk's length, but not its two ends.
            last = match.end() - 1
            origins += [*(min(match.start() + at, last) for at in range(len(chunk) - 1)), last]
    return WORD.sub(lambda word: source.spellings.get(word[0], word[0]), "".join(parts)), origins


def _match_codes(text: str, other: str) -> tuple[list[int], list[int]]:
    """Each word's start, and how it recurs in `other`: not (1), alone (2), or with the word before (3),
    the word after (4) or both (5)."""
    found = list(WORD.finditer(lower(text)))
    theirs = ["^", *WORD.findall(lower(other)), "$"]
    unigrams, bigrams = set(theirs), set(pairwise(theirs))
    ours = ["^", *(match[0] for match in found), "$"]
    codes = [
        2 + ((before, word) in bigrams) + 2 * ((word, after) in bigrams) if word in unigrams else 1
        for before, word, after in zip(ours, ours[1:], ours[2:], strict=False)
    ]
    return [match.start() for match in found], codes


class FactccReader(Reader):
    """The reader of `paper`, and of every model in format 1."""

    name = "factcc"

    def read(self, pair: Pair) -> Iterator[Prepared]:
        source = index_source(pair.text)
        for span in self.claim_sentences(source, pair.claim):
            if not source.sentences:
                yield Prepared(Assessment(span, error_span=span, error_type=UNSUPPORTED))
                continue
            encoded = self.encode(source, pair.claim, span)
            signals = {"novelty": source.novelty(pair.claim[span[0] : span[1]])}
            yield Prepared(Assessment(span, signals, context=tuple(encoded.context)), encoded)

    def _length(self, source: Source, text: str, span: Span) -> int:
        return self.length(_normalise(source, text, [span])[0])

    def fits(self, source: Source, text: str, span: Span) -> bool:
        """Whether a span of the claim, or of the source itself, takes at most half of the input."""
        return span[1] - span[0] < 2 or self._length(source, text, span) <= self.room // 2

    def _fit(self, source: Source, text: str, span: Span) -> list[Span]:
        if self.fits(source, text, span):
            return [span]
        return [part for half in halve(text, span) for part in self._fit(source, text, half)]

    def claim_sentences(self, source: Source, claim: str) -> list[Span]:
        """The units of a summary that are judged one by one."""
        spans = split_sentences(claim)
        # A list number or a stray quotation mark states nothing.
        stating = [(start, end) for start, end in spans if not _MARKER.fullmatch(claim, start, end)]
        return [part for span in stating or spans for part in self._fit(source, claim, span)]

    def _context(self, source: Source, claim: str, room: int, known: Span | None) -> list[Span]:
        context: list[Span] = []
        for index in rank_sentences(source, claim, self.window.evidence_sentences, known):
            for span in self._fit(source, source.text, source.sentences[index]):
                room -= self._length(source, source.text, span)
                if room < 0:
                    return sorted(context)
                context.append(span)
        return sorted(context)

    def encode(self, source: Source, claim: str, sentence: Span, known: Span | None = None) -> Encoded:
        """Encode `claim[sentence]` with its context, which includes the `known` evidence."""
        room = self.room - self._length(source, claim, sentence)
        context = self._context(source, claim[sentence[0] : sentence[1]], room, known)
        premise, premise_origins = _normalise(source, source.text, context)
        hypothesis, hypothesis_origins = _normalise(source, claim, [sentence])
        pair = self.tokenizer.backend_tokenizer.encode(premise, hypothesis)
        segments = (
            (premise, premise_origins, *_match_codes(premise, hypothesis)),
            (hypothesis, hypothesis_origins, *_match_codes(hypothesis, premise)),
        )
        sides, matches, offsets = [], [], []
        for segment, (start, end) in zip(pair.sequence_ids, pair.offsets, strict=True):
            if segment is None:
                sides.append(SPECIAL)
                matches.append(0)
                offsets.append((0, 0))
                continue
            plain, origins, word_starts, codes = segments[segment]
            last = max(end - 1, 0)
            sides.append(SOURCE + segment)
            matches.append(codes[bisect_right(word_starts, last) - 1] if plain[last].isalnum() else 0)
            offsets.append((origins[min(start, last)], origins[last] + 1))
        return Encoded(pair.ids, sides, matches, offsets, context)
