"""Tell English from other languages, on which the English tagger gives nonsense and no error."""

from collections import Counter
from collections.abc import Iterable

from silversmith.errors import SilversmithError
from silversmith.infra.terminal import say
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
    return len(words) < _ENOUGH_WORDS or len(_ENGLISH.intersection(words)) >= 2


def check_english(texts: Iterable[str]) -> int:
    """Count the texts. An input with no English is refused, and a mixed one gets a warning."""
    counts = Counter(is_english(text) if text else None for text in texts)
    if counts[False] and not counts[True]:
        raise SilversmithError(
            "The text is not English, the one language of this model. Check the input and its column."
        )
    if counts[False]:
        some = f"{counts[False]:,} of {counts.total():,} texts"
        say(f"warning: {some} are not English, and their results mean little.", stderr=True)
    return counts.total()
