"""Split English text into sentences by rules, and return their character spans.

Summarisers' output is often lower-cased or tokenised, and scraped news often lacks the space after a full
stop. The rules cope with both. They also save the time that loading spaCy would add to a prediction.
"""

import re
from itertools import pairwise

from silversmith.models.text.spans import Span, halve, trim

MAX_CHARACTERS = 600

_TITLES = frozenset(
    "adm brig capt cmdr col cpl det dr gen gov hon insp lt maj messrs mr mrs ms mt pfc prof pvt rep reps "
    "rev sen sens sgt spc st supt v vs".split()
)
_ABBREVIATIONS = frozenset(
    "al ala approx apr ariz aug ave blvd bros calif co colo conn corp dec dept etc feb fig fla ft inc jan jr "
    "jul jun lb lbs ltd mar mich minn nov oct okla oz sep sept sr tenn".split()
)
# Words that begin a new sentence even when they follow an abbreviation.
_OPENERS = frozenset(
    "A After And As At But He Her His However I If In It On She That The Their There These They This "
    "We When While".split()
)
# Matches a possible sentence end: final punctuation with any closing quotes, or a full stop whose following
# space is missing, as in "left.The".
_STOP = re.compile(
    r"""(?<![.!?…])[.!?…]++ (?:["'”’)\]]++ | [ ](?:''|[”’]|["'](?=\s|$)))?+ (?=\s)
      | (?<=[a-z]{2})[.!?] (?=[A-Z][a-z]+\b(?![.@/]\w))""",
    re.VERBOSE,
)
_LAST_WORD = re.compile(r"[\w.]*\Z")
_NEXT_WORD = re.compile(r"\W{0,20}(\w{0,20})")
_INITIALS = re.compile(r"(?:[a-z]{1,2}\.)*[a-z]")
_PARAGRAPH = re.compile(r"\n(?=[^\S\n]*(?:\n|[-*•]\s))")
_LINE = re.compile(r"\n")
_WRAPPED = re.compile(r"[\w,][^\S\n]*\n[^\S\n]*[a-z]")


def split_sentences(text: str) -> list[Span]:
    """Return the spans of the sentences, which cover the whole text except for white space.

    A sentence of more than `MAX_CHARACTERS` is split into parts.
    """
    cased = text != text.lower()
    # If the text seems to be wrapped at a fixed width, only a blank line or a bullet forces a new sentence.
    # Otherwise every line break does.
    breaks = _PARAGRAPH if cased and _WRAPPED.search(text) else _LINE
    cuts = {0, len(text)}
    cuts.update(match.end() for match in breaks.finditer(text))
    cuts.update(match.end() for match in _STOP.finditer(text) if _ends_sentence(text, match, cased))
    spans = (trim(text, span) for span in pairwise(sorted(cuts)))
    return [part for span in spans if span[0] < span[1] for part in _split_overlong(text, span)]


def _ends_sentence(text: str, stop: re.Match[str], cased: bool) -> bool:
    """Return whether the punctuation `stop` ends a sentence. `cased` is false for an all-lower-case text."""
    before = _LAST_WORD.search(text[max(0, stop.start() - 20) : stop.start()])
    after = _NEXT_WORD.match(text, stop.end())
    assert before is not None
    assert after is not None
    word, following = before[0].lower(), after[1]
    if stop[0] != ".":
        # The sentence goes on if a lower-case word follows "?", "!" or a closing quote. An example is: "Why?"
        # she asked.
        return not following[:1].islower() or (not cased and stop[0][0] == "." and ".." not in stop[0])
    if word in _TITLES or (word == "no" and following[:1].isdigit()):
        return False
    if word in _ABBREVIATIONS or _INITIALS.fullmatch(word):
        return following in _OPENERS and following not in ("A", "I")
    # Treat a short capitalised word as an abbreviation if a lower-case word follows its full stop, as in
    # "Boston, Mass. and nearby towns".
    return not (following.islower() and before[0].istitle() and len(word) <= 5)


def _split_overlong(text: str, span: Span) -> list[Span]:
    if span[1] - span[0] <= MAX_CHARACTERS:
        return [span]
    return [part for half in halve(text, span) for part in _split_overlong(text, half)]
