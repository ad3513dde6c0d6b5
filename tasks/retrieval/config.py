"""The settings of the retrieval steps, and of the commands that run no flow."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal, get_args

from pydantic import Field

from silversmith.tasks.common.config import (
    FORMATS,
    NO_WORKBOOK,
    VALIDATION_STEPS,
    Decodes,
    KeepsColumns,
    ModelName,
    OnDevice,
    PretrainedName,
    Reads,
    ReadsLines,
    RowsFile,
    Seeded,
    Settings,
    Training,
    Url,
    Writes,
    WritesPage,
    by_profile,
    column,
    model_choice,
    setting,
)

TripletSource = Literal["title", "citation_context", "co_citation", "author_keyphrases", "user_query"]

# An index's card is checked when it is read, which `index` does before any work.
INDEX_FILES = Writes(r"data-[0-9a-f]{24}/.*")
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
DENSE_HEADS = ("blend", "table")
TABLE_WIDTH, TABLE_RATE, CROPS, DENSE_BETA, CONCEPT_GAIN = 256, 0.02, 1, 0.1, 0.25

_TABLE_BATCH, _TABLE_EPOCHS = 512, 30


@dataclass(frozen=True)
class _ByHead:
    """A default that follows the head."""

    dense: Any
    sparse: Any

    def __call__(self, earlier: dict[str, Any]) -> Any:
        return self.dense if earlier.get("head") in DENSE_HEADS else self.sparse

    def __str__(self) -> str:
        return f"{self.dense}, or {self.sparse} for a sparse head"


def by_head(dense: Any, sparse: tuple[Any, Any, Any], description: str, **limits: Any) -> Any:
    """The sparse heads' default follows the profile. A dense head's may too."""
    pairs = zip(dense if isinstance(dense, tuple) else [dense] * 3, sparse, strict=True)
    quick, standard, paper = (_ByHead(*pair) for pair in pairs)
    return by_profile(quick, standard, paper, description, **limits)


class PaperFilters(Seeded):
    min_year: int | None = setting(None, "Sample only papers of this year or later.", ge=1)
    max_year: int | None = setting(None, "Sample only papers of this year or earlier.", ge=1)
    fields: list[str] = setting([], "Sample only papers in these fields of study.")


class ConceptChoice(Settings):
    vocabulary_size: int = by_profile(500, 5000, 30_000, "How many phrases to choose (the paper's k).", ge=1)
    selection: Literal["coverage", "frequency"] = setting(
        "coverage", "Choose by greedy coverage, or the commonest."
    )


class Mining(Seeded):
    sources: list[TripletSource] = setting(
        list(get_args(TripletSource)), "The kinds of triplet to mine.", min_length=1
    )
    per_paper: int = setting(5, "The most triplets of a source from one paper or query.", ge=1)


class CasperShape(Settings):
    head: Literal["blend", "table", "matcher", "mlm"] = by_profile(
        "blend",
        "blend",
        "mlm",
        "A word table with the frozen --encoder, or alone. The sparse matcher and mlm train the --encoder.",
    )
    phrase_inputs: bool = by_profile(
        False, False, True, "Read a phrase as one token, in place of its word pieces."
    )
    phrase_pooling: Literal["sum", "max"] = setting(
        "sum", "How a concept's weights at each position are joined."
    )
    max_length: int = by_profile(128, 256, 256, "Word pieces read of a text.", ge=16, le=8192)


class Pretraining(Training):
    """Masked-language training has its own steps, batch and rate, and shares the other limits."""

    pretraining_steps: int = by_profile(0, 0, 70_000, "Steps of masked-language training.", ge=0)
    pretraining_batch_size: int = setting(64, "Documents in a batch of it.", ge=1)
    pretraining_learning_rate: float = setting(5e-5, "Its peak learning rate.", gt=0)

    def for_pretraining(self) -> Training:
        rate, size = self.pretraining_learning_rate, self.pretraining_batch_size
        limits = {"epochs": 1e6, "max_steps": self.pretraining_steps, "batch_size": size}
        return self.model_copy(update=limits | {"learning_rate": rate, "head_learning_rate": rate})


class CasperTraining(Training):
    token_weight: float = setting(1, "The weight of the token dimensions' ranking loss.", ge=0)
    phrase_weight: float = setting(2, "The weight of the concept dimensions' ranking loss.", ge=0)
    query_flops: float = setting(3e-4, "The weight of the FLOPS regulariser on queries.", ge=0)
    document_flops: float = setting(1e-4, "The weight of the FLOPS regulariser on documents.", ge=0)
    epochs: float = by_head(_TABLE_EPOCHS, (1, 1, 1000), "The most passes over the triplets.", gt=0)
    max_steps: int | None = by_head(
        (100, 600, 150_000), (None, None, 150_000), "The most optimiser steps.", ge=1
    )
    max_minutes: float | None = by_head(None, (0.3, 4, None), "The most minutes of each training.", gt=0)
    batch_size: int = by_head(_TABLE_BATCH, (8, 16, 16), "Triplets in a batch.", ge=1)
    learning_rate: float = setting(2e-5, "The encoder's peak learning rate, under a sparse head.", gt=0)
    head_learning_rate: float = by_profile(
        1e-4, 1e-4, 2e-5, "The peak learning rate of a sparse head's added layers.", gt=0
    )
    warmup: float = by_profile(
        0.06, 0.06, 0.04, "The share of the steps over which the learning rate rises.", ge=0, le=1
    )
    validation_steps: int | None = by_profile(None, None, 2000, VALIDATION_STEPS, ge=1)
    validation_triplets: int = by_head(
        (100, 500, 2000), (16, 64, 2000), "The most held-back triplets to validate on.", ge=1
    )


def adapting(is_blended: bool) -> Training:
    """How a table trains on an index's corpus. Beside a transformer's work, more steps cost little."""
    return Training(
        epochs=_TABLE_EPOCHS,
        max_steps=600 if is_blended else 300,
        max_minutes=None,
        batch_size=_TABLE_BATCH,
        learning_rate=TABLE_RATE,
        head_learning_rate=TABLE_RATE,
    )


class _OpensIndex(Decodes):
    folder: Annotated[Url, Reads("index")] = Field(description="An index's folder.")
    queries: Annotated[Url | None, Reads()] = setting(
        None, "A file of queries: TREC topics, records, or one on each line."
    )


class Searching(WritesPage, OnDevice, _OpensIndex):
    text: str | None = Field(None, description="What to search for.")
    like: str | None = setting(None, "Find the papers that are like the one with this id.")
    where: list[str] = setting([], 'Conditions on the fields, such as "year>=2020".')
    concept: list[str] = setting([], "Concepts that a hit must have.")
    operators: bool | None = setting(
        None, 'Require a "phrase" and exclude a -word. The default is to, except in --queries.'
    )
    out: RowsFile = setting(
        None, "The TREC run to write for --queries, or a .jsonl, .csv or .parquet of hits."
    )
    top_k: int | None = setting(None, "Hits for a query. The default is 10, and 1000 in a run.")
    method: Literal["bm25", "casper", "casper++"] | None = setting(
        None, "bm25, casper, or both: casper++, the default if there is a model."
    )
    beta: float | None = setting(None, "The weight of the concepts. The default is the model's.")
    mix: float | None = setting(None, "CASPER's share beside BM25. The default is the model's.")


class Exporting(_OpensIndex):
    out: Annotated[Url, Writes(), NO_WORKBOOK] = setting(..., "The file to write.")
    layout: Literal["jsonl", "anserini", "seismic"] = setting("jsonl", "Who is to read it.")
    embeddings: bool = setting(False, "Add a dense model's own vectors.")


class Phrasing(KeepsColumns, WritesPage, OnDevice, ReadsLines):
    documents: Annotated[list[Url], Reads()] = Field(
        min_length=1, description="Files, folders, globs or URLs of English documents."
    )
    model: ModelName = model_choice("retrieval")
    out: RowsFile = setting(None, f"The file for a row of keyphrases for each document: {FORMATS}.")
    top_k: int = setting(10, "The most present phrases, and the most absent ones.", ge=1)
    gamma: float = setting(0.75, "A phrase's weight is divided by its length to this power.", ge=0)
    evaluate: bool = setting(False, "Measure them against the documents' gold phrases.")
    title_field: str | None = column("title")
    keyphrases_field: str | None = column("gold phrases")
    judge: PretrainedName = setting(MINILM, "The sentence encoder that --evaluate compares phrases with.")
