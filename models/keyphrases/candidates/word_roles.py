"""What each word can be in a phrase: its head, a word before the head, or no part of one."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from silversmith.models.keyphrases.candidates import word_lists
from silversmith.models.keyphrases.candidates.words import Run, TaggedWord, Words
from silversmith.models.text.noun_phrases import NO_NOUNS, word_key

HEAD, MODIFIER, POINTER, OUTSIDE = "N", "A", "p", "."

_NUMBER = re.compile(r"\d{1,4}(?:\.\d{1,2})?")
_MEASURE = re.compile(r"[\d.,–/-]+[a-zµμ°%]{0,4}|\d+(?:st|nd|rd|th)|[\d.,]+°[CF]")
_WELL_FORMED = re.compile(r"\.?\w[\w\u0300-\u036f.&+#*'’‐‑–−/@-]*")
_FINITE = ("VBZ", "VBP", "VBD", "MD")
_NO_ORDINARY_WORD = ("CD", "FW", "SYM", "XX", "LS", "UH", "ADD")
# Participles that writers join to a noun with or without a hyphen: "rule based systems".
_SUFFIXES = ("aided", "assisted", "based", "driven", "induced", "oriented", "weighted")
_OBJECT_STARTS = ("DT", "PRP", "PRP$", "JJ", "JJR", "NN", "NNS", "NNP", "CD", "RP", "WDT")


def _names_nothing(words: Words, at: int) -> bool:
    """Punctuation, measures, dates, and pointers such as "Figure" in "Figure 2"."""
    word, text = words[at], words[at].text.lower()
    if not _WELL_FORMED.fullmatch(text) or _MEASURE.fullmatch(word.text):
        return True
    if text in word_lists.PLACES_IN_A_TEXT and word.is_capitalised and not words[at + 1].text[:1].isalpha():
        return True
    if text in ("may", "march"):
        return word.is_capitalised and not words[at - 1].tag.startswith("NNP")
    return text in word_lists.DATES or (text in NO_NOUNS and not word.text.isupper() and word.text != "Al")


def _only_points(words: Words, at: int, before: str) -> bool:
    """Such as "new" in "a new turbine", but not in "New York"."""
    word, following = words[at], words[at + 1]
    if word.is_capitalised and following.text.istitle() and following.tag.startswith("NNP"):
        return False
    if word.text.lower() not in word_lists.POINTING_ADJECTIVES:
        return word.tag in ("JJR", "JJS") and not word.is_compound and before not in (HEAD, MODIFIER)
    return not word.tag.startswith("NN") or (before != HEAD and following.tag.startswith("NN"))


def _is_verb_by_place(words: Words, at: int) -> bool:
    """Whatever its tag: "you bake bread", "are mapping reefs"."""
    word, previous = words[at], words[at - 1]
    if previous.text.lower() in word_lists.SUBJECTS and previous.tag in ("PRP", "MD"):
        is_object = words[at - 2].tag in ("VB", *_FINITE)
        return word.text.islower() and word.tag in ("NN", "NNP", "JJ") and not is_object
    takes_object = words[at + 1].tag in _OBJECT_STARTS and not word.is_compound
    return previous.text in word_lists.FORMS_OF_BE and word.text.endswith("ing") and takes_object


def _of_verb_form(words: Words, at: int, before: str) -> str:
    """The role of a word that is tagged as a verb."""
    word, previous, following = words[at], words[at - 1], words[at + 1]
    has_article = previous.text.lower() in ("a", "an", "the") or previous.tag == "PRP$"
    is_inside = has_article or previous.tag in ("DT", "POS") or before in (MODIFIER, POINTER)
    if word.tag == "VBG":
        stands_alone = following.tag in (*_FINITE, ".", ",", "-LRB-") or following.text in ("and", "of")
        is_gerund = stands_alone and (before == HEAD or previous.tag in ("IN", "TO", "."))
        return HEAD if is_inside or word.is_compound or is_gerund else OUTSIDE
    if word.tag in ("VBN", "VBD") and word.is_compound:
        return MODIFIER
    if word.tag == "VBN" or (word.tag == "VBD" and has_article):
        is_suffix = before == HEAD and word.text in _SUFFIXES and following.tag in ("JJ", "NN", "NNS")
        return MODIFIER if is_inside or is_suffix or previous.tag == "IN" else OUTSIDE
    if word.tag == "VBZ" and before != OUTSIDE and words.starts_sentence(at - 1) and following.tag == ".":
        return HEAD  # A heading: "Coral reefs"
    verb_follows = following.tag in ("VBZ", "MD") or following.key in word_lists.ONLY_VERBS
    if word.tag == "VBZ" and previous.tag == "CD" and verb_follows and len(word.text) > 4:
        return HEAD  # "Type 1 diabetes differs"
    if word.is_compound and previous.tag not in ("PRP", "MD", "TO", "RB", "NNS", "WDT"):
        return HEAD
    return HEAD if has_article else OUTSIDE


def _role(words: Words, at: int, before: str) -> str:
    """`before` is the role of the word before."""
    word, text = words[at], words[at].text
    is_verb = text.islower() and word.key in word_lists.ONLY_VERBS and not word.is_compound
    if is_verb or _names_nothing(words, at) or _is_verb_by_place(words, at):
        return OUTSIDE
    if _only_points(words, at, before):
        return POINTER
    has_inner_capital = text[1:] != text[1:].lower() and not text.isupper()
    is_symbol = text[-1] in "+#*" or "&" in text or (has_inner_capital and not word.is_compound)
    if word.tag.startswith("NN") or is_symbol:
        return HEAD
    if word.tag in _NO_ORDINARY_WORD and not text.islower():
        is_code = any(map(str.isalpha, text)) and (not text.istitle() or any(map(str.isdigit, text)))
        return HEAD if is_code else OUTSIDE
    if word.tag.startswith("VB"):
        return _of_verb_form(words, at, before)
    is_joined = word.is_compound and word.tag not in ("CC", "PRP")
    if not (word.tag.startswith("JJ") or word.tag == "FW" or is_joined):
        return OUTSIDE
    # Nothing follows that it could modify: "a macro solver is".
    ends_phrase = words[at + 1].tag in (*_FINITE, ".") and word.tag != "JJS"
    return HEAD if ends_phrase and (before == MODIFIER or words[at - 1].text in ("a", "an")) else MODIFIER


def _clauses(words: Words) -> Iterator[Run]:
    marks = (at + 1 for at, word in enumerate(words.all) if word.tag == "." or word.text in (";", "that"))
    return pairwise([0, *marks, len(words)])


def _agrees(subject: TaggedWord, verb: TaggedWord) -> bool:
    has_s = verb.text.endswith("s") and not verb.text.endswith("ss")
    return verb.key in word_lists.VERBS and verb.text.islower() and has_s != (subject.tag in ("NNS", "NNPS"))


def _hidden_verbs(words: Words, roles: list[str]) -> Iterator[int]:
    """The verbs that were tagged as nouns or adjectives: "Hedges slow erosion", "Shade limits growth"."""
    for start, end in _clauses(words):
        has_verb = any(words[at].tag in _FINITE and words[at - 1].tag != "CC" for at in range(start, end))
        for at in range(start + 1, end - 1):
            if roles[at - 1] != HEAD or roles[at] == OUTSIDE or not _agrees(words[at - 1], words[at]):
                continue
            follows_plural, has_object = words[at - 1].tag == "NNS", words[at + 1].tag in _OBJECT_STARTS
            # A title has no verb either, so a clause that lacks one is not enough.
            if not has_verb and (has_object or follows_plural or words[start].tag == "PRP$"):
                has_verb = True
                yield at


def _bound_numbers(words: Words, roles: list[str]) -> Iterator[int]:
    """The numbers and letters that are part of a name: "type 2", "Apollo 13", "vitamin D"."""
    places = [
        at
        for at, word in enumerate(words.all)
        if (_NUMBER.fullmatch(word.text) or (len(word.text) < 4 and word.text.isupper()))
        and words[at - 1].text.replace("&", "").isalpha()
        and words[at + 1].text != "%"
    ]
    pairs = Counter(words.key((at - 1, at + 1)) for at in places)
    for at in places:
        noun, number = words[at - 1], words[at]
        counts_something = words[at + 1].tag in ("NNS", "CD")
        if noun.text.lower() in word_lists.NUMBERED_NOUNS and noun.tag != "VBP":
            is_bound = number.text != "I" or words[at + 1].tag not in _FINITE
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
        if is_bound and noun.text.lower() not in word_lists.PLACES_IN_A_TEXT:
            yield at


def _bound_possessives(words: Words, roles: list[str]) -> Iterator[int]:
    """The possessives that are part of a name: "Ohm's law", and not "the town's budget"."""
    for at, word in enumerate(words.all):
        owner = words[at - 1]
        if word.is_possessive and owner.is_capitalised and (roles[at - 1] == HEAD or word.tag == "POS"):
            skipped = words[at + 1].tag == "JJ" and words[at + 2].key in ("law", "theorem")
            thing = words[at + 1 + skipped]
            is_institution = thing.is_capitalised and thing.key in word_lists.INSTITUTIONS
            if is_institution or word_key(thing.text.rpartition("-")[2]) in word_lists.NAMED_THINGS:
                yield from range(at - 1, at + 2 + skipped)


def roles_of(words: Words) -> str:
    """A letter for each word."""
    roles: list[str] = []
    for at in range(len(words)):
        roles.append(_role(words, at, roles[-1] if roles else OUTSIDE))
    for at in list(_hidden_verbs(words, roles)):
        roles[at] = OUTSIDE
    for at in list(_bound_numbers(words, roles)):
        roles[at - 1] = roles[at] = HEAD
    for at in list(_bound_possessives(words, roles)):
        roles[at] = HEAD
    return "".join(roles)
