"""Compute the features by which candidate keyphrases are ranked, such as length, count and position."""

import math
from bisect import bisect_right
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from silversmith.models.keyphrases.candidates.terms import Terms
from silversmith.models.keyphrases.candidates.word_roles import GENERIC, HEAD, MODIFIER
from silversmith.models.keyphrases.candidates.words import Run, TaggedWord, Words
from silversmith.models.text.idf import Idf
from silversmith.models.text.noun_phrases import word_keys
from silversmith.models.text.sentences import split_sentences

# Maps each feature's name to an array with a value for each candidate phrase. Saved models look up features
# by name, so the names must not change.
Columns = dict[str, np.ndarray]

_CACHED_WORDS = 2**14
_OPENING_CHARACTERS = 40
_NEIGHBOUR_TAGS = ("DT", "IN", "CC", ",", ".", "-LRB-", "VB", "JJ", "NN", "RB", "CD", "POS")


@dataclass(frozen=True)
class PhraseFeatures:
    """The features of a text's candidate phrases, with one row for each candidate.

    Attributes:
        wording: Features of the phrase itself, such as its length and its words' frequency in the corpus.
        usage: Features of the phrase in this text, such as its count and its first position.
        vectors: Static embeddings of the phrase, its last word and its first word: (candidates, 3,
            dimensions).
    """

    wording: Columns
    usage: Columns
    vectors: np.ndarray

    def rows(self, indices: Sequence[int]) -> "PhraseFeatures":
        """Return the features of only the candidate phrases at `indices`."""
        return PhraseFeatures(
            {name: column[indices] for name, column in self.wording.items()},
            {name: column[indices] for name, column in self.usage.items()},
            self.vectors[indices],
        )


def matrix(*groups: Mapping[str, np.ndarray]) -> np.ndarray:
    """Stack features into one float32 array of shape (phrases, features).

    Each argument is a dict that maps a feature's name to its values, one for each phrase.
    """
    return np.stack([column for group in groups for column in group.values()], axis=1, dtype=np.float32)


def _normalised(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-9)


def _columns(rows: Sequence[Mapping[str, float]]) -> Columns:
    """Transpose a list of rows, each a dict of feature values, into one array for each feature."""
    return dict(zip(rows[0], np.array([[*row.values()] for row in rows], np.float32).T, strict=True))


def _run_means(values: np.ndarray, runs: Sequence[Run]) -> np.ndarray:
    """Average `values`, which has a row for each word, over each (start, end) range of words in `runs`."""
    return np.array([values[start] if end - start == 1 else values[start:end].mean(0) for start, end in runs])


def _opening_length(words: Words) -> int:
    """Return the number of words in the title or first sentence.

    If that is very short, such as "Abstract", the next sentence is counted too.
    """
    ends = (end for _, end in split_sentences(words.text[:2000]) if end >= _OPENING_CHARACTERS)
    return bisect_right(words.all, next(ends, len(words.text)), key=lambda word: word.end)


def _shape_features(words: Sequence[TaggedWord]) -> dict[str, float]:
    """Return a phrase's features of length, spelling and part of speech."""
    first, last, name = words[0], words[-1], " ".join([word.text for word in words])
    return {
        "one word": len(words) == 1,
        "two words": len(words) == 2,
        "words": math.log(len(words)),
        "letters": math.log(len(name)),
        "capitals": any(word.has_inner_capital for word in words),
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
    """Return whether the phrase at the word range `run` is a list item or is introduced as an example.

    All three nouns in "such as wind, waves and tides" qualify.
    """
    before, after = terms.words[run[0] - 1], terms.words[run[1]]
    follows_item = before.text in (",", "and", "or") and terms.roles.endswith(HEAD, 0, run[0] - 1)
    item_follows = after.text in (",", "and", "or") and terms.roles.startswith((HEAD, MODIFIER), run[1] + 1)
    return follows_item or item_follows or before.text in ("as", "including", "called", "namely", "(")


def _mention_features(terms: Terms, runs: Sequence[Run], opening: int) -> Columns:
    """Return features of how often, where and in what context each candidate phrase occurs in the text.

    `runs` has the candidates' word ranges. `opening` is the number of words in the title or first sentence.
    """
    keys, as_terms = [terms.key(run) for run in runs], terms.by_key(terms.runs)
    anywhere, rows = terms.occurrences(set(keys)), {}
    defined = {terms.words.key(run) for meanings in terms.long_forms.values() for run in meanings}
    for key, group in terms.by_key(runs).items():
        found = sorted({*group, *anywhere.get(key, [])})
        rows[key] = {
            "mentions": math.log1p(len(as_terms.get(key, []))),
            "occurrences": math.log(len(found)),
            "position": found[0][0] / len(terms.words),
            "in opening": found[0][0] < opening,
            "abbreviated": key in defined,
            "listed": sum(_is_listed(terms, run) for run in group) / len(group),
            "after article": sum(terms.words[run[0] - 1].tag == "DT" for run in group) / len(group),
            "before of": sum(terms.words[run[1]].text == "of" for run in group) / len(group),
        }
    return _columns([rows[key] for key in keys])


def boundary_features(terms: Terms, runs: Sequence[Run]) -> Columns:
    """Return features that help to judge whether each candidate phrase starts and ends at the right word.

    `runs` has the candidates' word ranges. A candidate may be a shortened or lengthened noun phrase, so some
    features say whether it starts or ends where a whole noun phrase does. Others give the part-of-speech tags
    of the words on either side.
    """
    starts, ends = ({run[side] for run in terms.runs} for side in (0, 1))
    whole, rows = set(terms.runs), []
    for start, end in runs:
        row: dict[str, float] = {
            "term": (start, end) in whole,
            "starts term": start in starts,
            "ends term": end in ends,
            "inner terms": sum(at in ends for at in range(start + 1, end)),
            "pointer": terms.roles[start] == GENERIC,
            "conjunction": any(word.tag == "CC" for word in terms.words.within((start, end))),
            "capitalised": terms.words[start].is_capitalised and not terms.words.starts_sentence(start),
        }
        for side, word in (("before", terms.words[start - 1]), ("after", terms.words[end])):
            row |= {f"{tag} {side}": word.tag.startswith(tag) for tag in _NEIGHBOUR_TAGS}
        rows.append(row)
    return _columns(rows)


class _WordEntry(NamedTuple):
    """The cached facts about a word that do not depend on its context.

    Attributes:
        keys: The normalised spelling of each of its parts. "Low-cost" has two, and punctuation has none.
        tokens: Its number of subword tokens.
        commonness: The log of the fraction of the corpus's documents that contain it.
        vector: The sum of its tokens' static embeddings.
    """

    keys: list[str]
    tokens: int
    commonness: float
    vector: np.ndarray


class Featurizer:
    """Computes the features by which candidate phrases are ranked.

    `embeddings` has a static vector for each token of the tokenizer.
    """

    def __init__(self, tokenizer: Any, embeddings: np.ndarray, idf: Idf) -> None:
        self.tokenizer, self.embeddings, self.idf = tokenizer, embeddings, idf
        self._cache: dict[str, _WordEntry] = {}

    def _entry(self, word: str, ids: list[int]) -> _WordEntry:
        keys = word_keys(word)
        # Punctuation has no normalised words (`keys`). Its token ids are discarded, so that its vector is
        # zero.
        ids, document_frequency = (ids, self.idf.counts.get(keys[-1], 1)) if keys else ([], 1)
        return _WordEntry(
            keys,
            len(ids),
            math.log(document_frequency / (self.idf.documents + 1)),
            self.embeddings[ids].sum(0),
        )

    def _entries(self, words: Sequence[TaggedWord]) -> list[_WordEntry]:
        """Return each word's embedding, token count and corpus frequency, using a cache of limited size.

        All the words that are missing from the cache are tokenised in one call.
        """
        cache = self._cache = self._cache if len(self._cache) < _CACHED_WORDS else {}
        if new := list({word.text for word in words if word.text not in cache}):
            encoded = self.tokenizer(new, add_special_tokens=False, split_special_tokens=True, verbose=False)
            cache.update(zip(new, map(self._entry, new, encoded["input_ids"]), strict=True))
        return [cache[word.text] for word in words]

    def features(self, terms: Terms, runs: Sequence[Run], relevance: np.ndarray) -> PhraseFeatures:
        """Compute the ranking features of candidate keyphrases, given as (start, end) word indices in `runs`.

        `relevance` says how strongly the topic classifier links each candidate to the document's topics.

        An abbreviation such as "HP" takes the spelling features and embeddings of its long form, "heat pump".
        A hyphenated word such as "low-cost" takes the word frequencies of its last part, "cost".
        """
        words, long_forms = terms.words, [terms.long_form(run) for run in runs]
        entries, opening = self._entries(words.all), _opening_length(words)
        counts = Counter(key for entry in entries for key in entry.keys)
        in_opening = {key for entry in entries[:opening] for key in entry.keys}
        keys = [entry.keys[-1] if entry.keys else "" for entry in entries]
        # Four values for each word: subword count, log(document frequency in the corpus, as a fraction),
        # log(count in this text), and whether the word occurs in the title or first sentence.
        per_word = np.array(
            [
                (entry.tokens, entry.commonness, math.log(counts[key] or 1), key in in_opening)
                for entry, key in zip(entries, keys, strict=True)
            ],
            np.float32,
        )
        tokens, commonness, repeats, opens = _run_means(per_word, long_forms).T
        firsts, lasts = np.array([(start, end - 1) for start, end in long_forms]).T
        vectors = np.array([entry.vector for entry in entries])
        whole = _normalised(_run_means(vectors, long_forms))
        wording = _columns([_shape_features(words.within(run)) for run in long_forms]) | {
            "pieces": np.log1p(tokens),
            "commonness": commonness,
            "head's commonness": per_word[lasts, 1],
            "first word's commonness": per_word[firsts, 1],
        }
        usage = _mention_features(terms, runs, opening) | {
            "relevance": relevance,
            "word repeats": repeats,
            "head repeats": per_word[lasts, 2],
            "words in opening": opens,
            "likeness": whole @ _normalised(vectors.sum(0)),
            "likeness to opening": whole @ _normalised(vectors[:opening].sum(0)),
            "likeness to terms": whole @ _normalised(whole.sum(0)),
        }
        return PhraseFeatures(
            wording,
            usage,
            np.stack([whole, _normalised(vectors[lasts]), _normalised(vectors[firsts])], axis=1),
        )

    def neighbour_vectors(self, terms: Terms, runs: Sequence[Run]) -> np.ndarray:
        """Return the unit-length embeddings of the word before and the word after each candidate phrase.

        The result has shape (candidates, 2, dimensions).
        """
        around = self._entries([terms.words[at] for start, end in runs for at in (start - 1, end)])
        return _normalised(np.array([entry.vector for entry in around]).reshape(len(runs), 2, -1))
