"""Split an LLM's response into sentences, and find the part of each that needs a fact check."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from silversmith.models.factcheck.claims.abstentions import remove_abstentions
from silversmith.models.factcheck.claims.clauses import has_finite_verb
from silversmith.models.factcheck.claims.courtesies import (
    is_mere_heading,
    is_meta_word,
    is_predicate_of_items,
    only_introduces,
    remove_courtesies,
    topic_stems,
)
from silversmith.models.factcheck.claims.markup import headings, split_without_markup
from silversmith.models.factcheck.evidence.terms import WORD, content_stems, normalise_traced
from silversmith.models.text.offsets import TracedText
from silversmith.models.text.spans import Span, trim

_LIST_NUMBER = re.compile(r"\d{1,2}[.)]|\w+ \d{1,2}:")
_HEADING_MARKS = re.compile(r"^#+ (?:\d{1,2}[.)] )?")
_BULLET = re.compile(r"\n[^\S\n]*+(?:[-*+•–◦·]|\d{1,2}[.)])\s")
_MAX_ITEM_WORDS = 6


@dataclass(frozen=True)
class Statement:
    """A sentence of a claim.

    Attributes:
        span: The sentence's position in the claim.
        assertion: The text to check, without markup or phrases that assert nothing. None if nothing is left.
        abstention_topic: What the sentence says that the source omits, such as "the date" in "The text does
            not give the date".
        opener: The sentence's text if it only opens a list, like "The plan covers:".
    """

    span: Span
    assertion: TracedText | None
    abstention_topic: TracedText | None = None
    opener: str = ""


def _statement(bare: TracedText, span: Span) -> Statement:
    sentence, abstention_topic = remove_abstentions(
        remove_courtesies(normalise_traced(bare.cut(span)).sub(_HEADING_MARKS))
    )
    text = sentence.text
    says_something = not all(map(is_meta_word, WORD.findall(text))) and (
        topic_stems(text) or not (abstention_topic or content_stems(text))
    )
    if says_something and only_introduces(text):
        return Statement(span, None, abstention_topic, text)
    return Statement(span, sentence if says_something else None, abstention_topic)


def _with_openers(claim: str, statements: list[Statement]) -> Iterator[Statement]:
    """Prefix each short list item with the line that introduces its list.

    Under "The plan covers:", the item "fire" becomes "The plan covers fire", which can be checked.
    """
    opener, done = "", 0
    for statement in statements:
        item = statement.assertion
        if not _BULLET.search(claim, done, statement.span[0]):
            opener = ""
        elif opener and item and len(item.text.split()) <= _MAX_ITEM_WORDS and not has_finite_verb(item.text):
            statement = replace(statement, assertion=item.replaced([((0, 1), f"{opener} {item.text[0]}")]))
        if statement.opener:
            opener = statement.opener.rstrip(":") if is_predicate_of_items(statement.opener) else ""
        done = statement.span[1]
        yield statement


def split_statements(claim: str, may_open_with_answer: bool = False) -> list[Statement]:
    """Split a claim into sentences, and return a `Statement` for each, with the text to fact-check.

    A list number ("1.") or a topic heading ("Opening hours") gets no text to check, unless the claim consists
    of nothing else. A claim with no words gives one empty statement.

    A first line in bold is normally a heading. Set `may_open_with_answer` if the claim answers a wh-question,
    because a first line such as "**Paris**" is then the answer, and must be checked.
    """
    bare, spans = split_without_markup(claim)
    whole, lines = TracedText.of(bare), list(headings(claim))
    if may_open_with_answer and lines and re.fullmatch(r"\s*\*\*[^:\n]+", claim[: lines[0][1]]):
        del lines[0]
    in_headings = {at for line in lines for at in range(*line)}
    statements = [_statement(whole, span) for span in spans if WORD.search(bare, *span)]
    statements = list(_with_openers(claim, statements))

    def is_label(statement: Statement) -> bool:
        if statement.assertion and statement.span[0] in in_headings:
            # A long heading is fact-checked, and a short one is skipped. A table's header row is long only
            # because it has many columns, so test each column name separately.
            return all(map(is_mere_heading, statement.assertion.text.split("|")))
        return bool(_LIST_NUMBER.fullmatch(bare, *statement.span))

    without_labels = [
        replace(statement, assertion=None) if is_label(statement) else statement for statement in statements
    ]
    if any(statement.assertion or statement.abstention_topic for statement in without_labels):
        return without_labels
    return statements or [Statement(trim(claim, (0, len(claim))), None)]
