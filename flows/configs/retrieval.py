"""The configs of the retrieval flows."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from silversmith.tasks.common.config import (
    MAIN,
    SHARD_FILES,
    Decodes,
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
from silversmith.tasks.retrieval.config import (
    CROPS,
    DENSE_BETA,
    DENSE_HEADS,
    INDEX_FILES,
    MINILM,
    TABLE_RATE,
    TABLE_WIDTH,
    CasperShape,
    CasperTraining,
    ConceptChoice,
    Mining,
    PaperFilters,
    Pretraining,
    by_head,
)

_FOR_WORKERS = Reads(on_workers=True)
_MODELS = "best or fast, which adapt to the corpus; bm25; or a trained model's name, URI or folder."
_ID_FIELD = "The column of the id. Without one, a paper is known by its DOI or its content."
_SPARSE_ONLY = frozenset(
    "phrase_inputs phrase_pooling pretraining_steps learning_rate head_learning_rate freeze_embeddings "
    "token_weight phrase_weight query_flops document_flops".split()
)


class Sampling(PaperFilters, FlowConfig, ReadsCorpus, Profiled):
    papers: Annotated[list[Url], MAIN] = Field(
        min_length=1,
        description="S2ORC or Semantic Scholar files, BEIR folders, or records with titles and abstracts.",
    )
    id_field: str | None = setting(None, _ID_FIELD)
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
    """Train an encoder of words and concepts on papers, and register it."""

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
    beta: float = by_head(DENSE_BETA, (0.25, 0.25, 0.25), "The weight of the concepts in a search.", ge=0)
    fusion: Literal["normalised", "sum"] = by_profile(
        "normalised", "normalised", "sum", "Add BM25's score after dividing both by their best, or as it is."
    )
    validation_share: float = setting(0.05, "The share of the positives held back from training.", gt=0, lt=1)
    crops: int = setting(CROPS, "Examples for a word table that are cropped from each paper.", ge=0)
    table_learning_rate: float = setting(TABLE_RATE, "A word table's peak learning rate.", gt=0)
    table_width: int = setting(TABLE_WIDTH, "The length of a word table's rows.", ge=1, le=4096)
    grow: Annotated[str | None, Reads("model")] = setting(
        None, "A model to add these papers' words and concepts to. Its own stay as they are."
    )

    @model_validator(mode="before")
    @classmethod
    def _head_that_suits(cls, given: Any) -> Any:
        """A setting that only the sparse heads have chooses one."""
        if not isinstance(given, dict) or given.get("profile") == "paper":
            return given
        is_sparse = any(given[name] != cls.model_fields[name].default for name in _SPARSE_ONLY & given.keys())
        return {"head": "matcher"} | given if is_sparse else given

    @model_validator(mode="after")
    def _check_head(self) -> Self:
        if self.head in DENSE_HEADS and (self.phrase_inputs or self.pretraining_steps):
            raise ValueError("--phrase-inputs and --pretraining-steps need --head matcher or --head mlm")
        if self.grow and self.head not in DENSE_HEADS:
            raise ValueError("--grow needs --head blend or --head table")
        return self


class Adapts(OnDevice):
    encoder: Annotated[str | None, Reads("model", on_workers=True)] = setting(
        None, f"The sentence encoder of --model best. The default is the index's own, else {MINILM}."
    )


class IndexConfig(FlowConfig, Adapts, ReadsCorpus):
    """Make or update an index."""

    corpus: Annotated[list[Url], MAIN] = Field(
        default=[], description="BEIR folders, or records with ids, titles and texts."
    )
    id_field: str | None = setting(None, _ID_FIELD)
    title_field: str | None = column("title")
    out: Annotated[Url, INDEX_FILES] = setting(
        ..., "The index's folder. Unchanged documents are not encoded again."
    )
    model: Annotated[str | None, Reads("model")] = setting(
        None, f"{_MODELS} The default is the index's own, else best."
    )
    adapt: bool = setting(False, "Adapt the index's best or fast model to the corpus again.")
    analyser: Literal["scientific", "basic"] | None = setting(
        None, "How text becomes stems. The default is the index's own, else scientific."
    )
    precision: Literal["int8", "float32"] | None = setting(
        None,
        "How documents are encoded. The default is the index's own, else int8: half precision on a GPU.",
    )
    add: bool = setting(False, "Keep the index's other documents too.")
    replace: bool = setting(
        False,
        "Drop the documents that the corpus lacks, however many. With --add, overwrite any with the same id.",
    )
    remove: list[str] = setting([], "The ids of documents to take out.")
    prune: float | None = setting(
        None,
        "Keep a document's largest weights, up to this share of their total (the paper's alpha). "
        "The default is the index's own, else 1.",
        gt=0,
        le=1,
    )


class EvaluateConfig(FlowConfig, Adapts, Decodes):
    """Measure BM25, CASPER and CASPER++ on a benchmark."""

    benchmark: Annotated[Url, MAIN] = Field(
        description="A folder in BEIR's layout, or any corpus with --queries and --qrels."
    )
    queries: Annotated[Url | None, Reads()] = setting(
        None, "TREC topics or other queries, in place of the folder's."
    )
    qrels: Annotated[Url | None, Reads()] = setting(None, "Relevance judgements, in place of the folder's.")
    split: str = setting("test", "The file in its qrels folder to measure on.")
    model: Annotated[str | None, Reads("model")] = setting(None, f"{_MODELS} The default is best.")
    precision: Literal["int8", "float32"] = setting(
        "int8", "How documents are encoded. int8 is faster, and means half precision on a GPU."
    )
