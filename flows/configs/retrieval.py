"""The configs of the retrieval flows."""

from typing import Annotated, Literal

from pydantic import Field

from silversmith.tasks.common.config import (
    MAIN,
    SHARD_FILES,
    Decodes,
    FlowConfig,
    ModelName,
    OnDevice,
    PretrainedName,
    Profiled,
    ReadsCorpus,
    Url,
    column,
    model_name,
)
from silversmith.tasks.common.settings import Only, Reads, by_method, by_profile, setting
from silversmith.tasks.retrieval.config import (
    CHOOSING_ONLY,
    CROPS,
    DENSE_BETA,
    DENSE_HEADS,
    DENSE_ONLY,
    GRANITE,
    INDEX_FILES,
    MINILM,
    MINING_ONLY,
    STATIC_RATE,
    STATIC_WIDTH,
    TRANSFORMER_ONLY,
    CasperTraining,
    ConceptChoice,
    EncoderShape,
    Mining,
    PaperFilters,
    Pretraining,
)

_FOR_WORKERS = Reads(on_workers=True)
_DISTILBERT = "distilbert/distilbert-base-uncased"
_MODELS = "best or fast, which adapt to the corpus; bm25; or a trained model's name, URI or folder."
_PER_SOURCE, _MOST_TRIPLETS = 1_500_000, "The most triplets from each source."
_ID_FIELD = "The column of the id. Without one, a paper is known by its DOI or its content."


class Sampling(PaperFilters, FlowConfig, ReadsCorpus, Profiled):
    """The settings that say which papers to read, and how to filter and sample them."""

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
    """The settings for choosing the keyphrases that a retrieval model has in its vocabulary."""

    extractor: Annotated[ModelName, CHOOSING_ONLY] = setting(
        "nouns", "Where keyphrases come from: nouns, authors, or a keyphrases model."
    )
    phrases_per_document: Annotated[int, CHOOSING_ONLY] = setting(
        5, "Keyphrases taken from each document.", ge=1
    )
    min_documents: Annotated[int, CHOOSING_ONLY] = by_profile(
        2, 2, 20, "The fewest documents that must have a phrase as a keyphrase.", ge=1
    )


class Triplets(Mining, Sampling):
    """The settings for mining training triplets of (query, relevant paper, irrelevant paper) from papers."""

    queries: Annotated[list[Url], _FOR_WORKERS] = setting(
        [], "Search logs (query, paper_id, relevance), or BEIR folders with a train split."
    )
    per_source: Annotated[int, MINING_ONLY] = setting(_PER_SOURCE, _MOST_TRIPLETS, ge=1)


class SampleConfig(Sampling):
    """The settings of `sample`, which converts papers from several formats to one schema, and samples them.

    Example:
        >>> from silversmith.flows.retrieval import SampleConfig
        >>> config = SampleConfig(papers=["s2orc"], size=1000, min_year=2015, out="sample")
        >>> config.size, config.fraction
        (1000, 1.0)
    """

    out: Annotated[Url, SHARD_FILES] = setting(..., "The folder for the papers, as Parquet.")


class VocabConfig(Vocabulary):
    """The settings of `vocab`, which chooses the keyphrases ("concepts") of a retrieval model's vocabulary.

    Example:
        >>> from silversmith.flows.retrieval import VocabConfig
        >>> config = VocabConfig(papers=["papers"], profile="paper", out="concepts")
        >>> config.vocabulary_size
        30000
    """

    out: Annotated[Url, SHARD_FILES] = setting(..., "The folder for the phrases, as Parquet.")
    encoder: PretrainedName = by_profile(
        MINILM, MINILM, _DISTILBERT, "A pretrained model, by name or folder. Its tokens cannot be concepts."
    )


class MineConfig(Triplets):
    """The settings of `mine`, which makes (query, relevant paper, irrelevant paper) triplets for training.

    Example:
        >>> from silversmith.flows.retrieval import MineConfig
        >>> config = MineConfig(papers=["papers"], sources=["title", "co_citation"], out="triplets")
        >>> config.per_paper
        5
    """

    out: Annotated[Url, SHARD_FILES] = setting(..., "The folder for the triplets, as Parquet.")


class TrainConfig(CasperTraining, Pretraining, Triplets, EncoderShape, Vocabulary):
    """The settings of `train`, which trains a retrieval model on papers, and registers it.

    The setting `head` chooses the kind of model. The values "table" and "blend" give dense encoders, while
    "mlm" and "matcher" give variants of the sparse retriever CASPER. It is an error to give a setting that
    the chosen kind does not use.

    Example:
        >>> from silversmith.flows.retrieval import TrainConfig
        >>> config = TrainConfig(papers=["papers"], head="matcher", learning_rate=3e-5)
        >>> config.batch_size
        32
    """

    eval: Annotated[Url | None, _FOR_WORKERS] = setting(
        None, "A BEIR folder. Its dev or train split tunes the mix, and its test split measures."
    )
    name: str = model_name("retrieval")
    size: int | None = by_profile(500, 20_000, None, "Sample this many papers.", ge=1)
    vocabulary: Annotated[Url | None, Reads()] = setting(
        None, "The output of `vocab`, or a list of phrases, in place of choosing them."
    )
    triplets: Annotated[Url | None, _FOR_WORKERS] = setting(
        None, "The output of `mine`, or rows of query, positive and negative."
    )
    per_source: Annotated[int, MINING_ONLY] = by_method(
        "head", {"blend table": _PER_SOURCE, "matcher mlm": (8000, 8000, _PER_SOURCE)}, _MOST_TRIPLETS, ge=1
    )
    beta: float = by_method(
        "head",
        {"blend table": DENSE_BETA, "matcher": 1, "mlm": 0.25},
        "The weight of the concepts in a search.",
        ge=0,
    )
    fusion: Literal["normalised", "sum"] = by_profile(
        "normalised",
        "normalised",
        "sum",
        "How BM25's score is added to the model's: after dividing each by its best, or as a plain sum.",
    )
    validation_share: float = setting(0.05, "The share of the positives held out for validation.", gt=0, lt=1)
    encoder: Annotated[PretrainedName, TRANSFORMER_ONLY] = by_method(
        "head",
        {"blend table": (MINILM, GRANITE, _DISTILBERT), "matcher mlm": (MINILM, MINILM, _DISTILBERT)},
        "The pretrained transformer: a name or a folder.",
    )
    crops: Annotated[int, DENSE_ONLY] = setting(
        CROPS, "Training examples from each paper whose query is a random span of that paper.", ge=0
    )
    table_learning_rate: Annotated[float, DENSE_ONLY] = setting(
        STATIC_RATE, "The peak learning rate of the static embeddings.", gt=0
    )
    table_width: Annotated[int, DENSE_ONLY, Only("grow", None)] = setting(
        STATIC_WIDTH, "The number of dimensions of the static embeddings.", ge=1, le=4096
    )
    grow: Annotated[str | None, Reads("model"), DENSE_ONLY] = setting(
        None, "A dense model to extend with these papers' words and concepts. Its embeddings stay frozen."
    )

    @property
    def is_dense(self) -> bool:
        """Whether the model to train is a dense encoder. Otherwise it is the sparse retriever CASPER."""
        return self.head in DENSE_HEADS

    @property
    def pretrains(self) -> bool:
        """Whether training starts with masked-language pretraining, which only the sparse model can have."""
        return not self.is_dense and self.pretraining_steps > 0


class Adapts(OnDevice):
    """The settings that `index` and `evaluate` share for training an encoder on the corpus to be indexed."""

    encoder: Annotated[str | None, Reads("model", on_workers=True), Only("model", None, "best")] = setting(
        None, f"The sentence encoder of --model best. The default is the index's own, else {GRANITE}."
    )


class IndexConfig(FlowConfig, Adapts, ReadsCorpus):
    """The settings of `index`, which builds a search index of a corpus, or updates an existing index.

    Example:
        >>> from silversmith.flows.retrieval import IndexConfig
        >>> config = IndexConfig(corpus=["papers.jsonl"], model="fast", out="my-index")
        >>> config.add
        False
    """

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
    analyser: Literal["scientific"] | None = setting(
        None, "How text is split into stems for BM25. There is only this analyser."
    )
    precision: Literal["int8", "float32"] | None = setting(
        None,
        "How documents are encoded. The default is the index's own, else int8: half precision on a GPU.",
    )
    citations: bool | None = setting(
        None, "Search by the sentences that cite a paper too. The default is the index's own, else on."
    )
    add: bool = setting(False, "Keep the index's other documents too.")
    replace: bool = setting(
        False,
        "Drop the documents that the corpus lacks, however many. With --add, overwrite any with the same id.",
    )
    remove: list[str] = setting([], "The ids of documents to take out.")
    prune: Annotated[float | None, Only("model", unless="bm25")] = setting(
        None,
        "Keep a document's largest weights, up to this share of their total (the paper's alpha). "
        "The default is the index's own, else 1.",
        gt=0,
        le=1,
    )


class EvaluateConfig(FlowConfig, Adapts, Decodes):
    """The settings of `evaluate`, which measures BM25, a retrieval model and their hybrid on a benchmark.

    Example:
        >>> from silversmith.flows.retrieval import EvaluateConfig
        >>> config = EvaluateConfig(benchmark="scifact", model="fast")
        >>> config.split
        'test'
    """

    benchmark: Annotated[Url, MAIN] = Field(
        description="A folder in BEIR's layout, or any corpus with --queries and --qrels."
    )
    queries: Annotated[Url | None, Reads()] = setting(
        None, "TREC topics or other queries, in place of the folder's."
    )
    qrels: Annotated[Url | None, Reads()] = setting(None, "Relevance judgements, in place of the folder's.")
    citations: bool = setting(True, "Search by the sentences that cite a paper too, if the corpus has any.")
    split: str = setting("test", "The file in its qrels folder to measure on.")
    model: Annotated[str | None, Reads("model")] = setting(None, f"{_MODELS} The default is best.")
    precision: Literal["int8", "float32"] = setting(
        "int8", "How documents are encoded. int8 is faster, and means half precision on a GPU."
    )
