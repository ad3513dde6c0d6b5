"""Describe a text's phrases in numbers: how each is worded, how the text uses it, and what lies around it."""

import math
from bisect import bisect_right
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from silversmith.models.keyphrases.candidates.terms import Terms
from silversmith.models.keyphrases.candidates.word_roles import HEAD, MODIFIER, POINTER
from silversmith.models.keyphrases.candidates.words import Run, TaggedWord, Words
from silversmith.models.text.idf import Idf
from silversmith.models.text.noun_phrases import word_keys
from silversmith.models.text.sentences import split_sentences

Columns = dict[str, np.ndarray]

_CACHED_WORDS = 2**14
_OPENING_CHARACTERS = 40
_NEIGHBOUR_TAGS = ("DT", "IN", "CC", ",", ".", "-LRB-", "VB", "JJ", "NN", "RB", "CD", "POS")


@dataclass(frozen=True)
class Description:
    """A row for each run. `wording` and `vectors` are the same in any text that has the phrase.

    `vectors` has those of the whole phrase, of its last word and of its first.
    """

    wording: Columns
    use: Columns
    vectors: np.ndarray

    def rows(self, numbers: Sequence[int]) -> "Description":
        wording, use = (
            {name: one[numbers] for name, one in some.items()} for some in (self.wording, self.use)
        )
        return Description(wording, use, self.vectors[numbers])


def matrix(*columns: Mapping[str, np.ndarray]) -> np.ndarray:
    return np.stack([column for some in columns for column in some.values()], axis=1, dtype=np.float32)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-9)


def _columns(rows: Sequence[Mapping[str, float]]) -> Columns:
    return dict(zip(rows[0], np.array([[*row.values()] for row in rows], np.float32).T, strict=True))


def _means(values: np.ndarray, runs: Sequence[Run]) -> np.ndarray:
    """From a row for each word to the mean row of each run."""
    return np.array([values[start] if end - start == 1 else values[start:end].mean(0) for start, end in runs])


def _opening(words: Words) -> int:
    """The words in the title or first sentence. A very short one, such as "Abstract", takes the next too."""
    ends = (end for _, end in split_sentences(words.text[:2000]) if end >= _OPENING_CHARACTERS)
    return bisect_right(words.all, next(ends, len(words.text)), key=lambda word: word.end)


def _shape(words: Sequence[TaggedWord]) -> dict[str, float]:
    first, last, name = words[0], words[-1], " ".join([word.text for word in words])
    return {
        "one word": len(words) == 1,
        "two words": len(words) == 2,
        "words": math.log(len(words)),
        "letters": math.log(len(name)),
        "capitals": any(word.text[1:] != word.text[1:].lower() for word in words),
        "digits": any(map(str.isdigit, name)),
        "compound": any(word.is_compound for word in words),
        "proper": sum(word.tag.startswith("NNP") for word in words) / len(words),
        "adjectives": sum(word.tag == "JJ" for word in words) / len(words),
        "begins with adjective": first.tag == "JJ",
        "begins with verb": first.tag.startswith("VB"),
        "plural": last.tag in ("NNS", "NNPS"),
        "gerund": last.text.endswith("ing"),
        "preposition": any(word.tag == "IN" for word in words),
    }


def _is_listed(terms: Terms, run: Run) -> bool:
    """Whether it is an item of a list, or an example: "such as wind, waves and tides"."""
    before, after = terms.words[run[0] - 1], terms.words[run[1]]
    follows_item = before.text in (",", "and", "or") and terms.roles.endswith(HEAD, 0, run[0] - 1)
    item_follows = after.text in (",", "and", "or") and terms.roles.startswith((HEAD, MODIFIER), run[1] + 1)
    return follows_item or item_follows or before.text in ("as", "including", "called", "namely", "(")


def _mentions(terms: Terms, runs: Sequence[Run], opening: int) -> Columns:
    keys, as_terms = [terms.key(run) for run in runs], terms.by_key(terms.runs)
    anywhere, rows = terms.occurrences(set(keys)), {}
    defined = {terms.words.key(run) for meanings in terms.long_forms.values() for run in meanings}
    for key, own in terms.by_key(runs).items():
        places = sorted({*own, *anywhere.get(key, [])})
        rows[key] = {
            "mentions": math.log1p(len(as_terms.get(key, []))),
            "occurrences": math.log(len(places)),
            "position": places[0][0] / len(terms.words),
            "in opening": places[0][0] < opening,
            "abbreviated": key in defined,
            "listed": sum(_is_listed(terms, run) for run in own) / len(own),
            "after article": sum(terms.words[run[0] - 1].tag == "DT" for run in own) / len(own),
            "before of": sum(terms.words[run[1]].text == "of" for run in own) / len(own),
        }
    return _columns([rows[key] for key in keys])


def edges(terms: Terms, runs: Sequence[Run]) -> Columns:
    """How each run lies in its sentence, and against the terms that the rules found."""
    starts, ends = ({run[side] for run in terms.runs} for side in (0, 1))
    whole, rows = set(terms.runs), []
    for start, end in runs:
        row: dict[str, float] = {
            "term": (start, end) in whole,
            "starts term": start in starts,
            "ends term": end in ends,
            "inner terms": sum(at in ends for at in range(start + 1, end)),
            "pointer": terms.roles[start] == POINTER,
            "conjunction": any(word.tag == "CC" for word in terms.words.within((start, end))),
            "capitalised": terms.words[start].is_capitalised and not terms.words.starts_sentence(start),
        }
        for side, word in (("before", terms.words[start - 1]), ("after", terms.words[end])):
            row |= {f"{tag} {side}": word.tag.startswith(tag) for tag in _NEIGHBOUR_TAGS}
        rows.append(row)
    return _columns(rows)


class _KnownWord(NamedTuple):
    """What is known of a word in any text."""

    keys: list[str]
    pieces: int
    commonness: float
    vector: np.ndarray


class Describer:
    """`table` has a vector for each of the tokenizer's pieces."""

    def __init__(self, tokenizer: Any, table: np.ndarray, idf: Idf) -> None:
        self.tokenizer, self.table, self.idf = tokenizer, table, idf
        self._known: dict[str, _KnownWord] = {}

    def _entry(self, word: str, ids: list[int]) -> _KnownWord:
        keys = word_keys(word)
        ids, having = (ids, self.idf.counts.get(keys[-1], 1)) if keys else ([], 1)
        return _KnownWord(keys, len(ids), math.log(having / (self.idf.documents + 1)), self.table[ids].sum(0))

    def _entries(self, words: Sequence[TaggedWord]) -> list[_KnownWord]:
        """The words that were not seen lately go to the tokenizer in one call."""
        known = self._known = self._known if len(self._known) < _CACHED_WORDS else {}
        if new := list({word.text for word in words if word.text not in known}):
            encoded = self.tokenizer(new, add_special_tokens=False, split_special_tokens=True, verbose=False)
            known.update(zip(new, map(self._entry, new, encoded["input_ids"]), strict=True))
        return [known[word.text] for word in words]

    def describe(self, terms: Terms, runs: Sequence[Run], relevance: np.ndarray) -> Description:
        """An abbreviation is described as its long form, and a compound is counted by its last part."""
        words, spelled = terms.words, [terms.spelled_out(run) for run in runs]
        entries, opening = self._entries(words.all), _opening(words)
        counts = Counter(key for entry in entries for key in entry.keys)
        in_opening = {key for entry in entries[:opening] for key in entry.keys}
        keys = [entry.keys[-1] if entry.keys else "" for entry in entries]
        of_words = np.array(
            [
                (entry.pieces, entry.commonness, math.log(counts[key] or 1), key in in_opening)
                for entry, key in zip(entries, keys, strict=True)
            ],
            np.float32,
        )
        pieces, commonness, repeats, opens = _means(of_words, spelled).T
        firsts, lasts = np.array([(start, end - 1) for start, end in spelled]).T
        vectors = np.array([entry.vector for entry in entries])
        whole = _unit(_means(vectors, spelled))
        wording = _columns([_shape(words.within(run)) for run in spelled]) | {
            "pieces": np.log1p(pieces),
            "commonness": commonness,
            "head's commonness": of_words[lasts, 1],
            "first word's commonness": of_words[firsts, 1],
        }
        use = _mentions(terms, runs, opening) | {
            "relevance": relevance,
            "word repeats": repeats,
            "head repeats": of_words[lasts, 2],
            "words in opening": opens,
            "likeness": whole @ _unit(vectors.sum(0)),
            "likeness to opening": whole @ _unit(vectors[:opening].sum(0)),
            "likeness to terms": whole @ _unit(whole.sum(0)),
        }
        return Description(
            wording, use, np.stack([whole, _unit(vectors[lasts]), _unit(vectors[firsts])], axis=1)
        )

    def neighbours(self, terms: Terms, runs: Sequence[Run]) -> np.ndarray:
        """The vectors of the words before and after each run."""
        around = self._entries([terms.words[at] for start, end in runs for at in (start - 1, end)])
        return _unit(np.array([entry.vector for entry in around]).reshape(len(runs), 2, -1))
