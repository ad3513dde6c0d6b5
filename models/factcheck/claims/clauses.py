"""Tell a clause, which asserts something, from a phrase that only names a topic.

The checker runs without a parser, so these rules rely on the closed word classes of English: auxiliaries,
pronouns, conjunctions and irregular verbs.
"""

import re
from collections.abc import Iterator

from silversmith.models.factcheck.evidence.terms import FUNCTION_WORDS
from silversmith.models.text.spans import Span

AUXILIARY = "do|does|did|is|are|was|were|has|have|had|can|could|will|would|should|may|must"
_IRREGULAR_PAST = frozenset(
    """arose ate awoke became began bent bit bled blew bore bought broke brought built burnt burst came caught
    chose clung crept dealt drank drew drove dug fed fell felt fled flew forbade forgave forgot fought found
    froze gave got grew heard held hid hung kept knew laid led left lent lost made meant met overtook paid ran
    rang rode rose said sang sank sat saw sent shone shook shot shrank shut slept slid sold sought spent spoke
    sprang stole stood struck stuck swam swept swore taught thought threw told took tore underwent understood
    went wept withdrew woke won wore wrote""".split()
)
# After one of these words, a form like "attached" is an adjective or a participle ("the attached file"), and
# not a past-tense verb ("she attached it").
_BEFORE_ADJECTIVES = FUNCTION_WORDS - {
    "i",
    "we",
    "you",
    "he",
    "she",
    "it",
    "they",
    "that",
    "who",
    "which",
    "also",
}
# Auxiliary verbs match only in lower case, so that the name "Will" and the month "May" are not taken for
# verbs.
_AUXILIARY = re.compile(rf"\b(?:{AUXILIARY}|cannot|won't|shall|might)(?:n't)?\b")
_SUBJECT = re.compile(r"\b(?:i|we|he|she|they|there)\b[' ]\w|(?:^|\band )(?:it|you)\b[' ]\w", re.I)
# A present-tense verb between a noun and a preposition or an article, as in "the ferry leaves from Oban".
_PRESENT = re.compile(
    r"\b(?i:the|your|our|its|this) (?:\w+ ){1,3}?\w+[^s\W]s (?:from|at|by|an?|the|no|every|\d)"
)
# Matches the conjunctions and punctuation that may separate two clauses. A match in the regex group
# `certain`, such as "but", is always a clause boundary. Other matches, such as "and" or a comma, may just
# separate the items of a list.
_JOINT = re.compile(
    r"(?P<certain>; ?|,? (?:but|although|though|however|so|only|yet|because|whereas)\b,? ?)"
    r"|,? (?:and|as|since|while) |, (?:which |who )?|: | ?--? | \(|(?<=[a-z])--(?=[a-z])",
    re.I,
)
_COMPOUND = re.compile(r"\w+(?:-\w+)*")
_ASKS = re.compile(r"(?:or|nor|whether|if|how|wh(?:at|o|ere|en|ich|y))\b", re.I)


def is_past_tense(word: str) -> bool:
    """Return whether a lower-case word looks like the past form of a verb."""
    return word in _IRREGULAR_PAST or (len(word) > 3 and word.endswith("ed") and not word.endswith("eed"))


def has_past_tense(text: str) -> bool:
    """Return whether a text has a past-tense verb. An adjective ("the attached file") does not count."""
    words = ["the", *_COMPOUND.findall(text), "the"]
    for before, word, after in zip(words, words[1:], words[2:], strict=False):
        is_verb = before.lower() not in _BEFORE_ADJECTIVES and "-" not in word and is_past_tense(word)
        modifies = word.endswith("ed") and after.islower() and after not in FUNCTION_WORDS
        if word in ("was", "were", "had", "did") or (is_verb and not modifies):
            return True
    return False


def has_finite_verb(text: str) -> bool:
    """Return whether a text seems to have a subject with a finite verb."""
    return any(pattern.search(text) for pattern in (_AUXILIARY, _SUBJECT, _PRESENT)) or has_past_tense(text)


def clause_joints(text: str, start: int, opening: bool) -> Iterator[Span]:
    """Yield the spans of the conjunctions and punctuation that separate clauses, from offset `start` on.

    The word "but" always separates clauses. An "and" or a comma may just join two nouns, so it needs a finite
    verb nearby. The verb must follow the separator if `opening` is true, and must precede the separator
    otherwise.
    """
    joints = list(_JOINT.finditer(text, start))
    edges = [start, *(at for joint in joints for at in joint.span()), len(text)]
    for number, joint in enumerate(joints):
        first = 2 * (number + opening)
        beside = text[edges[first] : edges[first + 1]]
        is_relative = opening and joint[0].startswith(", wh")
        if joint["certain"] or is_relative or (has_finite_verb(beside) and not _ASKS.match(beside)):
            yield joint.span()
