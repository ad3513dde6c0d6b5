"""The settings of keyphrase training, and of the commands `extract`, `table` and `evaluate`."""

from typing import Annotated, Literal, get_args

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
    ReadsLines,
    ReadsRows,
    RowsFile,
    Seeded,
    Training,
    Url,
    column,
    model_choice,
)
from silversmith.tasks.common.settings import Only, Reads, Settings, by_method, by_profile, setting

FixedFeature = Literal["relevance", "similarity", "idf", "frequency"]

_FIXED_FEATURES = list(get_args(FixedFeature))
# The fewest documents that a user's `--labelled` file may have.
MIN_LABELLED = 10


class CandidateFinding(Settings):
    """The settings that choose how candidate keyphrases are found in a text."""

    candidates: Literal["terms", "chunks", "benepar"] = by_profile(
        "terms",
        "terms",
        "benepar",
        "The candidate phrases: terms found by rules, spaCy's noun chunks, or benepar's noun phrases.",
    )
    parser: Annotated[PretrainedName, Only("candidates", "benepar")] = setting(
        "benepar_en3", "benepar's model: a name or folder."
    )


class TopicModelling(Seeded):
    """The settings that choose the documents' topics: their own labels, or those of a topic model."""

    use_labels: bool = setting(
        True, "Take the documents' own topics, from a column or their folders, if they have any."
    )
    topic_model: Literal["kmeans", "corex"] = by_profile(
        "kmeans", "kmeans", "corex", "The topic model for documents that have no topics of their own."
    )
    topics: int = by_profile(
        8, 12, 75, "How many topics to find, up to one for every five documents.", ge=2, le=1000
    )


class _TopicHead(Settings):
    """A base class that holds only the setting `head`, which chooses the kind of topic classifier.

    The default of `head_learning_rate` depends on `head`, so pydantic must handle `head` first. It handles a
    base class's fields first.
    """

    head: Literal["centroids", "random"] = by_profile(
        "centroids",
        "centroids",
        "random",
        "The topic classifier: cosines with the topics' centroids, or the paper's perceptron, which starts "
        "from random weights.",
    )


class InspectTraining(Training, _TopicHead):
    """The settings for building and training the topic classifier that scores candidate phrases."""

    # Pooling matters only if the topic classifier is a perceptron (`--head random`). The "centroids"
    # classifier scales its input to unit length, so the mean and the sum give it the same result.
    pooling: Annotated[Literal["mean", "sum"], Only("head", "random")] = by_profile(
        "mean", "mean", "sum", "How a candidate's token states are pooled into one vector."
    )
    alpha: float = setting(0.5, "The weight of the candidates' loss; 0 gives a plain classifier.", ge=0, le=1)
    balance_topics: Annotated[bool, Only("topic_model", "corex")] = setting(
        False, "Give more weight in the loss to the few documents that have each topic."
    )
    freeze_embeddings: Annotated[bool, Only("network", "transformer")] = by_profile(
        True, True, False, "Do not train the transformer's token embeddings."
    )
    fast_embeddings: bool = setting(False, "Train the token embeddings, at --head-learning-rate.")
    epochs: float = by_profile(1, 1, 10, "The most passes over the training blocks.", gt=0)
    max_minutes: float | None = by_profile(0.25, 10, None, "The most minutes of training.", gt=0)
    batch_size: int = setting(8, "The number of blocks in a batch.", ge=1)
    learning_rate: Annotated[float, Only("network", "transformer")] = by_profile(
        1e-5, 1e-5, 2e-5, "The transformer's peak learning rate.", gt=0
    )
    # The "centroids" classifier head is initialised with each topic's mean vector, which is nearly optimal
    # already. So this head gets a low learning rate: a high rate would only spoil the initial weights.
    head_learning_rate: float = by_method(
        "head",
        {"centroids": (1e-4, 1e-4, 2e-5), "random": (1e-3, 1e-3, 2e-5)},
        "The topic classifier's peak learning rate.",
        gt=0,
    )
    validation_documents: int = by_profile(20, 150, 2000, "The most held-out documents to validate on.", ge=1)


class RankerLearning(Seeded):
    """The setting that limits the training data of the default ("silver") keyphrase ranker."""

    silver_phrases: Annotated[int, Only("ranker", "silver")] = by_profile(
        3000, 40_000, 40_000, "The most phrases that the silver ranker learns from.", ge=100
    )


class PhraseSelection(Settings):
    """The settings that choose how candidate phrases are scored, and how many become keyphrases."""

    network: Literal["table", "transformer"] = by_profile(
        "table",
        "table",
        "transformer",
        "The topic network's encoder: a table of static embeddings from --encoder, or the whole transformer.",
    )
    ranker: Literal["silver", "weights"] = by_profile(
        "silver",
        "silver",
        "weights",
        "Learn the ranker from the corpus's silver labels, or use fixed weights.",
    )
    relevance: Literal["document-minus-phrase", "phrase-minus-document"] = by_profile(
        "phrase-minus-document",
        "phrase-minus-document",
        "document-minus-phrase",
        "The sign of a phrase's relevance, which is a difference of two topic probabilities.",
    )
    signals: Annotated[list[FixedFeature], Only("ranker", "weights")] = by_profile(
        _FIXED_FEATURES, _FIXED_FEATURES, ["relevance"], "The features in the ranker's sum.", min_length=1
    )
    keep: float | None = by_method(
        "ranker",
        {"silver": None, "weights": (0.68, 0.68, None)},
        "The share of the corpus's phrases to select. With none, the silver ranker selects 64% or the share "
        "that fits --labelled best, and fixed weights select the phrases that score above 0.",
        gt=0,
        le=1,
    )


class GoldInputs(KeepsLabels):
    """The settings that name the user's files of gold keyphrases, for evaluation and for training."""

    eval: Annotated[Url | None, Reads()] = setting(
        None, "Documents with gold phrases, which measure the model and set its threshold."
    )
    labelled: Annotated[Url | None, Reads(), Only("ranker", "silver")] = setting(
        None, "Documents with authors' keywords or gold spans, for the ranker to learn from."
    )


class Documents(OnDevice):
    """The setting that every keyphrases command has: the documents to read."""

    documents: Annotated[list[Url], MAIN] = Field(
        min_length=1, description="Files, folders, globs or URLs of English documents."
    )


class Extraction(KeepsColumns, ReadsLines, Documents):
    """The settings that the `extract` command and the `extract` flow share."""

    model: ModelName = model_choice("keyphrases")
    out: RowsFile = setting(None, f"The file for a row of keyphrases for each document: {FORMATS}.")
    top_k: int | None = setting(
        None, "Give this many of the best phrases, in place of those that the model selects.", ge=1
    )


class LocalExtraction(MayDistribute, Extraction):
    """The settings of the `extract` command, which runs in its own process unless it is distributed."""


class Tabulation(ReadsLines, Documents):
    """The settings of the `table` command, which counts the documents that have each keyphrase."""

    model: ModelName = model_choice("keyphrases")
    by: str | None = setting(None, "A column of groups or dates. Find what sets each group or year apart.")
    top_k: int = setting(10, "Count this many of each document's best phrases.", ge=1)
    min_documents: int = setting(2, "Leave out the phrases that are in fewer documents than this.", ge=1)
    show: int = setting(20, "Phrases to show in the terminal and on the page.", ge=1)
    out: RowsFile = setting(None, f"The file for the whole table: {FORMATS}.")
    html: OutFile = setting(None, "Also write the table and its charts to this HTML file.")


class GoldExtraction(ReadsRows, Documents):
    """The settings of the `evaluate` command, which scores a model against gold keyphrases."""

    model: ModelName = model_choice("keyphrases")
    topic_field: str | None = column("topic")
    keyphrases_field: str | None = column("gold phrases")
