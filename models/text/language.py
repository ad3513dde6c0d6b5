"""Tell English from other languages, on which an English model gives nonsense and no error."""

import math
import re

_WORD = re.compile(r"[^\W\d_]+")
_FIRST_LETTER_BEYOND_LATIN = "\u0250"
# A longer text is sampled in this many stretches of this many characters.
_STRETCHES, _STRETCH = 5, 400
# The fewest letters of another script that count as text, and not as symbols such as "αβ".
_FEWEST_LETTERS = 3
# The log-odds by which another language must beat English: at least, and for each root of a character.
_LEAST_LEAD, _LEAD_BY_LENGTH = 25, 5
# Function words that other languages hardly share, and the share of them that makes a sentence English.
_GRAMMAR = frozenset(
    "and from have it its not she that the their they this were which with would you".split()
)
_LEAST_GRAMMAR = 0.1


def _sample(text: str) -> str:
    """Stretches from all over the text, since a page may open with a menu of languages."""
    if len(text) <= _STRETCHES * _STRETCH:
        return text
    starts = (len(text) * number // _STRETCHES for number in range(_STRETCHES))
    return " ".join(text[start : start + _STRETCH] for start in starts)


def is_english(text: str) -> bool:
    """Whether the text may be English. Names, numbers and a text that is too short to tell all pass."""
    import py3langid

    sample = _sample(text)
    words = _WORD.findall(sample.lower() if sample.isupper() else sample)
    letters = "".join(words)
    other_script = sum(letter >= _FIRST_LETTER_BEYOND_LATIN for letter in letters)
    if other_script >= _FEWEST_LETTERS and other_script > len(letters) / 2:
        return False
    # An English sentence stays English however many foreign dishes or Latin terms it lists.
    grammar = [word for word in map(str.lower, words) if word in _GRAMMAR]
    if len(set(grammar)) > 1 and len(grammar) >= _LEAST_GRAMMAR * len(words):
        return True
    # English prose names foreign people and places, so capitalised words are left out.
    common = " ".join(word for word in words if word[0].islower() and word[0] < _FIRST_LETTER_BEYOND_LATIN)
    scores = dict(py3langid.rank(common))
    lead = max(scores.values()) - scores["en"]
    return lead <= max(_LEAST_LEAD, _LEAD_BY_LENGTH * math.sqrt(len(common)))
