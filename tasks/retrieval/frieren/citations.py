"""Find a passage's citation groups, and the sentences around them without their markers."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from silversmith.models.text.markup import unescaped
from silversmith.models.text.noun_phrases import WORD
from silversmith.models.text.sentences import split_sentences

CONTEXT_WORDS = 9

Mark = tuple[int, int, str | None]

_PLACE = "\ue000"
_NAME = r"(?:(?:van|von|de|der|den) )*[A-Z][^\W\d_]*(?:['’-][^\W\d_]+)*"
_AUTHORS = rf"\b{_NAME}(?:(?:, {_NAME}){{0,4}},? (?:and|&) {_NAME}|,? et\.? ?al\.?)?"
_YEARS = r"(?:19|20)\d\d[a-z]?(?:[,;] ?(?:(?:19|20)\d\d[a-z]?|[a-z]\b))*"
# Parsers miss some markers, and a query that kept one would match by its author's name.
_MARKER = re.compile(
    rf"""\[[1-9]\d{{0,2}}(?:\ ?[,;–-]\ ?\d{{1,3}})*\]
    |{_AUTHORS.replace(" ", "[ ]")}(?:['’]s)?,?\ ?[(\[]{_YEARS}[)\]]
    |(?:(?<=[(\[;,])|(?<=[(\[;,]\ )){_AUTHORS.replace(" ", "[ ]")},?\ ?{_YEARS}(?=\ ?[;,)\]])""",
    re.VERBOSE,
)
_BETWEEN = re.compile(r"(?:[\s,;()\[\]–—&-]|\band\b)*")
_ASIDE = (
    r"(?:[\s,;:.–-]|\b(?:see|also|e\.?g|i\.?e|cf|etc|for (?:example|instance|details)|among others|inter alia"
    r"|and|in|pp?|ch|chapter|\d+)\b)*+"
)
_BRACKETED = re.compile(rf"[(\[]{_ASIDE}{_PLACE}{_ASIDE}[)\]]", re.I)
_DANGLING = re.compile(rf"\b(?:by|in|of|from|see) ?{_PLACE}(?= ?[.,;])")
_BROKEN_WORD = re.compile(r"(?<=[a-z]{2})- (?!(?:and|or|to|vs)\b)(?=[a-z]{2})")
_LEFTOVERS = [
    (re.compile(r"[(\[][\s,;]*[)\]]"), ""),
    (re.compile(r"(?<=[(\[])[\s,;]+"), ""),
    (re.compile(r"\s+(?=[,;:.!?)\]](?!\w))"), ""),
    (re.compile(r"[,;:]+(?=[,;.)\]])|^[\s,;:.)\]]+"), ""),
]


def tidy(text: str | None, from_pdf: bool = False) -> str:
    """On one line. A PDF's words that were broken at a line's end are joined again."""
    text = " ".join(unescaped(text or "").split())
    return _BROKEN_WORD.sub("", text) if from_pdf else text


def _groups(text: str, marks: Sequence[Mark]) -> list[tuple[int, int, list[str]]]:
    """Runs of adjacent markers, each with the papers that it is known to cite."""
    given = [(max(start, 0), end, cited) for start, end, cited in marks if max(start, 0) < end <= len(text)]
    found = [(*match.span(), None) for match in _MARKER.finditer(text)]
    groups: list[tuple[int, int, list[str]]] = []
    for start, end, cited in sorted([*given, *found], key=lambda mark: mark[:2]):
        if not groups or (start > groups[-1][1] and not _BETWEEN.fullmatch(text, groups[-1][1], start)):
            groups.append((start, end, []))
        first, last, papers = groups[-1]
        groups[-1] = (first, max(last, end), [*papers, cited] if cited and cited not in papers else papers)
    return groups


def _masked(marker: str) -> str:
    """A span may take in half a bracket, whose other half is still in the text."""
    surplus = sum(1 if bracket in "([" else -1 for bracket in marker if bracket in "()[]")
    return "(" * surplus + _PLACE + ")" * -surplus


def _query(sentence: str) -> str | None:
    for _ in range(3):
        sentence = _BRACKETED.sub(_PLACE, sentence)
    query = _DANGLING.sub(" ", sentence).replace(_PLACE, " ")
    for pattern, replacement in _LEFTOVERS:
        query = pattern.sub(replacement, query)
    query = tidy(query, from_pdf=True)
    words = [word for word in query.split() if WORD.search(word)]
    # Rows of tables and formulas are mostly not words.
    wordy = sum(bool(re.search(r"[^\W\d_]{2}", word)) for word in words) >= 0.7 * len(words)
    whole = query.count("(") == query.count(")")
    return query if len(words) >= CONTEXT_WORDS and wordy and whole else None


def citation_groups(text: str, marks: Sequence[Mark]) -> Iterator[dict[str, Any]]:
    """Each group's `cited` papers. Its `context` is its sentence, if that is long enough and has no other."""
    text = text.replace(_PLACE, " ")
    groups, pieces, done = _groups(text, marks), [], 0
    for start, end, _ in groups:
        pieces += [text[done:start], _masked(text[start:end])]
        done = end
    # A marker after the full stop belongs to the sentence before it.
    masked = re.sub(rf"\.({_PLACE})(?=\s|$)", r" \1.", " ".join("".join([*pieces, text[done:]]).split()))
    waiting = iter(groups)
    for start, end in split_sentences(masked):
        count = masked.count(_PLACE, start, end)
        for _ in range(count):
            yield {"cited": next(waiting)[2], "context": _query(masked[start:end]) if count == 1 else None}
