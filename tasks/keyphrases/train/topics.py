"""Fit topics on a bounded sample, and label every document with them."""

import warnings
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from corextopic.corextopic import Corex
from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import CountVectorizer
from threadpoolctl import threadpool_limits

from silversmith.errors import SilversmithError
from silversmith.infra.engine import Folder, Row, Shards, drop, keep_folder, new_folder, step
from silversmith.tasks.common.dataset.holdout import Split, sample
from silversmith.tasks.keyphrases.config import TopicModelling
from silversmith.tasks.keyphrases.data.corpus import DOCUMENT

SAMPLE = 10_000

_FEWEST_DOCUMENTS = 10
_DOCUMENTS_A_TOPIC = 5
_MOST_LABELS = 1000
_VOCABULARY = 10_000
_WORDS_SHOWN = 8
_WORD = r"\b[^\W\d_]{3,}\b"


@dataclass(frozen=True)
class Topics:
    """`method` is labels, kmeans or corex. The last two label linearly, by the arrays in `model`."""

    method: str
    names: list[str]
    words: list[list[str]]
    shares: list[float]
    model: Folder

    @property
    def choices(self) -> list[str]:
        """What --drop-topics calls each."""
        return self.names if self.method == "labels" else [str(at + 1) for at in range(len(self.names))]

    def without(self, dropped: Sequence[str]) -> list[int]:
        """The numbers of the topics that are kept."""
        kept = [number for number, name in enumerate(self.choices) if name not in dropped]
        if set(dropped) - set(self.choices) or len(kept) < 2:
            raise SilversmithError(
                f"--drop-topics is {' '.join(dropped)}. "
                f"It must leave two or more of these: {', '.join(self.choices)}."
            )
        return kept

    def names_of(self, kept: Sequence[int]) -> list[str]:
        return [self.names[number] for number in kept]


def _counter(**options: Any) -> CountVectorizer:
    return CountVectorizer(binary=True, token_pattern=_WORD, stop_words="english", **options)


def _own_labels(documents: Shards) -> list[str]:
    """The labels, if most documents have one and they are neither all the same nor all different."""
    counts = Counter(row["topic"] for row in documents.rows(["topic"]))
    missing = counts.pop(None, 0)
    usable = missing < counts.total() and 1 < len(counts) <= min(_MOST_LABELS, counts.total() / 2)
    return sorted(counts) if usable else []


def fit_corex(words: Any, count: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """CorEx's labelling, which is linear in a document's words: its weights and biases."""
    # corextopic reseeds numpy's global generator, and silences its errors.
    state = np.random.get_state()
    with np.errstate():
        corex = Corex(n_hidden=count, seed=seed).fit(words)
    np.random.set_state(state)
    absent_off, absent_on, present_off, present_on = corex.theta
    prior = corex.log_p_y - np.log(-np.expm1(corex.log_p_y))
    weights = corex.alpha.T * (present_on - absent_on - present_off + absent_off)
    return weights, prior + (corex.alpha.T * (absent_on - absent_off)).sum(0)


def _members(method: str, model: Mapping[str, Any], documents: Sequence[Row]) -> np.ndarray:
    """Marks the topics of each document."""
    if method == "labels":
        return np.array([document["topic"] for document in documents], object)[:, None] == model["labels"]
    weights, bias = model["weights"], model["bias"]
    if method == "corex":
        words = _counter(vocabulary=model["vocabulary"]).transform(
            document["prose"] for document in documents
        )
        return words @ weights + bias > 0
    nearness = np.array([document["vector"] for document in documents]) @ weights + bias
    return nearness.argmax(1)[:, None] == np.arange(len(bias))


def _telling_words(words: Any, marks: np.ndarray, vocabulary: np.ndarray) -> list[list[str]]:
    """For each topic, the words that are much commoner inside it than outside."""
    inside, outside = ((words.T @ side.astype(float) + 1) / (side.sum(0) + 2) for side in (marks, ~marks))
    order = np.argsort(-(words.T @ marks.astype(float)) * np.log(inside / outside), axis=0, kind="stable")
    return vocabulary[order[:_WORDS_SHOWN].T].tolist()


@step("topics")
def find_topics(few: Shards, corpus: Shards, modelling: TopicModelling) -> Topics:
    """Take the corpus's own labels for topics, or else fit topics on a sample of a `few` documents."""
    documents = sample(few.rows(), SAMPLE)
    counter = _counter(max_features=_VOCABULARY, min_df=2, max_df=0.6)
    if len(documents) < _FEWEST_DOCUMENTS:
        raise SilversmithError(
            f"There are {len(documents)} different documents. Finding topics takes at least "
            f"{_FEWEST_DOCUMENTS}, and hundreds to be of use. Give more; "
            "--per-line reads a document from each line."
        )
    try:
        words = counter.fit_transform(document["prose"] for document in documents)
    except ValueError as error:
        raise SilversmithError(
            "No word sets some of these documents apart from the others. Check --text-field, "
            "or give longer texts."
        ) from error
    vocabulary = counter.get_feature_names_out()
    count = max(min(modelling.topics, len(documents) // _DOCUMENTS_A_TOPIC), 2)
    labels = _own_labels(corpus) if modelling.use_labels else []
    model: dict[str, Any]
    if (method := "labels" if labels else modelling.topic_model) == "labels":
        model = {"labels": np.array(labels)}
    elif method == "corex":
        weights, bias = fit_corex(words, count, modelling.seed)
        model = {"vocabulary": vocabulary.astype(str), "weights": weights.round(5), "bias": bias}
    else:
        with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
            means = KMeans(count, n_init=3, random_state=modelling.seed).fit([d["vector"] for d in documents])
        model = {"weights": means.cluster_centers_.T, "bias": -(means.cluster_centers_**2).sum(1) / 2}
    folder, marks = new_folder(), _members(method, model, documents)
    for name, array in model.items():
        np.save(folder / name, array, allow_pickle=False)
    shown = _telling_words(words, marks, vocabulary)
    names = labels or [f"{number}: {', '.join(top[:3])}" for number, top in enumerate(shown, 1)]
    return Topics(method, names, shown, marks.mean(0).tolist(), keep_folder(folder))


@step.per_shard(DOCUMENT)
def label(documents: list[Row], topics: Topics, kept: list[int], split: Split) -> Iterator[Row]:
    """Give each document its topics, and its side of the split."""
    model = {file.stem: np.load(file) for file in topics.model.local().iterdir()}
    for document, marks in zip(documents, _members(topics.method, model, documents)[:, kept], strict=True):
        if marks.any() or topics.method == "corex":
            yield document | {"topics": np.flatnonzero(marks), "split": split.side(document["key"])}
        else:
            drop("no topic, or a dropped one")
