"""Match a vocabulary's concepts, which are in lower case, against their spellings in a text."""

from itertools import product

from silversmith.models.text.noun_phrases import WORD, word_key

_LONGEST_ACRONYM = 4


def _word_keys(word: str) -> set[str]:
    """Return the keys that a word may have: the s of "aids" may mark a plural, or end the acronym AIDS."""
    may_be_acronym = word.endswith("s") and len(word) <= _LONGEST_ACRONYM
    return {word_key(word), word_key(word.upper() if may_be_acronym else word)}


def concept_keys(concept: str) -> set[str]:
    """Return the `phrase_key` of each way in which a text may spell the concept."""
    return set(map("".join, product(*map(_word_keys, WORD.findall(concept)))))
