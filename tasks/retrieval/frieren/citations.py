"""Find the citations in a passage, and turn each citing sentence into a training query.

A run of adjacent citation markers, such as "[3], [7]" or "(Ode 1999; Ek 2001)", is called a citation group.
The query is the sentence around a group, with the markers removed.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from silversmith.models.retrieval.text.analyser import HYPHEN_AND_SPACE
from silversmith.models.text.markup import unescaped
from silversmith.models.text.noun_phrases import WORD
from silversmith.models.text.sentences import split_sentences

# A citing sentence needs at least this many words to be used as a training query.
CONTEXT_WORDS = 9

# A citation marker: its start, its end, and the id of the cited paper if that is known.
Mark = tuple[int, int, str | None]
# A citation group: the known ids of its papers, and the text since the sentence's start or its last group.
Group = tuple[list[str], str]

# This private-use character stands in for a run of citation markers, such as "[3], [7]", while the text is
# split into sentences.
_PLACEHOLDER = "\ue000"
_NAME = r"(?:(?:van|von|de|der|den) )*[A-Z][^\W\d_]*(?:['’-][^\W\d_]+)*"
_AUTHORS = rf"\b{_NAME}(?:(?:, {_NAME}){{0,4}},? (?:and|&) {_NAME}|,? et\.? ?al\.?)?"
_YEARS = r"(?:19|20)\d\d[a-z]?(?:[,;] ?(?:(?:19|20)\d\d[a-z]?|[a-z]\b))*"
# Matches citation markers such as "[1, 2]", "Ek et al. (2001)" and "(Ek, 2001)", which PDF parsers sometimes
# miss. A marker left in a training query would give away the cited paper through its author's name.
_MARKER = re.compile(
    rf"""\[[1-9]\d{{0,2}}(?:\ ?[,;–-]\ ?\d{{1,3}})*\]
    |{_AUTHORS.replace(" ", "[ ]")}(?:['’]s)?,?\ ?[(\[]{_YEARS}[)\]]
    |(?:(?<=[(\[;,])|(?<=[(\[;,]\ )){_AUTHORS.replace(" ", "[ ]")},?\ ?{_YEARS}(?=\ ?[;,)\]])""",
    re.VERBOSE,
)
_ONE_NAME = re.compile(rf"{_NAME} ?\({_YEARS}\)")
_BETWEEN_MARKERS = re.compile(r"(?:[\s,;()\[\]–—&-]|\band\b)*")
# Matches the filler words that share a bracket with a citation marker, as in "(see, e.g., [1], pp. 3-4)".
_ASIDE = (
    r"(?:[\s,;:.–-]|\b(?:see|also|e\.?g|i\.?e|cf|etc|for (?:example|instance|details)|among others|inter alia"
    r"|and|in|pp?|ch|chapter|\d+)\b)*+"
)
_BRACKETED = re.compile(rf"[(\[]{_ASIDE}{_PLACEHOLDER}{_ASIDE}[)\]]", re.I)
_DANGLING = re.compile(rf"\b(?:by|in|of|from|see) ?{_PLACEHOLDER}(?= ?[.,;])")
# Substitutions that clean up the empty brackets and stray punctuation left after citation markers are
# removed.
_LEFTOVERS = [
    (re.compile(r"[(\[][\s,;]*[)\]]"), ""),
    (re.compile(r"(?<=[(\[])[\s,;]+"), ""),
    (re.compile(r"\s+(?=[,;:.!?)\]](?!\w))"), ""),
    (re.compile(r"[,;:]+(?=[,;.)\]])|^[\s,;:.)\]]+"), ""),
]


def tidy(text: str | None, from_pdf: bool = False) -> str:
    """Unescape a text and put it on one line. With `from_pdf`, rejoin words hyphenated at a line's end."""
    text = " ".join(unescaped(text or "").split())
    return HYPHEN_AND_SPACE.sub("", text) if from_pdf else text


def _marker_runs(text: str, marks: Sequence[Mark]) -> list[tuple[int, int, list[str]]]:
    """Merge adjacent citation markers into groups, and return each group's start, end and known cited ids."""
    given = [(max(start, 0), end, cited) for start, end, cited in marks if max(start, 0) < end <= len(text)]
    found = [(*match.span(), None) for match in _MARKER.finditer(text)]
    groups: list[tuple[int, int, list[str]]] = []
    for start, end, cited in sorted([*given, *found], key=lambda mark: mark[:2]):
        if not groups or (
            start > groups[-1][1] and not _BETWEEN_MARKERS.fullmatch(text, groups[-1][1], start)
        ):
            groups.append((start, end, []))
        first, last, papers = groups[-1]
        groups[-1] = (first, max(last, end), [*papers, cited] if cited and cited not in papers else papers)
    return groups


def _masked(marker: str) -> str:
    """Return the placeholder character that hides a run of citation markers during sentence splitting.

    Any unmatched bracket is kept, so that the sentence's brackets stay balanced. For example, "Ek, 2001)"
    becomes the placeholder followed by ")".
    """
    surplus = sum(1 if bracket in "([" else -1 for bracket in marker if bracket in "()[]")
    return "(" * surplus + _PLACEHOLDER + ")" * -surplus


def _masked_text(text: str, runs: Sequence[tuple[int, int, list[str]]]) -> str:
    """Return the text on one line, with a placeholder for each run of citation markers."""
    pieces, done = [], 0
    for start, end, _ in runs:
        pieces += [text[done:start], _masked(text[start:end])]
        done = end
    # A citation marker after a full stop, as in "shown.[3]", belongs to the sentence before it, so it is
    # moved in front of the full stop.
    return re.sub(rf"\.({_PLACEHOLDER})(?=\s|$)", r" \1.", " ".join("".join([*pieces, text[done:]]).split()))


def _without_placeholders(sentence: str) -> str:
    """Remove the placeholders of citations from a sentence, with the punctuation that they leave behind."""
    for _ in range(3):
        sentence = _BRACKETED.sub(_PLACEHOLDER, sentence)
    sentence = _DANGLING.sub(" ", sentence).replace(_PLACEHOLDER, " ")
    for pattern, replacement in _LEFTOVERS:
        sentence = pattern.sub(replacement, sentence)
    return tidy(sentence, from_pdf=True)


def context_query(sentence: str) -> str | None:
    """Turn a citing sentence into a training query, by removing its citation and any stray punctuation.

    In `sentence`, a placeholder character already stands for the citation. Return None if the result is too
    short, is not prose, or has unbalanced brackets.
    """
    query = _without_placeholders(sentence)
    words = [word for word in query.split() if WORD.search(word)]
    # This rejects formulas and rows of tables, in which few tokens are words.
    is_prose = sum(bool(re.search(r"[^\W\d_]{2}", word)) for word in words) >= 0.7 * len(words)
    is_balanced = query.count("(") == query.count(")")
    return query if len(words) >= CONTEXT_WORDS and is_prose and is_balanced else None


def without_markers(text: str) -> str:
    """Return a text without its citation markers, such as "[3]" and "(Ek, 2001)".

    One name before a year stays, since "ImageNet (2012)" cannot be told from "Ek (2001)".
    """
    runs = [run for run in _marker_runs(text, []) if not _ONE_NAME.fullmatch(text, *run[:2])]
    return _without_placeholders(_masked_text(text, runs))


def citing_sentences(text: str, marks: Sequence[Mark]) -> Iterator[tuple[str | None, list[Group]]]:
    """Yield each sentence that has a citation, without its markers, and with its citation groups.

    A sentence that is too short or is not prose is given as None.
    """
    text = text.replace(_PLACEHOLDER, " ")
    runs = _marker_runs(text, marks)
    masked, remaining = _masked_text(text, runs), iter(runs)
    for start, end in split_sentences(masked):
        *anchors, _ = masked[start:end].split(_PLACEHOLDER)
        if anchors:
            yield context_query(masked[start:end]), [(next(remaining)[2], anchor) for anchor in anchors]


def citation_groups(text: str, marks: Sequence[Mark]) -> Iterator[dict[str, Any]]:
    """Yield a dict for each run of adjacent citation markers, with the `cited` ids and the `context`.

    The context is the surrounding sentence without the markers. It is None if that sentence is too short, is
    not prose, or has a second run of markers.
    """
    for sentence, groups in citing_sentences(text, marks):
        for cited, _ in groups:
            yield {"cited": cited, "context": sentence if len(groups) == 1 else None}
