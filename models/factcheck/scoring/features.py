"""Compute a sentence's lexical features, by comparing its words and numbers with the source."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

from silversmith.models.factcheck.evidence.given import NOTHING_GIVEN, Given
from silversmith.models.factcheck.evidence.source_index import IndexedSource
from silversmith.models.factcheck.evidence.structured_data import NO, UNKNOWN
from silversmith.models.factcheck.evidence.terms import NEGATION, WORD, stem
from silversmith.models.factcheck.quantities.numbers import find_quantities
from silversmith.models.factcheck.quantities.quantity import Quantity
from silversmith.models.factcheck.scoring.copy_rates import CopyRates
from silversmith.models.text.function_words import FUNCTION_WORDS
from silversmith.models.text.spans import Span, overlaps

_CLAUSE_END = re.compile(
    r"[;.]\s|\b(?:but|while|although|though|however|whereas)\b"
    r"|,(?: and)? (?=(?:it|they|the|there|\w+ing|\w+ (?:can|is|are))\b)",
    re.I,
)
_DENIED_BEFORE = re.compile(rf"{NEGATION.pattern}|\b(?:lack\w*|absence|non)\b", re.I)
_DENIED_AFTER = re.compile(
    r"\b(?:is|are|was|were) ?(?:not|n't|un(?:available|supported))\b|: (?:no|none|not|false)\b", re.I
)


@dataclass(frozen=True)
class ComparedWord:
    """A word of a claim, compared with the source. Words match by their stems, and numbers by their values.

    Attributes:
        span: The word's position in the claim.
        stem: The word's stem.
        is_content: Whether it is not a function word.
        is_name: Whether it is capitalised, and not the first word.
        is_number: Whether it is part of a quantity.
        in_source: Whether any line of the source has it.
        in_evidence: Whether one of the retrieved lines has it.
        has_left_bigram: Whether the retrieved lines have it after the same word as the claim does.
        has_right_bigram: Whether the retrieved lines have it before the same word as the claim does.
        field: If the word names a boolean field, whether the claim has `agreed` with the field's value or
            `opposed` it, or the value is `unknown`. Any other word has "".
        only_in_keys: Whether the source has the word only in the keys of boolean fields.
    """

    span: Span
    stem: str
    is_content: bool
    is_name: bool
    is_number: bool
    in_source: bool
    in_evidence: bool
    has_left_bigram: bool
    has_right_bigram: bool
    field: str
    only_in_keys: bool

    @property
    def is_new(self) -> bool:
        """Return whether this is a content word that the source lacks."""
        return self.is_content and not self.in_source

    @property
    def is_suspect(self) -> bool:
        """Return whether this word of the claim is probably a factual error, and not just a paraphrase.

        A word is suspect in two cases:
        - It is a name or a number that the source lacks.
        - It names a boolean field of a JSON source, and that field is null or contradicts the claim.
        """
        return self.field in ("opposed", "unknown") or (self.is_new and (self.is_name or self.is_number))


def _is_denied(text: str, span: Span) -> bool:
    """Return whether the clause around a word negates that word, as in "no gym" or "a gym is not free"."""
    start = max((end.end() for end in _CLAUSE_END.finditer(text, 0, span[0])), default=0)
    end = after.start() if (after := _CLAUSE_END.search(text, span[1])) else len(text)
    return bool(_DENIED_BEFORE.search(text, start, span[0]) or _DENIED_AFTER.search(text, span[1], end))


def _field_relation(claim: str, word: re.Match[str], source: IndexedSource) -> str:
    """Compare what a claim says about a word with the source's boolean JSON field of the same name.

    For the claim "The hotel has a gym", `"gym": true` gives "agreed", `"gym": false` gives "opposed", and
    `"gym": null` gives "unknown". The result is "" if the word names no boolean field.
    """
    truths = {source.lines[line].truth for line in source.boolean_fields.get(stem(word[0]), ())}
    # A word inside a proper name, like "Street" in "State Street", does not refer to a JSON field "street".
    if not truths or (word[0].istitle() and re.search(r"(?<=\S )[A-Z]\w* $", claim[: word.start()])):
        return ""
    if truths == {UNKNOWN}:
        return "unknown"
    denied = _is_denied(claim, word.span())
    return "agreed" if any((truth == NO) == denied for truth in truths - {UNKNOWN}) else "opposed"


def _is_count(number: Quantity, claim: str, source: IndexedSource) -> bool:
    """Return whether a number in the claim should be checked against the source's numbers.

    This is true of every number except the word "one", which is often just an article ("one guest said").
    That word is checked only if the source counts the same noun ("three guests").
    """
    is_one = claim[slice(*number.span)].lower() == "one"
    return not is_one or number.noun in source.quantities.nouns


def compare_words(
    claim: str, source: IndexedSource, evidence: Sequence[int], given: Given = NOTHING_GIVEN
) -> list[ComparedWord]:
    """Return for each word of a claim whether it occurs in the source, and in the retrieved evidence.

    `evidence` holds the indices in `source.lines` of the retrieved sentences or JSON fields. What is `given`
    by the question or by arithmetic counts as being in the source.
    """
    read = frozenset().union(*(source.terms[line] for line in evidence))
    numbers = {
        number.span: (True, True)
        if number in given.numbers
        else (source.quantities.supports(number), source.quantities.supports(number, evidence))
        for number in find_quantities(claim)
        if _is_count(number, claim, source)
    }
    found = list(WORD.finditer(claim))
    stems, words = ["^", *(stem(match[0]) for match in found), "$"], []
    for match, before, own, after in zip(found, stems, stems[1:], stems[2:], strict=False):
        as_number = next((places for span, places in numbers.items() if overlaps(span, match.span())), None)
        in_source, in_evidence = as_number or (own in source.postings or own in given.stems, own in read)
        word = ComparedWord(
            match.span(),
            own,
            is_content=match[0].lower() not in FUNCTION_WORDS,
            is_name=before != "^" and match[0][0].isupper(),
            is_number=as_number is not None,
            in_source=in_source,
            in_evidence=in_evidence,
            has_left_bigram=in_evidence and f"{before} {own}" in read,
            has_right_bigram=in_evidence and f"{own} {after}" in read,
            field=_field_relation(claim, match, source),
            only_in_keys=own in source.boolean_fields
            and len(source.boolean_fields[own]) == len(source.postings.get(own, ())),
        )
        words.append(word)
    return words


def lexical_features(words: Sequence[ComparedWord], rates: CopyRates) -> dict[str, float]:
    """Compute features that measure how much of a claim's sentence is unsupported by the source text.

    The features cover words, names and numbers missing from the source, and conflicts with boolean JSON
    fields. Each feature is 0 for a sentence copied from the source, and grows as an error becomes more
    likely.
    """
    new = {word: rates.surprise(word.stem, word.is_name or word.is_number) for word in words if word.is_new}

    def fields(relation: str) -> float:
        """Return sqrt(min(count, 3)), where count is how many claim words conflict with a boolean JSON field.

        `relation` selects the conflict. For the claim "The hotel has a gym", `"gym": false` is "opposed" and
        `"gym": null` is "unknown". A word that occurs in the source only as a JSON key counts twice, because
        no other text could support the word.
        """
        return math.sqrt(min(sum(1 + word.only_in_keys for word in words if word.field == relation), 3))

    return {
        "new_words": math.sqrt(sum(new.values())),
        "new_share": sum(new.values()) / (3 + sum(word.is_content for word in words)),
        "rarest_new_word": max(new.values(), default=0),
        "new_names": min(sum(word.is_name for word in new), 2),
        "wrong_number": max((surprise for word, surprise in new.items() if word.is_number), default=0),
        "misplaced_number": any(word.is_number and word.in_source and not word.in_evidence for word in words),
        "opposed_field": fields("opposed"),
        "unknown_field": fields("unknown"),
    }
