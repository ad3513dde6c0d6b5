"""The settings of the keyphrases steps, and of the commands that run no flow."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Literal, get_args

from pydantic import Field

from silversmith.tasks.common.config import (
    FORMATS,
    MAIN,
    KeepsColumns,
    KeepsLabels,
    MayDistribute,
    ModelName,
    OnDevice,
    OutFile,
    PretrainedName,
    Reads,
    ReadsLines,
    ReadsRows,
    RowsFile,
    Seeded,
    Settings,
    Training,
    Url,
    by_profile,
    column,
    model_choice,
    setting,
)

Signal = Literal["relevance", "similarity", "idf", "frequency"]

_SIGNALS = list(get_args(Signal))
_ENCODER_RATE = 1e-5


@dataclass(frozen=True)
class _Following:
    """A default that follows from the earlier settings, and its words for the help."""

    choose: Callable[[dict[str, Any]], Any]
    shown: str

    def __call__(self, settings: dict[str, Any]) -> Any:
        return self.choose(settings)

    def __str__(self) -> str:
        return self.shown


def _network(settings: dict[str, Any]) -> str:
    """Whoever sets the encoder's learning rate means to fine-tune it."""
    usual = {"candidates": "terms", "head": "centroids", "learning_rate": _ENCODER_RATE}
    is_usual = all(settings.get(name) == value for name, value in usual.items())
    return "table" if is_usual and _has_all_signals(settings) else "transformer"


def _has_all_signals(settings: dict[str, Any]) -> bool:
    return set(settings.get("signals", ())) == set(_SIGNALS)


def _ranker(settings: dict[str, Any]) -> str:
    can_learn = settings.get("candidates") == "terms" and settings.get("network") == "table"
    return "silver" if can_learn and _has_all_signals(settings) else "weights"


def _head_rate(settings: dict[str, Any]) -> float:
    """Centroids start near their best, and a high rate only shakes them."""
    return 1e-4 if settings.get("head") == "centroids" else 1e-3


SILVER_KEEP = 0.64


def _keep(settings: dict[str, Any]) -> float | None:
    return None if settings.get("labelled") else SILVER_KEEP if settings.get("ranker") == "silver" else 0.68


_NETWORK = _Following(_network, "table, unless --candidates, --head, --learning-rate or --signals is changed")
_RANKER = _Following(_ranker, "silver, for terms and a table")
_HEAD_RATE = _Following(_head_rate, "0.0001 for centroids, else 0.001")
_KEEP = _Following(_keep, "0.64, or 0.68 for weights; --labelled finds its own threshold")


class CandidateFinding(Settings):
    candidates: Literal["terms", "patterns", "chunks", "benepar"] = by_profile(
        "terms",
        "terms",
        "benepar",
        "Whole terms, plain runs of adjectives and nouns, spaCy's noun chunks, or benepar's noun phrases.",
    )
    parser: PretrainedName = setting("benepar_en3", "benepar's model: a name or folder.")


class TopicModelling(Seeded):
    use_labels: bool = setting(
        True, "Take the documents' own topics, from a column or their folders, if they have any."
    )
    topic_model: Literal["kmeans", "corex"] = by_profile(
        "kmeans", "kmeans", "corex", "What finds topics otherwise."
    )
    topics: int = by_profile(
        8, 12, 75, "How many topics to find, up to one for every five documents.", ge=2, le=1000
    )


class _TopicHead(Settings):
    head: Literal["centroids", "random"] = by_profile(
        "centroids",
        "centroids",
        "random",
        "Start the topic head from the topics' centroids, or as the paper does.",
    )


class InspectTraining(Training, _TopicHead):
    pooling: Literal["mean", "sum"] = by_profile(
        "mean", "mean", "sum", "How a candidate's token states are joined."
    )
    alpha: float = setting(0.5, "The weight of the candidates' loss; 0 gives a plain classifier.", ge=0, le=1)
    balance_topics: bool = setting(False, "Give more weight to the few documents that have a CorEx topic.")
    fast_embeddings: bool = setting(False, "Train the word embeddings at --head-learning-rate.")
    epochs: float = by_profile(1, 1, 10, "The most passes over the blocks.", gt=0)
    max_minutes: float | None = by_profile(0.25, 10, None, "The most minutes of training.", gt=0)
    batch_size: int = setting(8, "Blocks in a batch.", ge=1)
    learning_rate: float = by_profile(
        _ENCODER_RATE, _ENCODER_RATE, 2e-5, "The encoder's peak learning rate.", gt=0
    )
    head_learning_rate: float = by_profile(
        _HEAD_RATE, _HEAD_RATE, 2e-5, "The peak learning rate of the added layers.", gt=0
    )
    validation_documents: int = by_profile(
        20, 150, 2000, "The most held-back documents to validate on.", ge=1
    )


class RankerLearning(Seeded):
    silver_phrases: int = by_profile(
        3000, 40_000, 40_000, "The most phrases that the silver ranker learns from.", ge=100
    )


class PhraseSelection(Settings):
    """What ranks the phrases, and how many are selected."""

    relevance: Literal["document-minus-phrase", "phrase-minus-document"] = by_profile(
        "phrase-minus-document",
        "phrase-minus-document",
        "document-minus-phrase",
        "Which topic probability is taken from which.",
    )
    signals: list[Signal] = by_profile(
        _SIGNALS, _SIGNALS, _SIGNALS[:1], "What the ranker `weights` weighs.", min_length=1
    )
    network: Literal["table", "transformer"] = by_profile(
        _NETWORK,
        _NETWORK,
        "transformer",
        "A vector for each of the encoder's word pieces, or all its layers.",
    )
    ranker: Literal["silver", "weights"] = by_profile(
        _RANKER, _RANKER, "weights", "Learn the ranker from the corpus, or use fixed weights."
    )
    keep: float | None = by_profile(
        _KEEP,
        _KEEP,
        None,
        "The share of the corpus's phrases to select; none selects those that score above 0.",
        gt=0,
        le=1,
    )


class GoldInputs(KeepsLabels):
    eval: Annotated[Url | None, Reads()] = setting(
        None, "Documents with gold phrases, which measure the model and set its threshold."
    )
    labelled: Annotated[Url | None, Reads()] = setting(
        None, "Documents with authors' keywords or gold spans, which the ranker learns to give."
    )


class Documents(OnDevice):
    documents: Annotated[list[Url], MAIN] = Field(
        min_length=1, description="Files, folders, globs or URLs of English documents."
    )


class Extraction(KeepsColumns, ReadsLines, Documents):
    model: ModelName = model_choice("keyphrases")
    out: RowsFile = setting(None, f"The file for a row of keyphrases for each document: {FORMATS}.")
    top_k: int | None = setting(
        None, "Give the best this many phrases, in place of those that the model selects.", ge=1
    )


class LocalExtraction(MayDistribute, Extraction):
    pass


class Tabulation(ReadsLines, Documents):
    model: ModelName = model_choice("keyphrases")
    by: str | None = setting(None, "A column of groups or dates. Find what sets each group or year apart.")
    top_k: int = setting(10, "Count the best this many phrases of each document.", ge=1)
    min_documents: int = setting(2, "Leave out a phrase that fewer documents have.", ge=1)
    show: int = setting(20, "Phrases to show in the terminal and on the page.", ge=1)
    out: RowsFile = setting(None, f"The file for the whole table: {FORMATS}.")
    html: OutFile = setting(None, "Also write the table and its charts to this HTML file.")


class GoldExtraction(ReadsRows, Documents):
    model: ModelName = model_choice("keyphrases")
    topic_field: str | None = column("topic")
    keyphrases_field: str | None = column("gold phrases")
