"""A text's terms: whole noun phrases, without their articles and the adjectives that only point or judge."""

import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from silversmith.models.keyphrases.candidates.abbreviations import definitions
from silversmith.models.keyphrases.candidates.prose import prose_of
from silversmith.models.keyphrases.candidates.word_lists import EMPTY_NOUNS, INSTITUTIONS, SET_PHRASES
from silversmith.models.keyphrases.candidates.word_roles import HEAD, MODIFIER, POINTER, roles_of
from silversmith.models.keyphrases.candidates.words import Run, Words, tagged
from silversmith.models.text.noun_phrases import beginnings
from silversmith.models.text.offsets import Traced
from silversmith.models.text.spans import Span

LONGEST = 8

_NOUN_PHRASE = re.compile(rf"[{MODIFIER}{HEAD}]{{0,{LONGEST - 1}}}{HEAD}")
_SET_PHRASE_STARTS = beginnings(SET_PHRASES)


@dataclass(frozen=True)
class Terms:
    """`runs` never overlap. `long_forms` has the places that define each abbreviation, by its key."""

    prose: Traced
    words: Words
    roles: str
    runs: list[Run]
    long_forms: dict[str, list[Run]]

    def span(self, run: Run) -> Span:
        """Its place in the text as it was given."""
        return self.prose.origin(self.words.span(run))

    def is_abbreviation(self, run: Run) -> bool:
        """The WHO is not every "who"."""
        word = self.words[run[0]]
        return run[1] - run[0] == 1 and word.key in self.long_forms and word.text[1:] != word.text[1:].lower()

    def spelled_out(self, run: Run) -> Run:
        """An abbreviation means what it was last defined as, or else what it is first defined as."""
        if not self.is_abbreviation(run):
            return run
        meanings = self.long_forms[self.words[run[0]].key]
        # In "HP (heat pump)" the long form starts two words later.
        earlier = bisect_right(meanings, run[0] + 2, key=lambda meaning: meaning[0])
        return meanings[max(earlier - 1, 0)]

    def key(self, run: Run) -> str:
        """An abbreviation has the key of its long form."""
        return self.words.key(self.spelled_out(run))

    def by_key(self, runs: Iterable[Run]) -> dict[str, list[Run]]:
        grouped = defaultdict(list)
        for run in runs:
            grouped[self.key(run)].append(run)
        return dict(grouped)

    def occurrences(self, keys: Collection[str]) -> dict[str, list[Run]]:
        """Every place of each key, inside longer terms too. A verb is no place of the noun that it spells."""
        sought = {*keys, *self.long_forms}
        found = (run for _, run in self.words.find(sought, beginnings(sought)))
        nouns = (run for run in found if run[1] - run[0] > 1 or self._may_be_noun(run[0]))
        return {key: runs for key, runs in self.by_key(nouns).items() if key in keys}

    def _may_be_noun(self, at: int) -> bool:
        tag = self.words[at].tag
        return self.roles[at] == HEAD or tag in ("JJ", "VBG", "RB", "VBN", "FW")

    def variants(self) -> list[Run]:
        """The terms, and the other runs that someone might have marked in their place."""
        found = set(self.runs)
        for start, end in self.runs:
            cuts = [at for at in range(start + 1, end) if self._may_cut_before(at)]
            firsts = [start, *cuts, *([start - 1] if self._may_lead(start - 1) else [])]
            lasts = [*cuts[-2:], end]
            found.update((first, last) for first in firsts for last in lasts if first < last)
            if self.words[end].tag == "VBG":
                found.add((start, end + 1))
        for (start, end), (following, last) in pairwise(self.runs):
            between = self.words.within((end, following))
            if 0 < len(between) < 3 and all(word.tag in ("IN", "CC", "POS", "DT") for word in between):
                found.add((start, last))
        return sorted(run for run in found if self.words[run[0]].key and self.words[run[1] - 1].key)

    def _may_cut_before(self, at: int) -> bool:
        """A name stays whole, and so does a number, a possessive or a preposition with its neighbours."""
        pair = self.words.within((at - 1, at + 1))
        is_name = all(word.text.istitle() and word.tag.startswith("NNP") for word in pair)
        is_bound = any(
            word.tag in ("CD", "POS", "IN", "TO", "DT", "CC") or len(word.text) == 1 for word in pair
        )
        return not (is_name or is_bound)

    def _may_lead(self, at: int) -> bool:
        return at >= 0 and (self.roles[at] == POINTER or self.words[at].tag in ("VBG", "VBN", "RB"))


def apart(runs: Iterable[Run]) -> list[Run]:
    """The runs that overlap none before them, in the text's order."""
    taken, kept = set[int](), []
    for run in runs:
        if taken.isdisjoint(places := range(*run)):
            taken.update(places)
            kept.append(run)
    return sorted(kept)


def _ends_before(words: Words, roles: str) -> Iterator[int]:
    """The words that begin another phrase, though nothing lies between it and the last."""
    numbered = [at for at in range(2, len(words)) if roles[at - 1] == HEAD and words[at - 1].tag == "CD"]
    alone = Counter(words.key((at - 2, at)) for at in numbered if roles[at] != HEAD)
    # "brought Apollo 13 home"
    yield from (at for at in numbered if alone[words.key((at - 2, at))] > 1)
    # "gives farmers cheap power"
    after_plurals = (at for at in range(1, len(words)) if words[at - 1].tag == "NNS")
    yield from (
        at for at in after_plurals if roles[at] == MODIFIER and words[at].tag not in ("IN", "TO", "POS")
    )


def _names_after_nouns(words: Words, roles: str) -> Iterator[int]:
    """Where a name begins that only follows what it is: "the search firm Acme"."""
    for at in range(1, len(words)):
        noun, name = words[at - 1], words[at]
        if noun.tag in ("NN", "NNS") and noun.text.islower() and name.tag == "NNP" and len(name.text) > 3:
            phrase = _NOUN_PHRASE.match(roles, at)
            if phrase and not any(word.text.islower() for word in words.within(phrase.span())):
                yield at


def _noun_phrases(words: Words, roles: str) -> list[Run]:
    stretches = pairwise(
        [0, *sorted([*_ends_before(words, roles), *_names_after_nouns(words, roles)]), len(words)]
    )
    runs = (match.span() for stretch in stretches for match in _NOUN_PHRASE.finditer(roles, *stretch))
    return [run for run in runs if len(name := words.name(run)) > 1 and name.lower() not in EMPTY_NOUNS]


def _joined_by_of(words: Words, runs: list[Run]) -> Iterator[Run]:
    """Names such as "Bank of England", and pairs that the text repeats and never parts."""
    alone = Counter(map(words.key, runs))
    pairs = [(one, other) for one, other in pairwise(runs) if words.key((one[1], other[0])) == "of"]
    pairs = [(one, other) for one, other in pairs if other[0] - one[1] == 1]
    together = Counter(words.key((one[0], other[1])) for one, other in pairs)
    for one, other in pairs:
        run = one[0], other[1]
        ends = words[one[1] - 1], words[other[0]]
        is_name = all(word.text.istitle() and word.tag.startswith("NNP") for word in ends)
        is_set = 1 < together[words.key(run)] == alone[words.key(one)] == alone[words.key(other)]
        if (is_name and (one[1] - one[0] == 1 or ends[0].key in INSTITUTIONS)) or is_set:
            yield run


def _retagged(words: Words, roles: str) -> Words:
    """A tagger errs here and there, so a phrase lends its tags to the places where it was not found whole."""
    whole = {words.key(run): run for run in _noun_phrases(words, roles) if run[1] - run[0] > 1}
    mended = list(words.all)
    for key, (start, end) in words.find(whole, beginnings(whole)):
        model = words.within(whole[key])
        if not _NOUN_PHRASE.fullmatch(roles, start, end) and len(model) == end - start:
            for at, word in enumerate(model, start):
                is_plural = word.tag.startswith("NN") and mended[at].tag == "VBZ"
                mended[at] = mended[at]._replace(tag="NNS" if is_plural else word.tag)
    return Words(words.text, mended)


def _with_phrases(roles: str, runs: Iterable[Run]) -> str:
    changed = list(roles)
    for start, end in runs:
        changed[start:end] = MODIFIER * (end - start - 1) + HEAD
    return "".join(changed)


def _terms(prose: Traced, words: Words) -> Terms:
    roles = roles_of(words)
    if (mended := _retagged(words, roles)) != words:
        words, roles = mended, roles_of(mended)
    set_phrases = (run for _, run in words.find(SET_PHRASES, _SET_PHRASE_STARTS) if run[1] - run[0] > 1)
    roles = _with_phrases(roles, set_phrases)
    defined = list(definitions(words))
    long_forms: dict[str, list[Run]] = {}
    for at, long_form in defined:
        long_forms.setdefault(words[at].key, []).append(long_form)
    fixed = [run for at, long_form in defined for run in (long_form, (at, at + 1))]
    # A long form stays whole wherever the text repeats it.
    keys = {words.key(long_form) for _, long_form in defined}
    roles = _with_phrases(roles, [*fixed, *(run for _, run in words.find(keys, beginnings(keys)))])
    plain = _noun_phrases(words, roles)
    return Terms(prose, words, roles, apart([*fixed, *_joined_by_of(words, plain), *plain]), long_forms)


def find_terms(nlp: Any, texts: Sequence[str], is_word: Callable[[str], bool]) -> list[Terms]:
    prose = [prose_of(text, is_word) for text in texts]
    return list(map(_terms, prose, tagged(nlp, [one.text for one in prose])))
