"""Find mentions of names, numbers and dates, and tell whether two mentions may mean the same thing."""

import re
from os.path import commonprefix

from spacy.tokens import Doc
from spacy.tokens import Span as Mention

from silversmith.models.factcheck.evidence.terms import NEGATION
from silversmith.models.factcheck.factcc.evidence import words

# spaCy's entity labels in three groups. FactCC swaps a name only for a name, a number for a number, and a
# date for a date.
NAME_TYPES = {"PERSON", "ORG", "NORP", "FAC", "GPE", "LOC", "PRODUCT", "WORK_OF_ART", "EVENT"}
NUMBER_TYPES = {"PERCENT", "MONEY", "QUANTITY", "CARDINAL"}
DATE_TYPES = {"DATE", "TIME"}

_DATE_SHAPE = re.compile(
    r"""(?P<weekday>(?:mon|tues|wednes|thurs|fri|satur|sun)day)
      | (?P<month>\b(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec(?!ade)))
      | (?P<year>^\d{4}$) | (?P<age>^\d+$|old$) | (?P<past>ago$|^last)
      | (?P<length>(?:day|week|month|year)s)""",
    re.I | re.VERBOSE,
)
_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen "
    "sixteen seventeen eighteen nineteen twenty"
).split()
_TENS = "thirty forty fifty sixty seventy eighty ninety".split()
_DIGITS = {word: str(n) for n, word in enumerate(_SMALL)} | {w: f"{n}0" for n, w in enumerate(_TENS, 3)}
_MAGNITUDES = frozenset(
    "half dozen dozens hundred hundreds thousand thousands million millions billion billions trillion".split()
)
_FILLERS = frozenset("a an and for of s the".split())
_SYNONYMS = (
    {"us", "usa", "united states", "america", "american", "americans", "washington"},
    {"uk", "united kingdom", "britain", "british", "great britain", "england", "english", "briton"},
    {"netherlands", "holland", "dutch"},
    {"france", "french"},
    {"spain", "spanish"},
    {"wales", "welsh"},
    {"ireland", "irish"},
    {"gop", "republican", "republicans", "republican party"},
    {"isis", "isil", "islamic state"},
)


def mentions(doc: Doc) -> list[Mention]:
    """Return a sentence's named entities, trimmed so that one can replace another in a claim.

    A leading "the" or punctuation mark is removed, and so is a trailing possessive or quotation mark.
    """
    found = []
    for entity in doc.ents:
        start, end = entity.start, entity.end
        while start < end and (doc[start].lower_ == "the" or doc[start].is_punct):
            start += 1
        while start < end and (doc[end - 1].tag_ == "POS" or doc[end - 1].is_quote):
            end -= 1
        if start < end:
            found.append(Mention(doc, start, end, label=entity.label_))
    return found


def kind_of(mention: Mention) -> tuple[str, str | None]:
    """Return a mention's entity type, and for a date also its subtype, such as weekday, month or year."""
    shape = _DATE_SHAPE.search(mention.text) if mention.label_ == "DATE" else None
    return mention.label_, shape.lastgroup if shape else None


def numbers(text: str) -> list[str]:
    """Return the numbers in a text, normalised so that "two" equals "2" and "1,000" equals "1000"."""
    found = (_DIGITS.get(word, word) for word in words(re.sub(r"(?<=\d),(?=\d{3})", "", text)))
    return [part for word in found for part in ([word] if word in _MAGNITUDES else re.findall(r"\d+", word))]


def _core(name: str) -> list[str]:
    return [word for word in words(name.replace(".", "")) if word not in _FILLERS]


def may_be_same(a: str, b: str) -> bool:
    """Return whether two mentions may refer to the same thing, like "US" and "United States".

    They may if one is a substring, short form, acronym, synonym or respelling of the other.
    """
    first, second = _core(a), _core(b)
    left, right = " ".join(first), " ".join(second)
    if left in right or right in left or a.lower() in b.lower() or b.lower() in a.lower():
        return True
    if numbers(a) and numbers(b):
        return numbers(a) == numbers(b)
    return (
        any(x == y or len(commonprefix([x, y])) >= 4 for x in first for y in second)
        or any(short == "".join(w[0] for w in long) for short, long in ((left, second), (right, first)))
        or any(left in names and right in names for names in _SYNONYMS)
    )


def keeps_facts(original: Doc, paraphrase: Doc) -> bool:
    """Return whether a paraphrase has the same numbers and names as the original, and as many negations."""

    def names_survive(first: Doc, second: Doc) -> bool:
        # Proper nouns are compared as well as named entities, to cover weekdays, months, and names that NER
        # missed.
        named = [t.text for t in first if t.pos_ == "PROPN" or t.ent_type_ in NAME_TYPES]
        return set(_core(" ".join(named))) <= set(_core(second.text))

    return (
        sorted(numbers(original.text)) == sorted(numbers(paraphrase.text))
        and len(NEGATION.findall(original.text)) == len(NEGATION.findall(paraphrase.text))
        and names_survive(original, paraphrase)
        and names_survive(paraphrase, original)
    )
