"""Give each word a role in a noun phrase: head, modifier, generic adjective, or outside any phrase.

The roles start from Penn Treebank tags. Rules then correct the small tagger's commonest errors.
"""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from silversmith.models.keyphrases.candidates import word_lists
from silversmith.models.keyphrases.candidates.words import Run, TaggedWord, Words
from silversmith.models.text.noun_phrases import FALSE_NOUNS, word_key

# One-letter codes for a word's role in a noun phrase. A text becomes a string with one letter for each word,
# in which a regular expression can find the noun phrases. `GENERIC` marks an adjective that is left out of
# the phrase, such as "new" in "a new turbine".
HEAD, MODIFIER, GENERIC, OUTSIDE = "N", "A", "p", "."

_NUMBER = re.compile(r"\d{1,4}(?:\.\d{1,2})?")
_MEASURE = re.compile(r"[\d.,–/-]+[a-zµμ°%]{0,4}|\d+(?:st|nd|rd|th)|[\d.,]+°[CF]")
_WELL_FORMED = re.compile(r"\.?\w[\w\u0300-\u036f.&+#*'’‐‑–−/@-]*")
_FINITE_VERB_TAGS = ("VBZ", "VBP", "VBD", "MD")
_SYMBOL_TAGS = ("CD", "FW", "SYM", "XX", "LS", "UH", "ADD")
# Participles that writers join to a noun with or without a hyphen: "rule based systems".
_SUFFIXES = ("aided", "assisted", "based", "driven", "induced", "oriented", "weighted")
_OBJECT_STARTS = ("DT", "PRP", "PRP$", "JJ", "JJR", "NN", "NNS", "NNP", "CD", "RP", "WDT")


def _is_never_in_term(words: Words, at: int) -> bool:
    """Return whether the word is punctuation, a measurement, a date, or a cross-reference like "Figure 2"."""
    word, text = words[at], words[at].text.lower()
    if not _WELL_FORMED.fullmatch(text) or _MEASURE.fullmatch(word.text):
        return True
    if text in word_lists.CROSS_REFERENCES and word.is_capitalised and not words[at + 1].text[:1].isalpha():
        return True
    if text in ("may", "march"):
        return word.is_capitalised and not words[at - 1].tag.startswith("NNP")
    return text in word_lists.DATES or (text in FALSE_NOUNS and not word.text.isupper() and word.text != "Al")


def _is_generic_adjective(words: Words, at: int, previous_role: str) -> bool:
    """Return whether the word is an adjective that is too general to be part of a keyphrase.

    An example is "new" in "a new turbine", but not in "New York".
    """
    word, following = words[at], words[at + 1]
    if word.is_capitalised and following.is_name:
        return False
    if word.text.lower() not in word_lists.NON_TERM_ADJECTIVES:
        return word.tag in ("JJR", "JJS") and not word.is_compound and previous_role not in (HEAD, MODIFIER)
    return not word.tag.startswith("NN") or (previous_role != HEAD and following.tag.startswith("NN"))


def _is_verb_by_position(words: Words, at: int) -> bool:
    """Return whether the word's neighbours make it a verb, whatever its tag.

    Examples are "bake" in "you bake bread", and "mapping" in "are mapping reefs".
    """
    word, previous = words[at], words[at - 1]
    if previous.text.lower() in word_lists.SUBJECTS and previous.tag in ("PRP", "MD"):
        is_object = words[at - 2].tag in ("VB", *_FINITE_VERB_TAGS)
        return word.text.islower() and word.tag in ("NN", "NNP", "JJ") and not is_object
    takes_object = words[at + 1].tag in _OBJECT_STARTS and not word.is_compound
    return previous.text in word_lists.FORMS_OF_BE and word.text.endswith("ing") and takes_object


def _role_of_verb_form(words: Words, at: int, previous_role: str) -> str:
    """Decide whether a word that is tagged as a verb is really part of a noun phrase.

    The result is `HEAD` for "mapping" in "the mapping", `MODIFIER` for "heated" in "a heated pool", and
    `OUTSIDE` for a true verb.
    """
    word, previous, following = words[at], words[at - 1], words[at + 1]
    has_article = previous.text.lower() in ("a", "an", "the") or previous.tag == "PRP$"
    is_inside = has_article or previous.tag in ("DT", "POS") or previous_role in (MODIFIER, GENERIC)
    if word.tag == "VBG":
        stands_alone = following.tag in (*_FINITE_VERB_TAGS, ".", ",", "-LRB-") or following.text in (
            "and",
            "of",
        )
        is_gerund = stands_alone and (previous_role == HEAD or previous.tag in ("IN", "TO", "."))
        return HEAD if is_inside or word.is_compound or is_gerund else OUTSIDE
    if word.tag in ("VBN", "VBD") and word.is_compound:
        return MODIFIER
    if word.tag == "VBN" or (word.tag == "VBD" and has_article):
        is_suffix = previous_role == HEAD and word.text in _SUFFIXES and following.tag in ("JJ", "NN", "NNS")
        return MODIFIER if is_inside or is_suffix or previous.tag == "IN" else OUTSIDE
    if (
        word.tag == "VBZ"
        and previous_role != OUTSIDE
        and words.starts_sentence(at - 1)
        and following.tag == "."
    ):
        # A plural noun that was mistagged as a verb, in a heading such as "Coral reefs".
        return HEAD
    verb_follows = following.tag in ("VBZ", "MD") or following.key in word_lists.ONLY_VERBS
    if word.tag == "VBZ" and previous.tag == "CD" and verb_follows and len(word.text) > 4:
        # A noun that was mistagged as a verb, as "diabetes" in "Type 1 diabetes differs".
        return HEAD
    if word.is_compound and previous.tag not in ("PRP", "MD", "TO", "RB", "NNS", "WDT"):
        return HEAD
    return HEAD if has_article else OUTSIDE


def _role(words: Words, at: int, previous_role: str) -> str:
    """Classify the word at index `at` as a head noun, a modifier, a generic adjective, or none of these.

    The decision rests on the word's part-of-speech tag, its spelling and its neighbours.
    """
    word, text = words[at], words[at].text
    is_verb = text.islower() and word.key in word_lists.ONLY_VERBS and not word.is_compound
    if is_verb or _is_never_in_term(words, at) or _is_verb_by_position(words, at):
        return OUTSIDE
    if _is_generic_adjective(words, at, previous_role):
        return GENERIC
    is_mixed_case = word.has_inner_capital and not text.isupper()
    is_symbol = text[-1] in "+#*" or "&" in text or (is_mixed_case and not word.is_compound)
    if word.tag.startswith("NN") or is_symbol:
        return HEAD
    if word.tag in _SYMBOL_TAGS and not text.islower():
        is_code = any(map(str.isalpha, text)) and (not text.istitle() or any(map(str.isdigit, text)))
        return HEAD if is_code else OUTSIDE
    if word.tag.startswith("VB"):
        return _role_of_verb_form(words, at, previous_role)
    is_joined = word.is_compound and word.tag not in ("CC", "PRP")
    if not (word.tag.startswith("JJ") or word.tag == "FW" or is_joined):
        return OUTSIDE
    # A word that is tagged as an adjective but ends its phrase is probably a mistagged noun, such as "solver"
    # in "a macro solver is".
    ends_phrase = words[at + 1].tag in (*_FINITE_VERB_TAGS, ".") and word.tag != "JJS"
    return (
        HEAD if ends_phrase and (previous_role == MODIFIER or words[at - 1].text in ("a", "an")) else MODIFIER
    )


def _clauses(words: Words) -> Iterator[Run]:
    """Split the words into rough clauses, at each full stop, semicolon and "that"."""
    boundaries = (
        at + 1 for at, word in enumerate(words.all) if word.tag == "." or word.text in (";", "that")
    )
    return pairwise([0, *boundaries, len(words)])


def _agrees(subject: TaggedWord, verb: TaggedWord) -> bool:
    """Return whether `verb` can be a present-tense verb that agrees in number with `subject`."""
    has_s = verb.text.endswith("s") and not verb.text.endswith("ss")
    return (
        verb.key in word_lists.AMBIGUOUS_VERBS
        and verb.text.islower()
        and has_s != (subject.tag in ("NNS", "NNPS"))
    )


def _mistagged_verbs(words: Words, roles: list[str]) -> Iterator[int]:
    """Yield the index of each verb that the tagger mistook for a noun or an adjective.

    Examples are "slow" in "Hedges slow erosion", and "limits" in "Shade limits growth". Only clauses that
    have no other verb are searched.
    """
    for start, end in _clauses(words):
        has_verb = any(
            words[at].tag in _FINITE_VERB_TAGS and words[at - 1].tag != "CC" for at in range(start, end)
        )
        for at in range(start + 1, end - 1):
            if roles[at - 1] != HEAD or roles[at] == OUTSIDE or not _agrees(words[at - 1], words[at]):
                continue
            follows_plural, has_object = words[at - 1].tag == "NNS", words[at + 1].tag in _OBJECT_STARTS
            # This word was tagged as a noun or a modifier, but may be the clause's missing verb. A verbless
            # clause can also be a title, so retag the word only if an object follows, a plural noun precedes,
            # or the clause starts with a possessive such as "our".
            if not has_verb and (has_object or follows_plural or words[start].tag == "PRP$"):
                has_verb = True
                yield at


def _numbers_in_names(words: Words, roles: list[str]) -> Iterator[int]:
    """Yield the index of each number or letter that completes a name: "type 2", "Apollo 13", "vitamin D"."""
    indices = [
        at
        for at, word in enumerate(words.all)
        if (_NUMBER.fullmatch(word.text) or (len(word.text) < 4 and word.text.isupper()))
        and words[at - 1].text.replace("&", "").isalpha()
        and words[at + 1].text != "%"
    ]
    pairs = Counter(words.key((at - 1, at + 1)) for at in indices)
    for at in indices:
        noun, number = words[at - 1], words[at]
        counts_something = words[at + 1].tag in ("NNS", "CD")
        if noun.text.lower() in word_lists.NUMBERED_NOUNS and noun.tag != "VBP":
            is_bound = number.text != "I" or words[at + 1].tag not in _FINITE_VERB_TAGS
        elif (
            roles[at - 1] != HEAD
            or not number.text[0].isdigit()
            or (noun.tag == "NNS" and noun.text.islower())
        ):
            is_bound = False
        else:
            is_proper = noun.tag.startswith("NNP") or not words.starts_sentence(at - 1)
            is_name = is_proper and not noun.text.islower() and not counts_something
            is_bound = is_name or pairs[words.key((at - 1, at + 1))] > 1
        if is_bound and noun.text.lower() not in word_lists.CROSS_REFERENCES:
            yield at


def _possessives_in_names(words: Words, roles: list[str]) -> Iterator[int]:
    """Yield the index of every word in a name that contains a possessive, such as "Ohm's law".

    An ordinary possessive, such as "the town's budget", does not count.
    """
    for at, word in enumerate(words.all):
        owner = words[at - 1]
        if word.is_possessive and owner.is_capitalised and (roles[at - 1] == HEAD or word.tag == "POS"):
            skipped = words[at + 1].tag == "JJ" and words[at + 2].key in ("law", "theorem")
            thing = words[at + 1 + skipped]
            is_institution = thing.is_capitalised and thing.key in word_lists.INSTITUTIONS
            if is_institution or word_key(thing.text.rpartition("-")[2]) in word_lists.EPONYM_HEADS:
                yield from range(at - 1, at + 2 + skipped)


def roles_of(words: Words) -> str:
    """Return a string with one character for each word, which encodes the word's role in a noun phrase.

    In "a new tidal turbine", "a" is outside the phrase (.), "new" is a generic adjective (p), "tidal" is a
    modifier (A) and "turbine" is the head noun (N). So the result is ".pAN".
    """
    roles: list[str] = []
    for at in range(len(words)):
        roles.append(_role(words, at, roles[-1] if roles else OUTSIDE))
    for at in list(_mistagged_verbs(words, roles)):
        roles[at] = OUTSIDE
    for at in list(_numbers_in_names(words, roles)):
        roles[at - 1] = roles[at] = HEAD
    for at in list(_possessives_in_names(words, roles)):
        roles[at] = HEAD
    return "".join(roles)
