"""Tell English from other languages, on which the English tagger gives nonsense and no error."""

from collections.abc import Sequence

from silversmith.errors import SilversmithError
from silversmith.models.phrases import WORD
from silversmith.tasks.terminal import say

_ENOUGH_WORDS = 25
_ENGLISH = frozenset(
    "and are be been by from has have he his it not of she that the their they this to was we were which "
    "with you".split()
)


def is_english(text: str) -> bool:
    """A text that is too short to tell passes, if it is mostly in Latin letters."""
    words = WORD.findall(text[:5000].lower())
    letters = [letter for word in words for letter in word if letter.isalpha()]
    if sum(letter < "\u0250" for letter in letters) < len(letters) / 2:
        return False
    return len(words) < _ENOUGH_WORDS or len(_ENGLISH.intersection(words)) >= 2


def check_english(texts: Sequence[str]) -> None:
    """For commands that answer every row: refuse an input with no English, and warn of one with some."""
    others = sum(not is_english(text) for text in texts)
    if others == len(texts):
        raise SilversmithError(
            "The text is not English, the one language of this model. Check the input and its column."
        )
    if others:
        say(
            f"warning: {others:,} of {len(texts):,} texts are not English, and their results mean little.",
            stderr=True,
        )
