"""Fit topics on a bounded sample, and label every document with them."""

import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from corextopic.corextopic import Corex
from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import CountVectorizer
from threadpoolctl import threadpool_limits

from silversmith.errors import SilversmithError
from silversmith.tasks.holdout import Split, rows_of, sample
from silversmith.tasks.jobs import Desk, Job
from silversmith.tasks.keyphrases.corpus import DOCUMENT
from silversmith.tasks.shards import Output, Row, Shard
from silversmith.tasks.stages import RowStage, Runner, Stage

SAMPLE = 10_000

_FEWEST_DOCUMENTS = 10
_DOCUMENTS_A_TOPIC = 5
_MOST_LABELS = 1000
_VOCABULARY = 10_000
_WORDS_SHOWN = 8
_WORD = r"\b[^\W\d_]{3,}\b"


@dataclass(frozen=True)
class TopicModelling:
    use_labels: bool
    topic_model: str
    topics: int
    seed: int


def _counter(**options: Any) -> CountVectorizer:
    return CountVectorizer(binary=True, token_pattern=_WORD, stop_words="english", **options)


def _own_labels(shards: Sequence[Shard]) -> list[str]:
    """The labels, if most documents have one and they are neither all the same nor all different."""
    counts = Counter(topic for shard in shards for topic in shard.table(["topic"])["topic"].to_pylist())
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


def members(model: dict[str, Any], documents: Sequence[Row]) -> np.ndarray:
    """Marks the topics of each document."""
    if model["method"] == "labels":
        return np.array([document["topic"] for document in documents], object)[:, None] == model["labels"]
    weights, bias = np.array(model["weights"]), np.array(model["bias"])
    if model["method"] == "corex":
        words = _counter(vocabulary=model["vocabulary"]).transform(document["text"] for document in documents)
        return words @ weights + bias > 0
    nearness = np.array([document["vector"] for document in documents]) @ weights + bias
    return nearness.argmax(1)[:, None] == np.arange(len(bias))


def _telling_words(words: Any, marks: np.ndarray, vocabulary: np.ndarray) -> list[list[str]]:
    """For each topic, the words that are much commoner inside it than outside."""
    inside, outside = ((words.T @ side.astype(float) + 1) / (side.sum(0) + 2) for side in (marks, ~marks))
    order = np.argsort(-(words.T @ marks.astype(float)) * np.log(inside / outside), axis=0, kind="stable")
    return vocabulary[order[:_WORDS_SHOWN].T].tolist()


def _fit(desk: Desk, shards: list[Shard], modelling: TopicModelling) -> dict[str, Any]:
    documents = sample(rows_of(shards), SAMPLE)
    desk.rows_in, counter = len(documents), _counter(max_features=_VOCABULARY, min_df=2, max_df=0.6)
    if len(documents) < _FEWEST_DOCUMENTS:
        raise SilversmithError(
            f"There are {len(documents)} different documents. Finding topics takes at least "
            f"{_FEWEST_DOCUMENTS}, and hundreds to be of use. Give more; "
            "--per-line reads a document from each line."
        )
    try:
        words = counter.fit_transform(document["text"] for document in documents)
    except ValueError as error:
        raise SilversmithError(
            "No word sets some of these documents apart from the others. Check --text-field, "
            "or give longer texts."
        ) from error
    vocabulary = counter.get_feature_names_out()
    count = max(min(modelling.topics, len(documents) // _DOCUMENTS_A_TOPIC), 2)
    model: dict[str, Any] = {"method": modelling.topic_model, "labels": []}
    if modelling.use_labels and (labels := _own_labels(shards)):
        model = {"method": "labels", "labels": labels}
    elif modelling.topic_model == "corex":
        weights, bias = fit_corex(words, count, modelling.seed)
        model |= {
            "vocabulary": vocabulary.tolist(),
            "weights": weights.round(5).tolist(),
            "bias": bias.tolist(),
        }
    else:
        with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
            means = KMeans(count, n_init=3, random_state=modelling.seed).fit([d["vector"] for d in documents])
        centres = means.cluster_centers_
        model |= {"weights": centres.T.tolist(), "bias": (-(centres**2).sum(1) / 2).tolist()}
    marks = members(model, documents)
    shown = _telling_words(words, marks, vocabulary)
    names = model["labels"] or [f"{number}: {', '.join(top[:3])}" for number, top in enumerate(shown, 1)]
    return model | {"names": names, "words": shown, "shares": marks.mean(0).tolist()}


@dataclass(frozen=True)
class Labelling:
    """`kept` numbers the model's topics that the user did not drop."""

    model: dict[str, Any]
    kept: list[int]
    split: Split

    @property
    def names(self) -> list[str]:
        return [self.model["names"][topic] for topic in self.kept]

    @property
    def multi_label(self) -> bool:
        return self.model["method"] == "corex"


def find_topics(
    runner: Runner, documents: Output, modelling: TopicModelling, drop: Sequence[str], split: Split
) -> Labelling:
    job = Job((documents.digests, modelling), _fit, (documents.shards, modelling))
    model = runner.run(Stage("topics", 1), [job]).values[0]
    known = model["labels"] or [str(number + 1) for number in range(len(model["names"]))]
    kept = [number for number, name in enumerate(known) if name not in drop]
    if set(drop) - set(known) or len(kept) < 2:
        raise SilversmithError(
            f"--drop-topics is {' '.join(drop)}. It must leave two or more of these: {', '.join(known)}."
        )
    return Labelling(model, kept, split)


def label(documents: list[Row], labelling: Labelling, dropped: Counter[str]) -> Iterator[Row]:
    for document, marks in zip(
        documents, members(labelling.model, documents)[:, labelling.kept], strict=True
    ):
        if marks.any() or labelling.multi_label:
            yield document | {"topics": np.flatnonzero(marks), "split": labelling.split.side(document["key"])}
        else:
            dropped["no topic, or a dropped one"] += 1


LABEL = RowStage("label", 1, label, DOCUMENT)
