"""Respell a claim's names, compounds and numbers as the source does, so that "12" matches "twelve"."""

import re

from silversmith.models.factcheck.evidence.source_index import IndexedSource
from silversmith.models.factcheck.evidence.terms import WORD, stem
from silversmith.models.factcheck.quantities.dates import dates_in_words
from silversmith.models.factcheck.quantities.numbers import find_quantities
from silversmith.models.factcheck.quantities.quantity import is_same_value
from silversmith.models.text.function_words import FUNCTION_WORDS
from silversmith.models.text.offsets import TracedText
from silversmith.models.text.spans import Span

_PAIR = re.compile(r"\b(?=(?P<pair>([^\W\d_]+)[- ]([^\W\d_]+))\b)")
_RANGE_START = re.compile(r"\d(?: ?- ?| to )$")


def _joined_words(text: str, source: IndexedSource) -> list[tuple[Span, str]]:
    """Return edits that spell the compounds in `text` as one word, where the source does so.

    For example, "Wi-Fi" becomes "Wifi". Each edit is a (span, replacement). Two separate words, like "take
    out", are joined only if the source has a boolean JSON field of that name.
    """
    edits, done = [], 0
    for match in _PAIR.finditer(text):
        joined, apart = stem(match[2] + match[3]), f"{stem(match[2])} {stem(match[3])}"
        is_compound = "-" in match["pair"] or joined in source.boolean_fields
        is_known = joined in source.boolean_fields or (
            joined in source.postings and apart not in source.postings
        )
        if is_compound and is_known and match.start() >= done:
            edits.append((match.span("pair"), match[2] + match[3].lower()))
            done = match.end("pair")
    return edits


def _without_opening_capital(number: str) -> str:
    """Lower-case only the first character of a number's text, so that "Twelve" becomes "twelve".

    The rest keeps its case, because 5 mW is not 5 MW.
    """
    return number[:1].lower() + number[1:]


def _respelled_numbers(text: str, source: IndexedSource) -> list[tuple[Span, str]]:
    """Return edits that spell the numbers in the claim `text` as the source does: "12" may become "twelve".

    Each edit is a (span, replacement). A number is edited only if some number in the source supports it.
    Among several supporting numbers, an exactly equal one is preferred. Ties go to the number whose source
    sentence shares the most words with the claim.
    """
    edits, stems = list[tuple[Span, str]](), set(map(stem, WORD.findall(text)))
    for claimed in find_quantities(text):
        # "One" is more often a pronoun or an article than a number, as in "one must".
        is_one = text[slice(*claimed.span)].lower() == "one"
        if not is_one and (fitting := list(source.quantities.supporting(claimed))):
            line, known = max(
                fitting,
                key=lambda match: (match[1].value == claimed.value, len(stems & source.terms[match[0]])),
            )
            # If the claim says "more than 40" and the source says "48", the words "more than" must be
            # replaced too. Replacing only the number would give the false "more than 48".
            is_exact = is_same_value(claimed.value, known.value)
            old, new = (quantity.span if is_exact else quantity.hedged_span for quantity in (claimed, known))
            # Never convert the unit at the end of a range, because both numbers share it. In "15-24 °C",
            # rewriting "24 °C" as the source's "75.2 °F" would turn the 15 into Fahrenheit too.
            ends_a_range = claimed.written != known.written and _RANGE_START.search(
                text, max(old[0] - 5, 0), old[0]
            )
            may_respell = claimed.kind == known.kind != "date" and not (claimed.is_version or ends_a_range)
            if may_respell and old[0] >= (edits[-1][0][1] if edits else 0):
                edits.append((old, _without_opening_capital(source.lines[line].text[slice(*new)])))
    return edits


def _with_capitals(sentence: TracedText, source: IndexedSource) -> TracedText:
    """Capitalise the lower-case words that the source always capitalises."""
    return sentence.sub(
        WORD, lambda word: word[0] if word[0] in FUNCTION_WORDS else source.names.get(word[0], word[0])
    )


def respell_like_source(sentence: TracedText, source: IndexedSource, is_first: bool = True) -> TracedText:
    """Give a sentence the source's spelling of compounds, dates, names and numbers.

    Summarisers often write in lower case or spell a number another way, which must not look like an error.
    `is_first` says that the text begins a sentence, and so takes a capital.
    """
    sentence = sentence.replaced(_joined_words(sentence.text, source))
    sentence = _with_capitals(sentence.replaced(dates_in_words(sentence.text)), source)
    sentence = _with_capitals(sentence.replaced(_respelled_numbers(sentence.text, source)), source)
    return sentence.replaced([((0, 1), sentence.text[0].upper())]) if is_first else sentence
