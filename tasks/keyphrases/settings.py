"""The settings of the keyphrases steps, and of the commands that run no flow."""

from typing import Annotated, Literal, get_args

from pydantic import Field

from silversmith.tasks.common.settings import (
    MAIN,
    MayDistribute,
    ModelName,
    OnDevice,
    OutFile,
    ReadsLines,
    ReadsRows,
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


class InspectTraining(Training):
    head: Literal["centroids", "random"] = by_profile(
        "centroids",
        "centroids",
        "random",
        "Start the topic head from the topics' centroids, or as the paper does.",
    )
    pooling: Literal["mean", "sum"] = by_profile(
        "mean", "mean", "sum", "How a candidate's token states are joined."
    )
    alpha: float = setting(0.5, "The weight of the candidates' loss; 0 gives a plain classifier.", ge=0, le=1)
    epochs: float = by_profile(1, 1, 10, "The most passes over the blocks.", gt=0)
    max_minutes: float | None = by_profile(0.25, 10, None, "The most minutes of training.", gt=0)
    batch_size: int = setting(8, "Blocks in a batch.", ge=1)
    learning_rate: float = by_profile(1e-5, 1e-5, 2e-5, "The encoder's peak learning rate.", gt=0)
    head_learning_rate: float = by_profile(
        1e-3, 1e-3, 2e-5, "The peak learning rate of the added layers.", gt=0
    )
    validation_documents: int = by_profile(
        20, 150, 2000, "The most held-back documents to validate on.", ge=1
    )


class PhraseSelection(Settings):
    """How a trained extractor ranks phrases, and how many it selects."""

    relevance: Literal["document-minus-phrase", "phrase-minus-document"] = by_profile(
        "phrase-minus-document",
        "phrase-minus-document",
        "document-minus-phrase",
        "Which topic probability is taken from which.",
    )
    signals: list[Signal] = by_profile(
        _SIGNALS, _SIGNALS, _SIGNALS[:1], "What ranks the phrases.", min_length=1
    )
    keep: float | None = by_profile(
        0.68,
        0.68,
        None,
        "The share of the corpus's phrases to select; none selects those that score above 0.",
        gt=0,
        le=1,
    )


class Documents(OnDevice):
    documents: Annotated[list[Url], MAIN] = Field(
        min_length=1, description="Files, folders, globs or URLs of English documents."
    )


class Extraction(ReadsLines, Documents):
    model: ModelName = model_choice("keyphrases")
    out: OutFile = setting(None, "The JSONL file for the keyphrases, a row for each document.")
    top_k: int | None = setting(
        None, "Give the best this many phrases, in place of those that the model selects.", ge=1
    )


class LocalExtraction(MayDistribute, Extraction):
    pass


class GoldExtraction(ReadsRows, Documents):
    model: ModelName = model_choice("keyphrases")
    topic_field: str | None = column("topic")
    keyphrases_field: str | None = column("gold phrases")
