"""Hashed features for tagging a word, from its spelling, its neighbours and its other annotations."""

import re
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from silversmith.models.treebank.columns import ENTITIES, ROLES
from silversmith.models.treebank.features.lexicon import normalize_form
from silversmith.models.treebank.trees import Trees

_PRIME = np.uint64(0x9E3779B97F4A7C15)
_PATH_STEPS = 4


def hashed(values: pd.Series, function: Callable[[str], str] = str) -> np.ndarray:
    """Return a 64-bit hash of `function(value)` for each of `values`, which has one string for each word.

    An extra 0 is appended. It stands for a missing word, such as the root's head, whose row index is one
    past the last word.
    """
    codes, distinct = pd.factorize(values)
    texts = np.array(list(map(function, distinct)), object)
    return np.append(pd.util.hash_array(texts)[codes], np.uint64(0))


def conjoin(*parts: np.ndarray) -> np.ndarray:
    """Combine several features into one, by hashing their values together for each word."""
    total = np.zeros(len(parts[0]), np.uint64)
    for part in parts:
        total = (total ^ (total >> np.uint64(29)) ^ part.astype(np.uint64)) * _PRIME + np.uint64(1)
    return total


def to_buckets(columns: list[np.ndarray], buckets: int) -> np.ndarray:
    """Hash features into a (words, features) matrix of ids below `buckets`.

    Each array in `columns` is one feature. Its position in the list is hashed too, so that equal values of
    two features get different ids.
    """
    numbered = [conjoin(np.full(len(column), number), column) for number, column in enumerate(columns)]
    return ((np.stack(numbered, axis=1) >> np.uint64(32)) % np.uint64(buckets)).astype(np.int32)


def shape_of(form: str) -> str:
    """Return a word's shape, with runs cut to two characters: "London" gives "Xxx"."""
    kinds = ("X" if c.isupper() else "x" if c.isalpha() else "d" if c.isdigit() else c for c in form)
    return re.sub(r"(.)\1+", r"\1\1", "".join(kinds))


def _affix(part: slice, form: str) -> str:
    return normalize_form(form)[part]


def _text_features(words: pd.DataFrame, trees: Trees) -> list[np.ndarray]:
    """Return spelling features: affixes, the forms and shapes up to two words away, and bigrams."""
    near = {step: trees.beside(trees.rows, trees.rows + step) for step in range(-2, 3)}
    forms, shapes = hashed(words["form"], normalize_form), hashed(words["form"], shape_of)
    affixes = [
        hashed(words["form"], partial(_affix, part))
        for part in (slice(-3, None), slice(-2, None), slice(-1, None), slice(-4, None), slice(3), slice(1))
    ]
    return [
        *(forms[rows] for rows in near.values()),
        *(shapes[rows] for rows in near.values()),
        *(affix[:-1] for affix in affixes),
        *(affixes[0][near[step]] for step in (-1, 1)),
        *(conjoin(forms[:-1], forms[near[step]]) for step in (-1, 1)),
        conjoin(*(shapes[near[step]] for step in (-1, 0, 1))),
    ]


def _annotation_features(words: pd.DataFrame, trees: Trees, sees_labels: bool) -> list[np.ndarray]:
    """Return hashed features from the POS tags, morphology and relations of each word and its neighbours.

    If `sees_labels` is true, the annotated labels of the previous word, the next word and the head are
    features too. The word's own label is never used, because it is the prediction target.
    """
    before, after = (trees.beside(trees.rows, trees.rows + step) for step in (-1, 1))
    head, forms, relations = trees.head[:-1], hashed(words["form"], normalize_form), hashed(words["relation"])
    upos, xpos, feats = (hashed(words[name]) for name in ("upos", "xpos", "feats"))
    tags = conjoin(upos, xpos, *[hashed(words["label"])] * sees_labels)
    children = [trees.child(trees.rows, trees.rows, side, skip) for side in (-1, 1) for skip in (0, 1)]
    return [
        *(own[:-1] for own in (upos, xpos, feats, relations)),
        *(tags[rows] for rows in (before, after, head)),
        *(relations[rows] for rows in (*children, head)),
        conjoin(tags[before], tags[after]),
        conjoin(relations[:-1], tags[head], head > trees.rows),
        conjoin(relations[:-1], forms[:-1]),
    ]


def _dependency_path(trees: Trees, relations: np.ndarray, word: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Return a hash of the relations on the path through the tree from `word[i]` to `other[i]`, for each i.

    All paths of more than `_PATH_STEPS` arcs share one value.
    """
    path = np.zeros(len(word), np.uint64)
    for _ in range(_PATH_STEPS):
        going, rises = word != other, trees.depth[word] >= trees.depth[other]
        path = np.where(going, conjoin(path, relations[np.where(rises, word, other)], rises), path)
        word = np.where(going & rises, trees.head[word], word)
        other = np.where(going & ~rises, trees.head[other], other)
    return np.where(word == other, path, np.uint64(1))


def _predicate_features(words: pd.DataFrame, trees: Trees) -> list[np.ndarray]:
    """Return the features for semantic roles: the word, the predicate, and the tree path between them."""
    predicate = trees.first + words["predicate"].to_numpy() - 1
    forms, relations = hashed(words["form"], normalize_form), hashed(words["relation"])
    sense, voice, tags = (hashed(words[name]) for name in ("lemma", "feats", "upos"))
    path, side = (
        _dependency_path(trees, relations, trees.rows, predicate),
        np.sign(trees.rows - predicate) + 1,
    )
    marker = forms[trees.child(trees.rows, trees.first - 1, 1)]
    own = [forms[:-1], tags[:-1], marker, side]
    of_predicate = [sense[predicate], voice[predicate], tags[predicate], relations[predicate]]
    return [
        path,
        *own,
        *of_predicate,
        *(conjoin(path, feature) for feature in (*own, *of_predicate)),
        conjoin(path, marker, sense[predicate]),
        (trees.rows - predicate).clip(-10, 10) + 10,
    ]


def token_features(words: pd.DataFrame, column: str, buckets: int) -> np.ndarray:
    """Return a row of hashed feature ids for each word, from which a tagger predicts the word's label.

    `column` is the kind of label, such as "upos" or "ner". Each id is less than `buckets`. A word's features
    never include its own label.
    """
    trees = Trees(words)
    if column == ROLES:
        features = _predicate_features(words, trees)
    else:
        # For named entities, the neighbours' entity tags are not features. The words of a mislabelled entity
        # all have the same wrong type, so they would confirm each other.
        features = _text_features(words, trees) + _annotation_features(
            words, trees, sees_labels=column != ENTITIES
        )
    return to_buckets(features, buckets)
