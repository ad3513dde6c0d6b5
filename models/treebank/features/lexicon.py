"""A treebank's vocabulary: category codes for word attributes, and FastText vectors for words and labels."""

import itertools
import json
import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from safetensors.numpy import load_file, save_file

_CATEGORIES = 200
_NGRAMS = (2, 4)
_BUCKETS = 50_000
_FASTTEXT_WORDS = 1_000_000
_LABELS_FILE = "labels.json"


def normalize_form(form: str) -> str:
    """Return a word in lower case and in Unicode's NFC form."""
    return unicodedata.normalize("NFC", form).lower()


def _shape(form: str) -> str:
    """Return a word's shape: "Paris" gives "ul", and "3.14" gives "d.d".

    Each run of similar characters becomes one symbol: "u" for upper case, "l" for lower case, "o" for
    caseless letters such as Korean, "d" for digits, and "." for punctuation. Only the first three runs are
    kept.
    """
    return re.sub(
        r"(.)\1+", r"\1", "".join(unicodedata.category(c)[-1] if c.isalnum() else "." for c in form)
    )[:3]


def _morphemes(text: str) -> list[str]:
    """Split a lemma or a tag into morphemes, which Korean treebanks join with plus signs or spaces."""
    return re.findall(r"[^+ ]+", text) or [text]


def _stem(form: str) -> str:
    """Return the word in lower case, without its trailing punctuation."""
    return re.sub(r"\W+$", "", normalize_form(form)) or form


# How to compute each word attribute, such as "suffix": the CoNLL-U field to read, and a function to apply.
_ATTRIBUTES: dict[str, tuple[str, Callable[[str], str]]] = {
    "form": ("form", normalize_form),
    "lemma": ("lemma", lambda lemma: _morphemes(normalize_form(lemma))[0]),
    "ending": ("lemma", lambda lemma: _morphemes(lemma)[-1] if len(_morphemes(lemma)) > 1 else ""),
    "letter": ("form", lambda form: _stem(form)[-1:]),
    "suffix": ("form", lambda form: _stem(form)[-2:]),
    "shape": ("form", _shape),
    "upos": ("upos", str),
    "xpos": ("xpos", str),
    "first_tag": ("xpos", lambda tags: _morphemes(tags)[0]),
    "last_tag": ("xpos", lambda tags: _morphemes(tags)[-1]),
    "feats": ("feats", str),
}


def attribute(words: pd.DataFrame, name: str) -> pd.Series:
    """Compute one attribute of every word, such as its "suffix" or "shape". `_ATTRIBUTES` lists the names."""
    column, function = _ATTRIBUTES[name]
    codes, values = pd.factorize(words[column])
    return pd.Series([function(value) for value in values]).take(codes)


def by_frequency(values: pd.Series) -> list[str]:
    """Return the distinct values, most frequent first. Ties are in alphabetical order."""
    return list(values.value_counts().sort_index().sort_values(ascending=False, kind="stable").index)


def _ngram_rows(form: str) -> list[int]:
    """Hash a word's character n-grams to their row indices in FastText's matrix of n-gram vectors."""
    from gensim.models.fasttext import ft_ngram_hashes  # The import is slow, and seldom needed.

    return ft_ngram_hashes(form, *_NGRAMS, _BUCKETS)


def _fasttext(words: pd.DataFrame, items: list[str], size: int, seed: int) -> Any:
    """Train FastText on `items`, which has one string per word, such as the word's form or dependency label.

    The table `words` is used only to find the sentence boundaries.
    """
    starts = [*np.flatnonzero(words["token_id"] == 1), len(items)]
    sentences = [items[start:end] for start, end in itertools.pairwise(starts)]
    from gensim.models import FastText

    return FastText(
        sentences,
        vector_size=size,
        window=2,
        min_count=1,
        min_n=_NGRAMS[0],
        max_n=_NGRAMS[1],
        bucket=_BUCKETS,
        epochs=int(np.clip(_FASTTEXT_WORDS // len(items), 1, 20)),
        seed=seed,
        workers=1,
    )


@dataclass(frozen=True)
class Lexicon:
    """A dependency treebank's vocabulary: labels, frequent word attributes and FastText vectors.

    `categories` maps an attribute, such as "suffix", to its most frequent values. Both `labels` and the lists
    in `categories` are sorted by descending frequency. `root_labels` are the labels that only root words
    have.
    """

    labels: list[str]
    root_labels: list[str]
    categories: dict[str, list[str]]
    forms: list[str]
    vectors: dict[str, np.ndarray]

    @classmethod
    def learn(cls, words: pd.DataFrame, arcs: pd.DataFrame, size: int, seed: int) -> "Lexicon":
        """Build a treebank's vocabulary, and train its FastText vectors.

        `words` may be a sample of the treebank, but `arcs` must have the head and label of every word, so
        that no label is missed. Words and labels get separate FastText models, so that a word's vector cannot
        leak its label.
        """
        labels = by_frequency(arcs["label"])
        forms = _fasttext(words, list(attribute(words, "form")), size, seed).wv
        relations = _fasttext(words, list(words["label"]), size, seed).wv
        return cls(
            labels,
            sorted(set(labels) - set(arcs["label"][arcs["head"] != 0].unique())),
            {name: by_frequency(attribute(words, name))[:_CATEGORIES] for name in _ATTRIBUTES},
            list(forms.index_to_key),
            {"forms": forms.vectors, "ngrams": forms.vectors_ngrams, "labels": relations[labels]},
        )

    def label_codes(self, words: pd.DataFrame) -> np.ndarray:
        """Return the class index of each word's label, or -1 for a label that is not in the lexicon."""
        return pd.Index(self.labels).get_indexer(words["label"])

    def codes(self, words: pd.DataFrame) -> dict[str, np.ndarray]:
        """Encode each attribute of the words, such as "suffix" or "upos", as an array of category numbers.

        A rare value gets -1. An attribute that has only one value in the whole treebank is left out.
        """
        varying = {name: values for name, values in self.categories.items() if len(values) > 1}
        return {
            name: pd.Index(values).get_indexer(attribute(words, name)) for name, values in varying.items()
        }

    def word_vectors(self, words: pd.DataFrame) -> np.ndarray:
        """Return each word's unit-length FastText vector. An unknown word gets the mean of its n-grams."""
        codes, forms = pd.factorize(attribute(words, "form"))
        known = pd.Index(self.forms).get_indexer(forms)
        vectors = self.vectors["forms"][known]
        for at in np.flatnonzero(known < 0):
            vectors[at] = self.vectors["ngrams"][_ngram_rows(forms[at])].mean(0)
        return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-9))[codes]

    def save(self, folder: Path) -> None:
        lists = {name: value for name, value in vars(self).items() if name != "vectors"}
        (folder / "lexicon.json").write_text(json.dumps(lists), encoding="utf-8")
        save_file(self.vectors, folder / "fasttext.safetensors")

    @classmethod
    def load(cls, folder: Path) -> "Lexicon":
        lists = json.loads((folder / "lexicon.json").read_bytes())
        return cls(**lists, vectors=load_file(folder / "fasttext.safetensors"))


def save_labels(names: list[str], folder: Path) -> None:
    """Write the list of labels that a tagger predicts. Unlike a parser, it needs no other vocabulary."""
    (folder / _LABELS_FILE).write_text(json.dumps(names), encoding="utf-8")


def load_labels(folder: Path) -> list[str]:
    """Read the list of labels that `save_labels` wrote."""
    return json.loads((folder / _LABELS_FILE).read_bytes())
