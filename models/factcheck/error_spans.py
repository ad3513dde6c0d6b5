"""Say which words of a false statement are wrong, as whole words, names and numbers."""

import re
from collections.abc import Sequence
from statistics import fmean

from silversmith.models.factcheck.evidence.corrections import Mention, find_mentions
from silversmith.models.factcheck.evidence.refutation import ComparedSentence
from silversmith.models.factcheck.evidence.terms import NEGATION
from silversmith.models.factcheck.scoring.features import ComparedWord
from silversmith.models.factcheck.verdicts import CONTRADICTED, UNSUPPORTED, Error
from silversmith.models.text.spans import Span, overlaps

# A word is wrong if its log-odds of that are positive, or if their mean with its neighbours' exceeds
# `_WRONG`. But its neighbours cannot make a word wrong whose own log-odds are below `_SURELY_RIGHT`.
_WRONG, _SURELY_RIGHT = -2.0, -4.0
# If at least this many of the content words are wrong, and at least this share, then the whole statement is.
_MANY_WORDS, _MOST = 3, 0.7
_WORD = re.compile(r"[^\W_]+(?:'[a-z]+)?")


def _blamed(compared: ComparedSentence, blame: Sequence[float] | None) -> list[ComparedWord]:
    """Return the words that are probably wrong, the likeliest first.

    Without the network's `blame`, they are the suspect names, numbers and fields, or else the new words.
    """
    words = compared.words
    suspects = [word for word in words if word.is_suspect]
    if blame is None:
        return suspects or [word for word in words if word.is_new]
    ranked = sorted(range(len(words)), key=lambda at: -blame[at])
    in_context = [fmean(blame[max(at - 1, 0) : at + 2]) for at in range(len(words))]
    wrong = [at for at in ranked if blame[at] > 0 or (in_context[at] > _WRONG and blame[at] > _SURELY_RIGHT)]
    chosen = wrong if suspects else dict.fromkeys([*ranked[:1], *wrong])
    return [*suspects, *(words[at] for at in chosen if not words[at].is_suspect)]


def _runs(words: Sequence[ComparedWord], wrong: list[ComparedWord], apart: list[Span]) -> list[Span]:
    """Join the wrong words into spans, across gaps of at most one content word, but not across `apart`."""
    runs, gap = list[Span](), 2
    for word in words:
        if any(overlaps(word.span, span) for span in apart):
            gap = 2
        elif word in wrong:
            runs.append((runs.pop()[0] if gap < 2 else word.span[0], word.span[1]))
            gap = 0
        else:
            gap += word.is_content
    return runs


def _whole_words(text: str, span: Span) -> Span:
    """Widen a span that begins or ends inside a word, such as "It's" or "AB1234"."""
    starts, ends = zip(
        span, *(each.span() for each in _WORD.finditer(text) if overlaps(each.span(), span)), strict=True
    )
    return min(starts), max(ends)


def _corrected(
    compared: ComparedSentence, mentions: list[Mention], wrong: list[ComparedWord], is_guess: bool
) -> dict[Span, str]:
    """Return the source's own value for each wrong name, number or date that the evidence contradicts.

    `is_guess` says that the wrong words are only those that the source lacks. If none is a name or a number,
    one of the mentions may be the source's own but belong to something else, such as another row.
    """
    doubts_all = is_guess and not any(word.is_suspect for word in wrong)
    corrected = {}
    for mention in mentions:
        if doubts_all or any(overlaps(word.span, mention.span) for word in wrong):
            evidence = compared.source.lines[compared.refuting_line(mention.span)].text
            if correction := mention.correction(evidence):
                corrected[mention.span] = correction
    # In "Hove has 14 staff", correcting either the name or the number makes the claim true. The later one is
    # chosen, since a sentence usually begins with what it is about.
    return {max(corrected): corrected[max(corrected)]} if doubts_all and corrected else corrected


def find_errors(compared: ComparedSentence, blame: Sequence[float] | None) -> list[Error]:
    """Return the wrong spans of a statement that is taken to be false, the likeliest first.

    `blame` holds each word's log-odds of being wrong, if the network gives them. A name, a number or a date
    that the evidence contradicts is an error of its own, with the source's value as its correction.
    """
    statement, wrong = compared.assertion, _blamed(compared, blame)
    mentions = list(find_mentions(statement.text))
    corrected = _corrected(compared, mentions, wrong, is_guess=blame is None)
    if blame is None and corrected:
        wrong = [word for word in wrong if word.is_suspect]
    content = sum(word.is_content for word in compared.words)
    is_mostly_wrong = sum(word.is_content for word in wrong) >= max(_MANY_WORDS, _MOST * content)
    if not corrected and (is_mostly_wrong or not wrong):
        return [Error(statement.span)]
    runs = []
    for run in _runs(compared.words, wrong, list(corrected)):
        ranks = [rank for rank, word in enumerate(wrong) if overlaps(word.span, run)]
        has_content = any(wrong[rank].is_content for rank in ranks) or NEGATION.search(statement.text, *run)
        if has_content or (ranks[0] == 0 and not corrected):
            starts, ends = zip(
                run, *(each.span for each in mentions if overlaps(each.span, run)), strict=True
            )
            runs.append((ranks[0], (min(starts), max(ends))))
    spans = dict.fromkeys([*corrected, *(span for _, span in sorted(runs))])
    return [
        Error(statement.origin(_whole_words(statement.text, span)), corrected.get(span)) for span in spans
    ]


def guess_error_type(compared: ComparedSentence, errors: Sequence[Error]) -> str:
    """Tell a contradiction from an unsupported statement, where the network does not.

    A statement is contradicted if the source has another value, or if it is false in the source's own words.
    """
    has_rival = any(error.correction for error in errors) or any(
        word.field == "opposed" for word in compared.words
    )
    is_new = any(word.is_new or word.field == "unknown" for word in compared.words)
    return CONTRADICTED if has_rival or not is_new else UNSUPPORTED
