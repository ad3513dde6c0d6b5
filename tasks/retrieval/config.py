"""The settings of the retrieval steps, and of the commands that run no flow."""

from typing import Annotated, Literal, get_args

from pydantic import Field

from silversmith.tasks.common.config import (
    BFLOAT16,
    FORMATS,
    NO_WORKBOOK,
    VALIDATION_STEPS,
    Decodes,
    KeepsColumns,
    ModelName,
    OnDevice,
    PretrainedName,
    ReadsLines,
    RowsFile,
    Seeded,
    Training,
    Url,
    WritesPage,
    column,
    model_choice,
)
from silversmith.tasks.common.settings import Only, Reads, Settings, Writes, by_method, by_profile, setting

TripletSource = Literal["title", "citation_context", "co_citation", "author_keyphrases", "user_query"]

# Matches the data files of an existing index, which a run is allowed to overwrite. The file index.json is
# left out, because the `index` command checks that one itself before it starts any work.
INDEX_FILES = Writes(r"(?:data|citations)-[0-9a-f]{24}/.*")
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
GRANITE = "ibm-granite/granite-embedding-small-english-r2"

DENSE_HEADS = ("blend", "table")
# Markers for settings that only some runs use. For example, a setting that is marked `DENSE_ONLY` is refused
# unless --head chooses a dense model. `CHOOSING_ONLY` needs a run that chooses its own concept vocabulary.
DENSE_ONLY = Only("head", *DENSE_HEADS)
CHOOSING_ONLY = Only("vocabulary", None)
MINING_ONLY = Only("triplets", None)
_PRETRAINING_ONLY = Only("pretraining_steps", unless=0)
CASPER_ONLY = Only("head", "matcher", "mlm")
TRANSFORMER_ONLY = Only("head", "blend", "matcher", "mlm")

# Defaults for training a model. `retrieval train` shares them with `retrieval index`, which can train a model
# on the corpus that it is indexing.
STATIC_WIDTH, STATIC_RATE, CROPS, DENSE_BETA, CONCEPT_GAIN = 256, 0.02, 1, 0.02, 0.25
_STATIC_BATCH_SIZE, _STATIC_EPOCHS = 512, 30


class PaperFilters(Seeded):
    """The filters that a paper must pass to be sampled."""

    min_year: int | None = setting(None, "Sample only papers of this year or later.", ge=1)
    max_year: int | None = setting(None, "Sample only papers of this year or earlier.", ge=1)
    fields: list[str] = setting([], "Sample only papers in these fields of study.")


class ConceptChoice(Settings):
    """How many keyphrases to choose for a retrieval model's vocabulary, and by which rule."""

    vocabulary_size: Annotated[int, CHOOSING_ONLY] = by_profile(
        500, 5000, 30_000, "How many phrases to choose (the paper's k).", ge=1
    )
    selection: Annotated[Literal["coverage", "frequency"], CHOOSING_ONLY] = setting(
        "coverage", "Choose the phrases by greedy maximum coverage, or take the most frequent."
    )


class Mining(Seeded):
    """Which kinds of (query, positive, negative) training triplet to mine, and how many from each paper."""

    sources: Annotated[list[TripletSource], MINING_ONLY] = setting(
        list(get_args(TripletSource)), "The kinds of triplet to mine.", min_length=1
    )
    per_paper: Annotated[int, MINING_ONLY] = setting(
        5, "The most triplets that each source takes from one paper or query.", ge=1
    )


class EncoderShape(Settings):
    """Which kind of retrieval model to train, dense or sparse, and the architecture of its encoder."""

    head: Literal["blend", "table", "matcher", "mlm"] = by_profile(
        "blend",
        "blend",
        "mlm",
        "The method. blend and table are dense: static embeddings with the frozen --encoder, or alone. "
        "matcher and mlm are CASPER's sparse heads, which fine-tune the --encoder.",
    )
    phrase_inputs: Annotated[bool, CASPER_ONLY] = by_profile(
        False, False, True, "Read each concept's phrase as one input token."
    )
    phrase_pooling: Annotated[Literal["sum", "max"], CASPER_ONLY] = setting(
        "sum", "How a concept's weights are pooled over the positions of a text."
    )
    max_length: Annotated[int, TRANSFORMER_ONLY] = by_method(
        "head",
        {"blend table": (128, 512, 256), "matcher mlm": (128, 256, 256)},
        "The most tokens of a text that the --encoder reads.",
        ge=16,
        le=8192,
    )


class Pretraining(Training):
    """Settings for the masked-language pretraining of CASPER, the sparse retrieval model."""

    pretraining_steps: Annotated[int, CASPER_ONLY] = by_profile(
        0, 0, 70_000, "Steps of masked-language pretraining.", ge=0
    )
    pretraining_batch_size: Annotated[int, _PRETRAINING_ONLY, CASPER_ONLY] = setting(
        64, "Documents in a batch of pretraining.", ge=1
    )
    pretraining_learning_rate: Annotated[float, _PRETRAINING_ONLY, CASPER_ONLY] = setting(
        5e-5, "The peak learning rate of pretraining.", gt=0
    )

    def for_pretraining(self) -> Training:
        """Return a copy of these settings that uses the pretraining's steps, batch size and learning rate."""
        rate, size = self.pretraining_learning_rate, self.pretraining_batch_size
        limits = {"epochs": 1e6, "max_steps": self.pretraining_steps, "batch_size": size}
        return self.model_copy(update=limits | {"learning_rate": rate, "head_learning_rate": rate})


class TripletTraining(Training):
    """The schedule for training a dense or sparse model on (query, positive, negative) triplets."""

    epochs: float = by_method(
        "head",
        {"blend table": _STATIC_EPOCHS, "matcher mlm": (1, 2, 1000)},
        "The most passes over the triplets.",
        gt=0,
    )
    max_steps: int | None = by_method(
        "head",
        {"blend table": (100, 600, 150_000), "matcher mlm": (None, 1600, 150_000)},
        "The most optimiser steps.",
        ge=1,
    )
    max_minutes: float | None = by_method(
        "head",
        {"blend table": None, "matcher mlm": (0.3, 240, None)},
        "The most minutes of each training.",
        gt=0,
    )
    batch_size: int = by_method(
        "head", {"blend table": _STATIC_BATCH_SIZE, "matcher mlm": (8, 32, 16)}, "Triplets in a batch.", ge=1
    )
    warmup: float = by_profile(
        0.06, 0.06, 0.04, "The share of the steps over which the learning rate rises.", ge=0, le=1
    )
    validation_steps: int | None = by_profile(None, None, 2000, VALIDATION_STEPS, ge=1)
    validation_triplets: int = by_method(
        "head",
        {"blend table": (100, 500, 2000), "matcher mlm": (16, 300, 2000)},
        "The most held-out triplets to validate on.",
        ge=1,
    )


class CasperTraining(TripletTraining):
    """The loss weights and fine-tuning settings of CASPER, the sparse retrieval model."""

    token_weight: Annotated[float, CASPER_ONLY] = setting(
        1, "The weight of the token dimensions' ranking loss.", ge=0
    )
    phrase_weight: Annotated[float, CASPER_ONLY] = setting(
        2, "The weight of the concept dimensions' ranking loss.", ge=0
    )
    query_flops: Annotated[float, CASPER_ONLY] = setting(
        3e-4, "The weight of the FLOPS regulariser on queries.", ge=0
    )
    document_flops: Annotated[float, CASPER_ONLY] = setting(
        1e-4, "The weight of the FLOPS regulariser on documents.", ge=0
    )
    training_length: Annotated[int | None, CASPER_ONLY] = by_profile(
        64, 64, None, "The most tokens of a text in training, if that is to be fewer than --max-length.", ge=8
    )
    dropout: Annotated[bool, CASPER_ONLY] = by_profile(
        False, False, True, "Train with the --encoder's dropout, which slows a CPU down."
    )
    bfloat16: bool = by_method("head", {"blend table": False, "matcher mlm": (False, True, False)}, BFLOAT16)
    learning_rate: Annotated[float, CASPER_ONLY] = by_profile(
        1e-4, 1e-4, 2e-5, "The peak learning rate of the --encoder.", gt=0
    )
    head_learning_rate: Annotated[float, CASPER_ONLY] = by_profile(
        1e-3, 1e-3, 2e-5, "The peak learning rate of the layers that the head adds.", gt=0
    )
    # These three inherited settings are declared again to mark them as applying only to CASPER, the sparse
    # model. The training of static embeddings does not use them.
    freeze_embeddings: Annotated[bool, CASPER_ONLY] = Training.model_fields["freeze_embeddings"]  # type: ignore[assignment]
    processes: Annotated[int | None, CASPER_ONLY] = Training.model_fields["processes"]  # type: ignore[assignment]
    splits: Annotated[int, CASPER_ONLY] = Training.model_fields["splits"]  # type: ignore[assignment]


def adaptation_schedule(is_blended: bool) -> Training:
    """Return the settings with which `retrieval index` trains static embeddings on the corpus to index.

    `is_blended` means that the embeddings will be combined with a transformer. Encoding the corpus then costs
    much more than training does, so training gets twice the steps.
    """
    return Training(
        epochs=_STATIC_EPOCHS,
        max_steps=600 if is_blended else 300,
        max_minutes=None,
        batch_size=_STATIC_BATCH_SIZE,
        learning_rate=STATIC_RATE,
        head_learning_rate=STATIC_RATE,
    )


class _OpensIndex(Decodes):
    """The inputs of a command that opens an index."""

    folder: Annotated[Url, Reads("index")] = Field(description="An index's folder.")
    queries: Annotated[Url | None, Reads()] = setting(
        None, "A file of queries: TREC topics, records, or one on each line."
    )


class Searching(WritesPage, OnDevice, _OpensIndex):
    """The settings of `retrieval search`."""

    text: str | None = Field(None, description="What to search for.")
    like: list[str] = setting(
        [], "Find the papers that are like those with these ids, or are cited with them."
    )
    where: list[str] = setting([], 'Conditions on the fields, such as "year>=2020".')
    concept: list[str] = setting([], "Concepts that a hit must have.")
    operators: bool | None = setting(
        None,
        'Require each "quoted phrase" and exclude each -word. This is on by default, except with --queries.',
    )
    out: RowsFile = setting(
        None, "The file for the hits: a .jsonl, .csv or .parquet table, or else a TREC run."
    )
    top_k: int | None = setting(None, "The most hits for a query. The default is 10, or 1000 in a TREC run.")
    method: Literal["bm25", "dense", "hybrid", "casper", "casper++"] | None = setting(
        None,
        "bm25; dense or casper for the model alone; hybrid or casper++, the default, for both and the "
        "citations.",
    )
    beta: float | None = setting(None, "The weight of the concepts. The default is the model's.")
    mix: float | None = setting(None, "The model's share of a hybrid score. The default is the index's.")


class Citing(WritesPage, OnDevice, Decodes):
    """The settings of `retrieval cite`."""

    draft: Annotated[Url, Reads()] = Field(description="A text, Markdown or LaTeX file.")
    index: Annotated[Url, Reads("index")] = setting(..., "The folder of the index to suggest papers from.")
    top_k: int = setting(3, "The most papers for a sentence.", ge=1, le=100)
    where: list[str] = setting([], 'Conditions on the fields, such as "year>=2020".')
    bibtex: Annotated[Url | None, Writes()] = setting(None, "The .bib file to add the suggested papers to.")
    out: RowsFile = setting(None, f"The file for a row for each suggestion: {FORMATS}.")


class Exporting(_OpensIndex):
    """The settings of `retrieval export`."""

    out: Annotated[Url, Writes(), NO_WORKBOOK] = setting(..., "The file to write.")
    layout: Literal["jsonl", "anserini", "seismic"] = setting(
        "jsonl", "The file's layout: plain JSONL, or the input of Anserini or of Seismic."
    )
    embeddings: bool = setting(False, "Also write a dense model's embeddings.")


class KeyphraseExtraction(KeepsColumns, WritesPage, OnDevice, ReadsLines):
    """The settings of `retrieval keyphrases`."""

    documents: Annotated[list[Url], Reads()] = Field(
        min_length=1, description="Files, folders, globs or URLs of English documents."
    )
    model: ModelName = model_choice("retrieval")
    out: RowsFile = setting(None, f"The file for a row of keyphrases for each document: {FORMATS}.")
    top_k: int = setting(10, "The most present phrases, and the most absent ones.", ge=1)
    gamma: float = setting(0.75, "A phrase's weight is divided by its length to this power.", ge=0)
    evaluate: bool = setting(False, "Measure the keyphrases against the documents' gold phrases.")
    title_field: str | None = column("title")
    keyphrases_field: str | None = column("gold phrases")
    judge: PretrainedName = setting(MINILM, "The sentence encoder that --evaluate compares phrases with.")
