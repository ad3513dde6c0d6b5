"""Detect text that is not English, on which an English model would silently give nonsense."""

import math
import re

_WORD = re.compile(r"[^\W\d_]+")
_FIRST_LETTER_BEYOND_LATIN = "\u0250"
# The language of a long text is detected from five evenly spaced excerpts of 400 characters.
_EXCERPTS, _EXCERPT_LENGTH = 5, 400
# A text needs at least this many non-Latin letters to be rejected for its script. One or two, such as "αβ",
# are probably symbols.
_MIN_LETTERS = 3
# A language identifier gives each language a log-probability. A text counts as foreign if another language
# beats English by more than max(25, 5 * sqrt(number of characters)).
_MIN_LEAD, _LEAD_BY_LENGTH = 25, 5
# English function words that other languages hardly use. A text counts as English if at least a tenth of its
# words are in this set, and they are not all the same word.
_FUNCTION_WORDS = frozenset(
    "and from have it its not she that the their they this were which with would you".split()
)
_MIN_FUNCTION_SHARE = 0.1


def _sample(text: str) -> str:
    """Return excerpts from all over a long text, joined together, from which to detect its language.

    The start alone could mislead, since a web page may open with a menu of languages.
    """
    if len(text) <= _EXCERPTS * _EXCERPT_LENGTH:
        return text
    starts = (len(text) * number // _EXCERPTS for number in range(_EXCERPTS))
    return " ".join(text[start : start + _EXCERPT_LENGTH] for start in starts)


def is_english(text: str) -> bool:
    """Return whether the text may be English. Names, numbers and very short texts count as English."""
    import py3langid

    sample = _sample(text)
    words = _WORD.findall(sample.lower() if sample.isupper() else sample)
    letters = "".join(words)
    other_script = sum(letter >= _FIRST_LETTER_BEYOND_LATIN for letter in letters)
    if other_script >= _MIN_LETTERS and other_script > len(letters) / 2:
        return False
    # If the text has enough English function words, accept it without asking the language identifier. The
    # identifier can be misled by an English text that lists foreign dishes or Latin terms.
    function_words = [word for word in map(str.lower, words) if word in _FUNCTION_WORDS]
    if len(set(function_words)) > 1 and len(function_words) >= _MIN_FUNCTION_SHARE * len(words):
        return True
    # Hide capitalised words from the language identifier, since English texts often name foreign people and
    # places.
    common = " ".join(word for word in words if word[0].islower() and word[0] < _FIRST_LETTER_BEYOND_LATIN)
    scores = dict(py3langid.rank(common))
    lead = max(scores.values()) - scores["en"]
    return lead <= max(_MIN_LEAD, _LEAD_BY_LENGTH * math.sqrt(len(common)))
