"""Normalise a retrieval model's keyphrases ("concepts"), so that their other spellings match in a text."""

from itertools import product

from silversmith.models.text.noun_phrases import WORD, word_key

_LONGEST_ACRONYM = 4


def _word_keys(word: str) -> set[str]:
    """Return the normalised forms under which one lower-case word of a keyphrase can match a text.

    Normalising strips the s of a plural, but keeps the S of an acronym. A short word such as "aids" could be
    either a plural or the acronym AIDS, so it gets both forms.
    """
    may_be_acronym = word.endswith("s") and len(word) <= _LONGEST_ACRONYM
    return {word_key(word), word_key(word.upper() if may_be_acronym else word)}


def concept_keys(concept: str) -> set[str]:
    """Return the normalised forms of the keyphrase `concept`, such as "heatpump" for "heat pumps".

    A phrase in a text matches the keyphrase if its `phrase_key` is in this set. There is usually one form. A
    word such as "aids", which may be a plural or an acronym, adds a second form.
    """
    return set(map("".join, product(*map(_word_keys, WORD.findall(concept)))))
