"""Bring the forms of a word that Snowball keeps apart to one: tumour and tumor, mice and mouse, II and 2.

Queries and documents go through the same rules, so a result need not be a real word. It only must not be
another word.
"""

import re

# The regular differences between British and American spelling, as (pattern, replacement).
_SPELLINGS = [
    # tumour, behavioural. The earlier vowel rules out "four" and "source".
    (r"([aeiou][^aeiou]{1,3}i?)our(?![cgnt]|se)", r"\1or"),
    # anaemia, paediatric, haem. A final "ae" is a plural, and "aero" is American too.
    (r"(?:(?<=h)|(?<=\w\w)|(?=\w{6}))ae(?=[^r])", "e"),
    # oedema, foetal, coeliac, diarrhoea, apnoea, amoeba, homoeostasis
    (r"\boe(?=\w{3})|(?<=\bf)oe(?=t)|(?<=\bc)oe(?=l)|(?<=m)oe(?=[bo])|(?:(?<=rrh)|(?<=pn))oe", "e"),
    # randomised, analyse. In "supervise", "precise", "comprise", "compromise", "appraise" and "otherwise",
    # "ise" belongs to the root.
    (r"(?<=\w{3})(?<!pr[eo])((?:[bdglmnst]|(?<!p)r|ic)i|ly)s(?=(?:e[dsr]?|ers|ing|ations?|able)$)", r"\1z"),
    # centre, fibres, centred
    (r"(?<=\w\w)(?<!tim)([bt])r(?:e(?=s?$)|(?=ed$|ing$))", r"\1er"),
    (r"(?<=al|ol)ogue(?=s?$)", "og"),
    (r"(?<=def|off|lic)ence", "ense"),
    (r"(?<=gram)me(?=s?$)", ""),
    (r"sulph", "sulf"),
]
# Differences that follow no rule, by the start of the word.
_IRREGULAR_SPELLINGS = {
    "ageing": "aging",
    "aluminium": "aluminum",
    "artefact": "artifact",
    "grey": "gray",
    "haem$": "heme",
    "leuco": "leuko",
    "manoeuv": "maneuv",
    "mould": "mold",
    "plough": "plow",
    "sceptic": "skeptic",
}
_RULES = [
    *((re.compile(rf"^{british}"), american) for british, american in _IRREGULAR_SPELLINGS.items()),
    *((re.compile(pattern), replacement) for pattern, replacement in _SPELLINGS),
]
_ANY_RULE = re.compile("|".join(pattern.pattern for pattern, _ in _RULES))
# The endings of irregular plurals: larvae, fungi, criteria, matrices, analyses, calves, women, mice, teeth.
_PLURAL_ENDING = re.compile(r"(?:\w\w(?:ae|i|as?|ices|[aeoy]ses|[il]ves)|men|\b[lm]ice|ee(?:t|th|se)|dren)$")

_NUMERALS = {"i": "1", "ii": "2", "iii": "3", "vii": "7", "viii": "8", "xii": "12", "xiii": "13"}
# These numerals are also abbreviations and names, so the analyser indexes both the letters and the number.
AMBIGUOUS_NUMERALS = {"iv": "4", "vi": "6", "ix": "9", "xi": "11"}


def american(word: str) -> str:
    """Return a lower-case word in American spelling."""
    if _ANY_RULE.search(word):
        for pattern, replacement in _RULES:
            word = pattern.sub(replacement, word)
    return word


def _singular(word: str) -> str:
    if not _PLURAL_ENDING.search(word):
        return word
    # The dictionary takes a quarter of a second to load, which most searches from the shell are spared.
    from simplemma import lemmatize

    # "Cornea" is in the dictionary as a plural, so "corneas" has to go where it goes.
    plural = word[:-1] if word.endswith("as") else word
    lemma = lemmatize(plural, lang="en").lower()
    return lemma if lemma.isalpha() and lemma != plural else word


def normal_form(word: str) -> str:
    """Return the form of a lower-case word that is given to the stemmer."""
    return _NUMERALS.get(word) or american(_singular(word))
