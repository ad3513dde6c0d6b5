"""Match a vocabulary's concepts, which are in lower case, against their spellings in a text."""

from itertools import product

from silversmith.models.text.noun_phrases import WORD, word_key

_LONGEST_ACRONYM = 4


def _word_keys(word: str) -> set[str]:
    """Return the normalised forms under which a concept's lower-case word may be found in a text.

    Normalising removes a plural s, but not the S of an acronym. A short word such as "aids" could be either a
    plural or the acronym AIDS, so it gets both forms.
    """
    may_be_acronym = word.endswith("s") and len(word) <= _LONGEST_ACRONYM
    return {word_key(word), word_key(word.upper() if may_be_acronym else word)}


def concept_keys(concept: str) -> set[str]:
    """Return the normalised forms of a concept, for comparing it with a text's phrases (see `phrase_key`).

    There is usually one. A concept with a word like "aids", which may be a plural or an acronym, has more.
    """
    return set(map("".join, product(*map(_word_keys, WORD.findall(concept)))))
