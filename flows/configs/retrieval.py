"""The configs of the retrieval flows."""

from typing import Annotated, Literal

from pydantic import Field

from silversmith.tasks.common.settings import (
    MAIN,
    SHARD_FILES,
    FlowConfig,
    ModelName,
    OnDevice,
    PretrainedName,
    Profiled,
    Reads,
    ReadsCorpus,
    Url,
    by_profile,
    column,
    model_name,
    setting,
)
from silversmith.tasks.retrieval.settings import (
    INDEX_FILES,
    MINILM,
    CasperShape,
    CasperTraining,
    ConceptChoice,
    Mining,
    PaperFilters,
    Pretraining,
)

_FOR_WORKERS = Reads(on_workers=True)
_MODELS = "A registered name, a models:/ URI, an exported folder, or bm25 for no model."


class Sampling(PaperFilters, FlowConfig, ReadsCorpus, Profiled):
    papers: Annotated[list[Url], MAIN] = Field(
        min_length=1,
        description="S2ORC or Semantic Scholar files, BEIR folders, or records with titles and abstracts.",
    )
    title_field: str | None = column("title")
    size: int | None = setting(None, "Sample this many papers.", ge=1)
    fraction: float = setting(1, "Sample this share of the papers.", gt=0, le=1)
    exclude: Annotated[list[Url], _FOR_WORKERS] = setting(
        [], "Benchmarks whose documents are left out, by id, title or abstract."
    )


class Vocabulary(ConceptChoice, OnDevice, Sampling):
    encoder: PretrainedName = by_profile(
        MINILM, MINILM, "distilbert/distilbert-base-uncased", "The model to start from: a name or folder."
    )
    extractor: ModelName = setting(
        "nouns", "Where keyphrases come from: nouns, authors, or a keyphrases model."
    )
    phrases_per_document: int = setting(5, "Keyphrases taken from each document.", ge=1)
    min_documents: int = by_profile(
        2, 2, 20, "The fewest documents that must have a phrase as a keyphrase.", ge=1
    )


class Triplets(Mining, Sampling):
    queries: Annotated[list[Url], _FOR_WORKERS] = setting(
        [], "Search logs (query, paper_id, relevance), or BEIR folders with a train split."
    )
    per_source: int = setting(1_500_000, "The most triplets of a source.", ge=1)


class SampleConfig(Sampling):
    """Bring papers to one schema, and sample them."""

    out: Annotated[Url, SHARD_FILES] = setting(..., "The folder for the papers, as Parquet.")


class VocabConfig(Vocabulary):
    """Choose the phrases that become a model's concepts."""

    out: Annotated[Url, SHARD_FILES] = setting(..., "The folder for the phrases, as Parquet.")


class MineConfig(Triplets):
    """Mine triplets of a query, a relevant paper and an irrelevant one."""

    out: Annotated[Url, SHARD_FILES] = setting(..., "The folder for the triplets, as Parquet.")


class TrainConfig(CasperTraining, Pretraining, CasperShape, Triplets, Vocabulary):
    """Train a sparse encoder of words and concepts on papers, and register it."""

    eval: Annotated[Url | None, _FOR_WORKERS] = setting(
        None, "A BEIR folder. Its dev or train split tunes the mix, and its test split measures."
    )
    name: str = model_name("retrieval")
    size: int | None = by_profile(500, 20_000, None, "Sample this many papers.", ge=1)
    vocabulary: Annotated[Url | None, Reads()] = setting(
        None, "The --out of `vocab`, or a list of phrases, in place of choosing them."
    )
    triplets: Annotated[Url | None, _FOR_WORKERS] = setting(
        None, "The --out of `mine`, or rows of query, positive and negative."
    )
    beta: float = setting(0.25, "The weight of the concept score in a search.", ge=0)
    fusion: Literal["normalised", "sum"] = by_profile(
        "normalised", "normalised", "sum", "Add BM25's score after dividing both by their best, or as it is."
    )
    validation_share: float = setting(0.05, "The share of the positives held back from training.", gt=0, lt=1)


class IndexConfig(FlowConfig, OnDevice, ReadsCorpus):
    """Make or update an index."""

    corpus: Annotated[list[Url], MAIN] = Field(
        default=[], description="BEIR folders, or records with ids, titles and texts."
    )
    title_field: str | None = column("title")
    out: Annotated[Url, INDEX_FILES] = setting(
        ..., "The index's folder. Unchanged documents are not encoded again."
    )
    model: Annotated[str | None, Reads("model")] = setting(
        None, f"{_MODELS} The default is the index's own, else retrieval."
    )
    precision: Literal["int8", "float32"] | None = setting(
        None,
        "How documents are encoded on a CPU. The default is the index's own, else int8, which is faster.",
    )
    add: bool = setting(False, "Keep the index's other documents too.")
    remove: list[str] = setting([], "The ids of documents to take out.")
    prune: float | None = setting(
        None,
        "Keep a document's largest weights, up to this share of their total (the paper's alpha). "
        "The default is the index's own, else 1.",
        gt=0,
        le=1,
    )


class EvaluateConfig(FlowConfig, OnDevice):
    """Measure BM25, CASPER and CASPER++ on a benchmark."""

    benchmark: Annotated[Url, MAIN] = Field(description="A folder in BEIR's layout.")
    split: str = setting("test", "The file in its qrels folder to measure on.")
    model: ModelName = setting("retrieval", _MODELS)
    precision: Literal["int8", "float32"] = setting(
        "int8", "How documents are encoded on a CPU; int8 is faster."
    )
