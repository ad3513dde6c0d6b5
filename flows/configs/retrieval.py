"""The settings of the retrieval commands."""

from typing import Literal, get_args

from pydantic import Field

from silversmith.flows.configs.base import (
    DEVICE,
    ENCODER,
    Config,
    Device,
    Distributed,
    Profiled,
    ReadsCorpus,
    ReadsLines,
    Trains,
    Url,
    by_profile,
    model_choice,
    model_name,
    setting,
)

Source = Literal["title", "citation_context", "co_citation", "author_keyphrases", "user_query"]

_MINILM = "sentence-transformers/all-MiniLM-L6-v2"
_SIZE = "Sample this many papers."
_PRUNE = "Keep a document's largest weights, up to this share of their total (the paper's alpha)."


class _Papers(Config):
    papers: list[Url] = Field(
        min_length=1,
        description="S2ORC or Semantic Scholar files, BEIR folders, or records with titles and abstracts.",
    )


class _Titled(Config):
    title_field: str | None = setting(None, "The column of the title, if it has none of the usual names.")


class Sampling(Distributed, _Titled, ReadsCorpus, Profiled, _Papers):
    size: int | None = setting(None, _SIZE, ge=1)
    fraction: float = setting(1, "Sample this share of the papers.", gt=0, le=1)
    min_year: int | None = setting(None, "Sample only papers of this year or later.", ge=1)
    max_year: int | None = setting(None, "Sample only papers of this year or earlier.", ge=1)
    fields: list[str] = setting([], "Sample only papers in these fields of study.")
    exclude: list[Url] = setting([], "Benchmarks whose documents are left out, by id, title or abstract.")


class Vocabulary(Sampling):
    device: Device = setting("auto", DEVICE)
    encoder: str = by_profile(_MINILM, _MINILM, "distilbert/distilbert-base-uncased", ENCODER)
    extractor: str = setting("nouns", "Where keyphrases come from: nouns, authors, or a keyphrases model.")
    phrases_per_document: int = setting(5, "Keyphrases taken from each document.", ge=1)
    min_documents: int = by_profile(
        2, 2, 20, "The fewest documents that must have a phrase as a keyphrase.", ge=1
    )
    vocabulary_size: int = by_profile(500, 5000, 30_000, "How many phrases to choose (the paper's k).", ge=1)
    selection: Literal["coverage", "frequency"] = setting(
        "coverage", "Choose by greedy coverage, or the commonest."
    )


class Triplets(Sampling):
    sources: list[Source] = setting(list(get_args(Source)), "The kinds of triplet to mine.", min_length=1)
    queries: list[Url] = setting(
        [], "Search logs (query, paper_id, relevance), or BEIR folders with a train split."
    )
    per_paper: int = setting(5, "The most triplets of a source from one paper or query.", ge=1)
    per_source: int = setting(1_500_000, "The most triplets of a source.", ge=1)


class SampleConfig(Sampling):
    """Bring papers to one schema, and sample them."""

    out: Url = setting(..., "The folder for the papers, as Parquet.")


class VocabConfig(Vocabulary):
    """Choose the phrases that become a model's concepts."""

    out: Url = setting(..., "The folder for the phrases, as Parquet.")


class MineConfig(Triplets):
    """Mine triplets of a query, a relevant paper and an irrelevant one."""

    out: Url = setting(..., "The folder for the triplets, as Parquet.")


class TrainConfig(Trains, Triplets, Vocabulary):
    """Train a sparse encoder of words and concepts on papers, and register it."""

    eval: Url | None = setting(
        None, "A BEIR folder. Its dev or train split tunes the mix, and its test split measures."
    )
    name: str = model_name("retrieval")
    size: int | None = by_profile(500, 20_000, None, _SIZE, ge=1)
    vocabulary: Url | None = setting(
        None, "The --out of `vocab`, or a list of phrases, in place of choosing them."
    )
    triplets: Url | None = setting(None, "The --out of `mine`, or rows of query, positive and negative.")
    head: Literal["matcher", "mlm"] = by_profile(
        "matcher",
        "matcher",
        "mlm",
        "Start as a matcher of words and meanings, or from the masked-language head.",
    )
    phrase_inputs: bool = by_profile(
        False, False, True, "Read a phrase as one token, in place of its word pieces."
    )
    phrase_pooling: Literal["sum", "max"] = setting(
        "sum", "How a concept's weights at each position are joined."
    )
    max_length: int = by_profile(128, 256, 256, "Word pieces read of a text.", ge=16, le=8192)
    pretraining_steps: int = by_profile(0, 0, 70_000, "Steps of masked-language training.", ge=0)
    pretraining_batch_size: int = setting(64, "Documents in a batch of it.", ge=1)
    pretraining_learning_rate: float = setting(5e-5, "Its peak learning rate.", gt=0)
    token_weight: float = setting(1, "The weight of the token dimensions' ranking loss.", ge=0)
    phrase_weight: float = setting(2, "The weight of the concept dimensions' ranking loss.", ge=0)
    query_flops: float = setting(3e-4, "The weight of the FLOPS regulariser on queries.", ge=0)
    document_flops: float = setting(1e-4, "The weight of the FLOPS regulariser on documents.", ge=0)
    beta: float = setting(0.25, "The weight of the concept score in a search.", ge=0)
    fusion: Literal["normalised", "sum"] = by_profile(
        "normalised", "normalised", "sum", "Add BM25's score after dividing both by their best, or as it is."
    )
    freeze_embeddings: bool = by_profile(True, True, False, "Leave the word embeddings as they are.")
    epochs: float = by_profile(1, 1, 1000, "The most passes over the triplets.", gt=0)
    max_steps: int | None = by_profile(None, None, 150_000, "The most optimiser steps.", ge=1)
    max_minutes: float | None = by_profile(0.3, 4, None, "The most minutes of each training.", gt=0)
    batch_size: int = by_profile(8, 16, 16, "Triplets in a batch.", ge=1)
    learning_rate: float = setting(2e-5, "The encoder's peak learning rate.", gt=0)
    head_learning_rate: float = by_profile(
        1e-4, 1e-4, 2e-5, "The peak learning rate of the added layers.", gt=0
    )
    warmup: float = by_profile(
        0.06, 0.06, 0.04, "The share of the steps over which the learning rate rises.", ge=0, le=1
    )
    validation_share: float = setting(0.05, "The share of the positives held back from training.", gt=0, lt=1)
    validation_triplets: int = by_profile(16, 64, 2000, "The most held-back triplets to validate on.", ge=1)


class _Encodes(Config):
    model: str = setting(
        "retrieval", "A registered name, a models:/ URI, an exported folder, or bm25 for no model."
    )
    device: Device = setting("auto", DEVICE)
    precision: Literal["int8", "float32"] = setting(
        "int8", "How documents are encoded on a CPU; int8 is faster."
    )


class _Corpus(Config):
    corpus: list[Url] = Field(default=[], description="BEIR folders, or records with ids, titles and texts.")


class IndexConfig(Distributed, _Titled, ReadsCorpus, _Encodes, _Corpus):
    """Make or update an index."""

    out: Url = setting(..., "The index's folder. The documents that it has already are not encoded again.")
    model: str | None = setting(  # type: ignore[assignment]
        None,
        "A registered name, a models:/ URI, an exported folder, or bm25. The default is the index's own, "
        "else retrieval.",
    )
    precision: Literal["int8", "float32"] | None = setting(  # type: ignore[assignment]
        None,
        "How documents are encoded on a CPU. The default is the index's own, else int8, which is faster.",
    )
    add: bool = setting(False, "Keep the index's other documents too.")
    remove: list[str] = setting([], "The ids of documents to take out.")
    prune: float | None = setting(None, f"{_PRUNE} The default is the index's own, else 1.", gt=0, le=1)


class _Benchmark(Config):
    benchmark: Url = Field(description="A folder in BEIR's layout.")


class EvaluateConfig(Distributed, _Encodes, _Benchmark):
    """Measure BM25, CASPER and CASPER++ on a benchmark."""

    split: str = setting("test", "The file in its qrels folder to measure on.")


class _Documents(Config):
    documents: list[Url] = Field(
        min_length=1, description="Files, folders, globs or URLs of English documents."
    )


class KeyphrasesConfig(ReadsLines, _Documents):
    """Find the phrases that a document has, and the concepts that it implies."""

    model: str = model_choice("retrieval")
    device: Device = setting("auto", DEVICE)
    out: Url | None = setting(None, "The JSONL file for the keyphrases, a row for each document.")
    top_k: int = setting(10, "The most present phrases, and the most absent ones.", ge=1)
    gamma: float = setting(0.75, "A phrase's weight is divided by its length to this power.", ge=0)
    keyphrases_field: str | None = setting(
        None, "The column of the gold phrases, if it has none of the usual names."
    )
    judge: str = setting(_MINILM, "The sentence encoder that --evaluate compares phrases with.")
