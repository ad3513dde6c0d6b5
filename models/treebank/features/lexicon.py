"""What a treebank's words and labels are turned into: category codes and FastText vectors."""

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


def plain(form: str) -> str:
    return unicodedata.normalize("NFC", form).lower()


def _shape(form: str) -> str:
    return re.sub(
        r"(.)\1+", r"\1", "".join(unicodedata.category(c)[-1] if c.isalnum() else "." for c in form)
    )[:3]


def _morphemes(text: str) -> list[str]:
    """Korean treebanks join a word's morphemes, and their tags, with plus signs or spaces."""
    return re.findall(r"[^+ ]+", text) or [text]


def _stem(form: str) -> str:
    return re.sub(r"\W+$", "", plain(form)) or form


# Each attribute is a function of one column.
_ATTRIBUTES: dict[str, tuple[str, Callable[[str], str]]] = {
    "form": ("form", plain),
    "lemma": ("lemma", lambda lemma: _morphemes(plain(lemma))[0]),
    "ending": ("lemma", lambda lemma: _morphemes(lemma)[1:][-1] if _morphemes(lemma)[1:] else ""),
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
    column, function = _ATTRIBUTES[name]
    codes, values = pd.factorize(words[column])
    return pd.Series([function(value) for value in values]).take(codes)


def commonest(values: pd.Series) -> list[str]:
    return list(values.value_counts().sort_index().sort_values(ascending=False, kind="stable").index)


def _ngram_rows(form: str) -> list[int]:
    from gensim.models.fasttext import ft_ngram_hashes  # It takes a second, and known words do without it.

    return ft_ngram_hashes(form, *_NGRAMS, _BUCKETS)


def _fasttext(words: pd.DataFrame, items: list[str], size: int, seed: int) -> Any:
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
    """`labels` and each list of `categories` are commonest first. Only roots have `root_labels`."""

    labels: list[str]
    root_labels: list[str]
    categories: dict[str, list[str]]
    forms: list[str]
    vectors: dict[str, np.ndarray]

    @classmethod
    def learn(cls, words: pd.DataFrame, arcs: pd.DataFrame, size: int, seed: int) -> "Lexicon":
        """From a sample of `words`, and the head and label of all `arcs`.

        Words and labels are embedded apart, so a word's vector knows nothing of its label.
        """
        labels = commonest(arcs["label"])
        forms = _fasttext(words, list(attribute(words, "form")), size, seed).wv
        relations = _fasttext(words, list(words["label"]), size, seed).wv
        return cls(
            labels,
            sorted(set(labels) - set(arcs["label"][arcs["head"] != 0].unique())),
            {name: commonest(attribute(words, name))[:_CATEGORIES] for name in _ATTRIBUTES},
            list(forms.index_to_key),
            {"forms": forms.vectors, "ngrams": forms.vectors_ngrams, "labels": relations[labels]},
        )

    def label_codes(self, words: pd.DataFrame) -> np.ndarray:
        """A label that the lexicon lacks is -1."""
        return pd.Index(self.labels).get_indexer(words["label"])

    def codes(self, words: pd.DataFrame) -> dict[str, np.ndarray]:
        """Each attribute that varies in this treebank. Its rare values share the code -1."""
        varying = {name: values for name, values in self.categories.items() if len(values) > 1}
        return {
            name: pd.Index(values).get_indexer(attribute(words, name)) for name, values in varying.items()
        }

    def word_vectors(self, words: pd.DataFrame) -> np.ndarray:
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
    """For any column but the tree, the labels are the whole lexicon."""
    (folder / _LABELS_FILE).write_text(json.dumps(names), encoding="utf-8")


def load_labels(folder: Path) -> list[str]:
    return json.loads((folder / _LABELS_FILE).read_bytes())
