"""Cut a response into sentences, and find what each one claims."""

import re
from dataclasses import dataclass, replace

from silversmith.models.factcheck.markup import bare_sentences, headings
from silversmith.models.factcheck.silences import without_silences
from silversmith.models.factcheck.talk import (
    is_about_the_text,
    is_mere_heading,
    only_introduces,
    topic_stems,
    without_talk,
)
from silversmith.models.factcheck.terms import WORD, content_stems, tidy_traced
from silversmith.models.spans import Span, trim
from silversmith.models.traced import Traced

_LIST_NUMBER = re.compile(r"\d{1,2}[.)]|\w+ \d{1,2}:")
_HEADING_MARKS = re.compile(r"^#+ (?:\d{1,2}[.)] )?")


@dataclass(frozen=True)
class Statement:
    """A sentence of a claim. `claimed` is what it says of the world, and None if that is nothing.

    `untold` is a topic on which it says that the source is silent.
    """

    span: Span
    claimed: Traced | None
    untold: Traced | None = None


def _statement(bare: Traced, span: Span) -> Statement:
    sentence, untold = without_silences(without_talk(tidy_traced(bare.cut(span)).sub(_HEADING_MARKS)))
    text = sentence.text
    says_something = not all(map(is_about_the_text, WORD.findall(text))) and (
        topic_stems(text) or not (untold or content_stems(text))
    )
    return Statement(span, sentence if says_something and not only_introduces(text) else None, untold)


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

    def is_label(statement: Statement) -> bool:
        if statement.claimed and statement.span[0] in in_headings:
            # A table's header names its columns, however many they are.
            return all(map(is_mere_heading, statement.claimed.text.split("|")))
        return bool(_LIST_NUMBER.fullmatch(bare, *statement.span))

    without_labels = [replace(each, claimed=None) if is_label(each) else each for each in statements]
    if any(statement.claimed or statement.untold for statement in without_labels):
        return without_labels
    return statements or [Statement(trim(claim, (0, len(claim))), None)]
