"""Tell a clause, which asserts something, from a phrase that only names a topic.

The checker runs without a parser, so these rules rely on the closed word classes of English: auxiliaries,
pronouns, conjunctions and irregular verbs.
"""

import re
from itertools import zip_longest
from typing import NamedTuple

from silversmith.models.factcheck.evidence.terms import WORD
from silversmith.models.text.function_words import FUNCTION_WORDS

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
# Matches the punctuation and conjunctions that may separate two clauses. The groups are those that may just
# as well join the items of a list.
_JOINT = re.compile(
    r"[;:!] |,? (?:but|although|though|however|so|yet|because|whereas)\b,? "
    r"| -- |(?<!\d) - |(?<=[a-z])--(?=[a-z])"
    r"|(?P<conjunction>,? (?:and|as|since|while) )|(?P<comma>, )(?!which |who )|, |(?P<that>(?<= that) )",
    re.I,
)
_FRAGMENT_WORDS = 8
_COMPOUND = re.compile(r"\w+(?:-\w+)*")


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


def is_fragment(text: str) -> bool:
    """Return whether a text is a short phrase with no finite verb, which means little without its context."""
    return len(text.split()) <= _FRAGMENT_WORDS and not has_finite_verb(text)


class Segment(NamedTuple):
    """A clause or a phrase of a sentence. `may_be_listed` says that only a comma or an "and" precedes it."""

    start: int
    end: int
    may_be_listed: bool


def _splits(before: str, joint: re.Match[str], after: str) -> bool:
    """Return whether a possible joint begins a new segment, given the segments on either side of it."""
    if joint["that"]:
        # The word is a pronoun or a determiner in "that was kind" and "that detail".
        first, *others = after.split() or [""]
        return not (_AUXILIARY.match(first) or is_past_tense(first)) and (
            len(others) > 1 or has_finite_verb(after)
        )
    return (
        not joint["conjunction"] or joint[0][0] == "," or (has_finite_verb(before) and has_finite_verb(after))
    )


def split_segments(text: str) -> list[Segment]:
    """Split a normalised sentence at punctuation and conjunctions, and after a "that" which opens a clause.

    A conjunction such as "and" splits the sentence only after a comma, or between two finite verbs.
    """
    joints, segments, start, may_be_listed = list(_JOINT.finditer(text)), [], 0, False
    for joint, following in zip_longest(joints, joints[1:]):
        after = text[joint.end() : following.start() if following else None]
        if _splits(text[start : joint.start()], joint, after):
            segments.append(Segment(start, joint.start() + joint[0].startswith(":"), may_be_listed))
            start, may_be_listed = joint.end(), bool(joint["conjunction"] or joint["comma"])
    segments.append(Segment(start, len(text), may_be_listed))
    return [segment for segment in segments if WORD.search(text, segment.start, segment.end)]
