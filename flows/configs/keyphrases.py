"""The settings of the keyphrases commands."""

from typing import Literal, Self, get_args

from pydantic import Field, model_validator

from silversmith.flows.configs.base import (
    DEVICE,
    ENCODER,
    Config,
    Device,
    Distributed,
    Reads,
    ReadsCorpus,
    ReadsLines,
    Trains,
    Url,
    by_profile,
    model_choice,
    model_name,
    setting,
)

Signal = Literal["relevance", "similarity", "idf", "frequency"]

_SIGNALS = list(get_args(Signal))
_MINILM = "sentence-transformers/all-MiniLM-L6-v2"
_TOPIC_FIELD = "The column of the topic, if it has none of the usual names."


class _Documents(Config):
    documents: list[Url] = Field(
        min_length=1, description="Files, folders, globs or URLs of English documents."
    )


class TrainConfig(Distributed, Trains, ReadsCorpus, _Documents):
    """Find the documents' topics, train a keyphrase extractor on them, and register it."""

    eval: Url | None = setting(
        None, "Documents with gold phrases, which measure the model and set its threshold."
    )
    name: str = model_name("keyphrases")
    max_documents: int | None = by_profile(
        300, 20_000, None, "Use only this many documents, evenly spread.", ge=1
    )
    topic_field: str | None = setting(None, _TOPIC_FIELD)
    use_labels: bool = setting(
        True, "Take the documents' own topics, from a column or their folders, if they have any."
    )
    topic_model: Literal["kmeans", "corex"] = by_profile(
        "kmeans", "kmeans", "corex", "What finds topics otherwise."
    )
    topics: int = by_profile(
        8, 12, 75, "How many it finds, up to one for every five documents.", ge=2, le=1000
    )
    drop_topics: list[str] = setting(
        [], "Junk topics to leave out: their numbers in the report, or their labels."
    )
    candidates: Literal["patterns", "chunks", "benepar"] = by_profile(
        "patterns",
        "patterns",
        "benepar",
        "Runs of adjectives and nouns, spaCy's noun chunks, or benepar's noun phrases.",
    )
    parser: str = setting("benepar_en3", "benepar's model: a name or folder.")
    encoder: str = by_profile(_MINILM, _MINILM, "FacebookAI/roberta-base", ENCODER)
    max_length: int = by_profile(128, 256, 512, "Word pieces in a block.", ge=16, le=8192)
    overlap: int = by_profile(32, 32, 128, "Word pieces that a block shares with the next.", ge=0)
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
    freeze_embeddings: bool = by_profile(True, True, False, "Leave the word embeddings as they are.")
    epochs: float = by_profile(1, 1, 10, "The most passes over the blocks.", gt=0)
    max_minutes: float | None = by_profile(0.25, 10, None, "The most minutes of training.", gt=0)
    batch_size: int = setting(8, "Blocks in a batch.", ge=1)
    learning_rate: float = by_profile(1e-5, 1e-5, 2e-5, "The encoder's peak learning rate.", gt=0)
    head_learning_rate: float = by_profile(
        1e-3, 1e-3, 2e-5, "The peak learning rate of the added layers.", gt=0
    )
    validation_share: float = setting(0.1, "The share of documents held back from training.", gt=0, lt=1)
    validation_documents: int = by_profile(
        20, 150, 2000, "The most held-back documents to validate on.", ge=1
    )

    @model_validator(mode="after")
    def _blocks_advance(self) -> Self:
        if 2 * self.overlap > self.max_length:
            raise ValueError(f"--overlap is {self.overlap}, and can be half of --max-length at most")
        return self


class _Extracts(Reads):
    model: str = model_choice("keyphrases")
    device: Device = setting("auto", DEVICE)


class ExtractConfig(Distributed, _Extracts, ReadsLines, _Documents):
    """Find each document's keyphrases."""

    out: Url | None = setting(None, "The JSONL file for the keyphrases, a row for each document.")
    top_k: int | None = setting(
        None, "Give the best this many phrases, in place of those that the model selects.", ge=1
    )


class EvaluateConfig(_Extracts, _Documents):
    """Measure an extractor on documents with gold phrases or topics."""

    topic_field: str | None = setting(None, _TOPIC_FIELD)
    keyphrases_field: str | None = setting(
        None, "The column of the gold phrases, if it has none of the usual names."
    )
