"""What the first tagger knows of a word: hashes of its spelling, its neighbours and its other annotation."""

import re

import numpy as np
import pandas as pd

from silversmith.models.treebank.columns import ENTITIES, ROLES
from silversmith.models.treebank.features.lexicon import plain
from silversmith.models.treebank.trees import Trees

_PRIME = np.uint64(0x9E3779B97F4A7C15)
_PATH_STEPS = 4


def hashed(values: pd.Series, function: object = None) -> np.ndarray:
    """A number for each value, or for what the function makes of it, and a last 0 for no word."""
    codes, distinct = pd.factorize(values)
    texts = np.array(list(map(function, distinct) if callable(function) else distinct), object)
    return np.append(pd.util.hash_array(texts)[codes], np.uint64(0))


def joined(*parts: np.ndarray) -> np.ndarray:
    """One number for each combination."""
    total = np.zeros(len(parts[0]), np.uint64)
    for part in parts:
        total = (total ^ (total >> np.uint64(29)) ^ part.astype(np.uint64)) * _PRIME + np.uint64(1)
    return total


def bucketed(columns: list[np.ndarray], buckets: int) -> np.ndarray:
    """A row of bucket numbers for each word. The same value in another column gets another bucket."""
    numbered = [joined(np.full(len(column), number), column) for number, column in enumerate(columns)]
    return ((np.stack(numbered, axis=1) >> np.uint64(32)) % np.uint64(buckets)).astype(np.int32)


def shape_of(form: str) -> str:
    kinds = ("X" if c.isupper() else "x" if c.isalpha() else "d" if c.isdigit() else c for c in form)
    return re.sub(r"(.)\1+", r"\1\1", "".join(kinds))


def _of_text(words: pd.DataFrame, trees: Trees) -> list[np.ndarray]:
    near = {step: trees.beside(trees.rows, trees.rows + step) for step in range(-2, 3)}
    forms, shapes = hashed(words["form"], plain), hashed(words["form"], shape_of)
    affixes = [
        hashed(words["form"], lambda form, part=part: plain(form)[part])
        for part in (slice(-3, None), slice(-2, None), slice(-1, None), slice(-4, None), slice(3), slice(1))
    ]
    return [
        *(forms[rows] for rows in near.values()),
        *(shapes[rows] for rows in near.values()),
        *(affix[:-1] for affix in affixes),
        *(affixes[0][near[step]] for step in (-1, 1)),
        *(joined(forms[:-1], forms[near[step]]) for step in (-1, 1)),
        joined(*(shapes[near[step]] for step in (-1, 0, 1))),
    ]


def _of_annotation(words: pd.DataFrame, trees: Trees, sees_labels: bool) -> list[np.ndarray]:
    before, after = (trees.beside(trees.rows, trees.rows + step) for step in (-1, 1))
    head, forms, relations = trees.head[:-1], hashed(words["form"], plain), hashed(words["relation"])
    upos, xpos, feats = (hashed(words[name]) for name in ("upos", "xpos", "feats"))
    tags = joined(upos, xpos, *[hashed(words["label"])] * sees_labels)
    children = [trees.child(trees.rows, trees.rows, side, skip) for side in (-1, 1) for skip in (0, 1)]
    return [
        *(own[:-1] for own in (upos, xpos, feats, relations)),
        *(tags[rows] for rows in (before, after, head)),
        *(relations[rows] for rows in (*children, head)),
        joined(tags[before], tags[after]),
        joined(relations[:-1], tags[head], head > trees.rows),
        joined(relations[:-1], forms[:-1]),
    ]


def _path(trees: Trees, relations: np.ndarray, word: np.ndarray, other: np.ndarray) -> np.ndarray:
    """The relations on the way through the tree from each word to the other, as far as a few steps."""
    path = np.zeros(len(word), np.uint64)
    for _ in range(_PATH_STEPS):
        going, rises = word != other, trees.depth[word] >= trees.depth[other]
        path = np.where(going, joined(path, relations[np.where(rises, word, other)], rises), path)
        word = np.where(going & rises, trees.head[word], word)
        other = np.where(going & ~rises, trees.head[other], other)
    return np.where(word == other, path, np.uint64(1))


def _of_predicate(words: pd.DataFrame, trees: Trees) -> list[np.ndarray]:
    predicate = trees.first + words["predicate"].to_numpy() - 1
    forms, relations = hashed(words["form"], plain), hashed(words["relation"])
    sense, voice, tags = (hashed(words[name]) for name in ("lemma", "feats", "upos"))
    path, side = _path(trees, relations, trees.rows, predicate), np.sign(trees.rows - predicate) + 1
    marker = forms[trees.child(trees.rows, trees.first - 1, 1)]
    own = [forms[:-1], tags[:-1], marker, side]
    of_predicate = [sense[predicate], voice[predicate], tags[predicate], relations[predicate]]
    return [
        path,
        *own,
        *of_predicate,
        *(joined(path, one) for one in (*own, *of_predicate)),
        joined(path, marker, sense[predicate]),
        (trees.rows - predicate).clip(-10, 10) + 10,
    ]


def clues(words: pd.DataFrame, column: str, buckets: int) -> np.ndarray:
    """A row of bucket numbers for each word. None of them depends on the word's own label."""
    trees = Trees(words)
    if column == ROLES:
        found = _of_predicate(words, trees)
    else:
        # The other tags of a wrong entity are wrong in the same way.
        found = _of_text(words, trees) + _of_annotation(words, trees, sees_labels=column != ENTITIES)
    return bucketed(found, buckets)
