"""Cut a response into sentences, and find what each one claims."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from silversmith.models.factcheck.claims.abstentions import without_silences
from silversmith.models.factcheck.claims.clauses import has_finite_verb
from silversmith.models.factcheck.claims.courtesies import (
    is_about_the_text,
    is_mere_heading,
    only_introduces,
    predicates_of_its_items,
    topic_stems,
    without_talk,
)
from silversmith.models.factcheck.claims.markup import bare_sentences, headings
from silversmith.models.factcheck.evidence.terms import WORD, content_stems, tidy_traced
from silversmith.models.text.offsets import Traced
from silversmith.models.text.spans import Span, trim

_LIST_NUMBER = re.compile(r"\d{1,2}[.)]|\w+ \d{1,2}:")
_HEADING_MARKS = re.compile(r"^#+ (?:\d{1,2}[.)] )?")
_BULLET = re.compile(r"\n[^\S\n]*+(?:[-*+•–◦·]|\d{1,2}[.)])\s")
_MOST_ITEM_WORDS = 6


@dataclass(frozen=True)
class Statement:
    """A sentence of a claim. `claimed` is what it says of the world, and None if that is nothing.

    `untold` is a topic on which it says that the source is silent.
    `opener` is its text if it only opens a list.
    """

    span: Span
    claimed: Traced | None
    untold: Traced | None = None
    opener: str = ""


def _statement(bare: Traced, span: Span) -> Statement:
    sentence, untold = without_silences(without_talk(tidy_traced(bare.cut(span)).sub(_HEADING_MARKS)))
    text = sentence.text
    says_something = not all(map(is_about_the_text, WORD.findall(text))) and (
        topic_stems(text) or not (untold or content_stems(text))
    )
    if says_something and only_introduces(text):
        return Statement(span, None, untold, text)
    return Statement(span, sentence if says_something else None, untold)


def _with_openers(claim: str, statements: list[Statement]) -> Iterator[Statement]:
    """A list's short items finish the sentence that opens it: "The plan covers:" and "fire"."""
    opener, done = "", 0
    for statement in statements:
        item = statement.claimed
        if not _BULLET.search(claim, done, statement.span[0]):
            opener = ""
        elif (
            opener and item and len(item.text.split()) <= _MOST_ITEM_WORDS and not has_finite_verb(item.text)
        ):
            statement = replace(statement, claimed=item.replaced([((0, 1), f"{opener} {item.text[0]}")]))
        if statement.opener:
            opener = statement.opener.rstrip(":") if predicates_of_its_items(statement.opener) else ""
        done = statement.span[1]
        yield statement


def split_statements(claim: str, may_open_with_answer: bool = False) -> list[Statement]:
    """Each sentence of the claim. One that has no words at all is a single statement of nothing.

    A list's number, or a heading that only names a topic, claims nothing unless it is all the answer that
    there is. With `may_open_with_answer`, a first line in bold is a short answer, and no heading.
    """
    bare, spans = bare_sentences(claim)
    whole, lines = Traced.of(bare), list(headings(claim))
    if may_open_with_answer and lines and re.fullmatch(r"\s*\*\*[^:\n]+", claim[: lines[0][1]]):
        del lines[0]
    in_headings = {at for line in lines for at in range(*line)}
    statements = [_statement(whole, span) for span in spans if WORD.search(bare, *span)]
    statements = list(_with_openers(claim, statements))

    def is_label(statement: Statement) -> bool:
        if statement.claimed and statement.span[0] in in_headings:
            # A table's header names its columns, however many they are.
            return all(map(is_mere_heading, statement.claimed.text.split("|")))
        return bool(_LIST_NUMBER.fullmatch(bare, *statement.span))

    without_labels = [replace(each, claimed=None) if is_label(each) else each for each in statements]
    if any(statement.claimed or statement.untold for statement in without_labels):
        return without_labels
    return statements or [Statement(trim(claim, (0, len(claim))), None)]
