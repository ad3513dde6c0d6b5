"""FactCC's preprocessing, in which the source is plain prose and every sentence of a claim is judged."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import pairwise
from unicodedata import normalize

from silversmith.models.factcheck.factcc.evidence import WORD, Source, index_source, lower, rank_sentences
from silversmith.models.factcheck.inputs import Pair
from silversmith.models.factcheck.network.encoding import Encoded, Prepared, Preprocessor
from silversmith.models.factcheck.network.segments import SOURCE, SPECIAL
from silversmith.models.factcheck.verdicts import UNSUPPORTED, Assessment, Error
from silversmith.models.text.sentences import split_sentences
from silversmith.models.text.spans import Span, halve

_PLAIN = str.maketrans("‘’`“”–—", "'''\"\"--")
_CHUNK = re.compile(r"\S+")
# Punctuation and clitics, which are joined to the word before them if the text was tokenized.
_CLINGS = re.compile(r"(?:[.,;:!?%)]+|n't|'(?:s|re|ve|ll|d|m))$")
_MARKER = re.compile(r"\W*+(?:\d{1,2}[.)])?")


def _normalise(source: Source, text: str, spans: Sequence[Span]) -> tuple[str, list[int]]:
    """Join the `spans` of `text` into one string, detokenize it, and capitalise its words as the source does.

    Summarisers often write in lower case, which must not look like a difference from the source. Return the
    new string, and a list that gives each character's original offset in `text`.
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
            # NFC normalisation can shorten a word by merging a letter with its accent. Offsets inside the
            # word are then approximate, but its first and last characters keep their exact offsets.
            last = match.end() - 1
            origins += [*(min(match.start() + at, last) for at in range(len(chunk) - 1)), last]
    return WORD.sub(lambda word: source.spellings.get(word[0], word[0]), "".join(parts)), origins


def _match_codes(text: str, other: str) -> tuple[list[int], list[int]]:
    """Return the offset of each word in `text`, and a code from 1 to 5 for how it matches the `other` text.

    1: `other` lacks the word.
    2: `other` has the word, but with different neighbours.
    3: `other` has the word after the same previous word.
    4: `other` has the word before the same next word.
    5: Both 3 and 4 hold.
    """
    found = list(WORD.finditer(lower(text)))
    other_words = ["^", *WORD.findall(lower(other)), "$"]
    unigrams, bigrams = set(other_words), set(pairwise(other_words))
    own_words = ["^", *(match[0] for match in found), "$"]
    codes = [
        2 + ((before, word) in bigrams) + 2 * ((word, after) in bigrams) if word in unigrams else 1
        for before, word, after in zip(own_words, own_words[1:], own_words[2:], strict=False)
    ]
    return [match.start() for match in found], codes


class FactCCPreprocessor(Preprocessor):
    """The plain preprocessor of the FactCC paper. It ignores markup, questions and the structure of JSON."""

    name = "factcc"

    def prepare_pair(self, pair: Pair) -> Iterator[Prepared]:
        """Split the claim into sentences, and yield the network's input for each.

        An input is the tokens of the most relevant source sentences, followed by those of the claim's
        sentence. If the source is empty, the sentence is marked as unsupported and gets no input.
        """
        source = index_source(pair.text)
        for span in self.claim_sentences(source, pair.claim):
            if not source.sentences:
                yield Prepared(Assessment(span, errors=(Error(span),), error_type=UNSUPPORTED))
                continue
            encoded = self.encode(source, pair.claim, span)
            features = {"novelty": source.novelty(pair.claim[span[0] : span[1]])}
            yield Prepared(Assessment(span, features, context=tuple(encoded.context)), encoded)

    def encode_for_training(self, text: str, claim: str, evidence: Span | None) -> Encoded | None:
        """Tokenize a training claim together with the relevant sentences of the source `text`.

        `evidence` is the span of the gold evidence, whose sentences are included first. Return None if the
        claim is too long, the source is empty, or the gold evidence does not fit.
        """
        source, whole = index_source(text), (0, len(claim))
        if not (self.fits(source, claim, whole) and source.sentences):
            return None
        encoded = self.encode(source, claim, whole, known=evidence)
        ends = (evidence[0], evidence[1] - 1) if evidence else ()
        has_evidence = all(any(first <= end < last for first, last in encoded.context) for end in ends)
        return encoded if has_evidence else None

    def _length(self, source: Source, text: str, span: Span) -> int:
        return self.length(_normalise(source, text, [span])[0])

    def fits(self, source: Source, text: str, span: Span) -> bool:
        """Return whether a span of `text` is short enough: at most half of the network's token limit."""
        return span[1] - span[0] < 2 or self._length(source, text, span) <= self.room // 2

    def _fit(self, source: Source, text: str, span: Span) -> list[Span]:
        """Halve a span repeatedly, until each part takes at most half of the network's token limit."""
        if self.fits(source, text, span):
            return [span]
        return [part for half in halve(text, span) for part in self._fit(source, text, half)]

    def claim_sentences(self, source: Source, claim: str) -> list[Span]:
        """Split a claim into the spans that are judged separately: sentences, or parts of long ones."""
        spans = split_sentences(claim)
        # The sentence splitter may return a list number or a stray quotation mark as a sentence. Skip those.
        stating = [(start, end) for start, end in spans if not _MARKER.fullmatch(claim, start, end)]
        return [part for span in stating or spans for part in self._fit(source, claim, span)]

    def _context(self, source: Source, claim: str, room: int, known: Span | None) -> list[Span]:
        """Return the spans of the source sentences to use as evidence for a claim, in source order.

        The most relevant sentences are taken until the budget of `room` tokens runs out. In training, `known`
        is the span of the gold evidence, which is taken first.
        """
        context: list[Span] = []
        for index in rank_sentences(source, claim, self.window.evidence_sentences, known):
            for span in self._fit(source, source.text, source.sentences[index]):
                room -= self._length(source, source.text, span)
                if room < 0:
                    return sorted(context)
                context.append(span)
        return sorted(context)

    def encode(self, source: Source, claim: str, sentence: Span, known: Span | None = None) -> Encoded:
        """Tokenize one sentence of a claim, paired with the most relevant source sentences as evidence.

        In training, `known` is the span of the gold evidence in the source. That evidence is selected first.
        """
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
