"""Tell English from other languages, on which the English tagger gives nonsense and no error."""

from silversmith.models.phrases import WORD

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
    return len(words) < _ENOUGH_WORDS or sum(word in _ENGLISH for word in words) >= 0.025 * len(words)
