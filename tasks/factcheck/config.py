"""The settings of the factcheck steps, and of the commands that run no flow."""

from typing import Annotated, Literal, get_args

from pydantic import Field

from silversmith.tasks.common.config import (
    BFLOAT16,
    FORMATS,
    MAIN,
    KeepsColumns,
    MayDistribute,
    ModelName,
    OnDevice,
    PretrainedName,
    Reads,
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

Transformation = Literal[
    "entity_swap",
    "number_swap",
    "date_swap",
    "pronoun_swap",
    "negation",
    "clause_deletion",
    "attribution_move",
    "subject_naming",
    "fusion",
    "splice",
    "quantity_error",
]
Corruption = Literal[
    "evidence_removal",
    "field_removal",
    "field_flip",
    "added_detail",
    "word_swap",
    "quantity_error",
    "entity_swap",
    "number_swap",
    "date_swap",
    "pronoun_swap",
    "negation",
]

_ALL = list(get_args(Transformation))
_NLI = "MoritzLaurer/deberta-v3-xsmall-zeroshot-v1.1-all-33"


class Recipe(Seeded):
    """How a sentence becomes claims."""

    transformations: list[Transformation] = by_profile(
        _ALL, _ALL, _ALL[:5], "The edits that make claims.", min_length=1
    )
    same_type_swaps: bool = by_profile(True, True, False, "Swap a person only for a person, and so on.")
    whole_article: bool = by_profile(
        False,
        False,
        True,
        "Draw replacements from every sentence, not just those near the sampled ones. Slower.",
    )
    noise: float = setting(0.05, "Each word's chance of being dropped or doubled.", ge=0, le=0.5)


class Corruptions(Seeded):
    corruptions: list[Corruption] = setting(
        list(get_args(Corruption)), "The edits that make a freely worded sentence false.", min_length=1
    )


class Reading(Settings):
    encoder: PretrainedName = by_profile(
        _NLI, _NLI, "google-bert/bert-base-uncased", "The model to start from: a name or folder."
    )
    reader: Literal["responses", "factcc"] = by_profile(
        "responses",
        "responses",
        "factcc",
        "Read markup, questions, numbers and JSON, or plain prose as FactCC does.",
    )
    evidence_sentences: int = by_profile(
        4, 4, 0, "The most source sentences picked for a claim; 0 reads all that fits.", ge=0
    )
    max_length: int = by_profile(256, 256, 512, "Word pieces in one input.", ge=32, le=8192)


class CheckerTraining(Training):
    pointer_weight: float = setting(0.1, "The weight of the span pointers' loss; 0 gives plain FactCC.", ge=0)
    match_features: bool = by_profile(
        True, True, False, "Tell the network which words recur on the other side."
    )
    label_smoothing: float = by_profile(
        0.1, 0.1, 0, "Soften the labels, some of which are wrong.", ge=0, lt=1
    )
    novelty_penalty: float = setting(
        0, "Log-odds lost for words and bigrams new to the source, besides what is learned.", ge=0
    )
    frozen_share: float = by_profile(
        0.5, 0.5, 0, "The share of the layers, from below, left untrained.", ge=0, lt=1
    )
    dropout: bool = by_profile(
        False, False, True, "Use the encoder's dropout, which one epoch does not need."
    )
    bfloat16: bool = by_profile(False, True, False, BFLOAT16)
    epochs: float = by_profile(1, 1, 10, "The most passes over the claims.", gt=0)
    max_examples: int | None = by_profile(None, 14_000, None, "The most claims to train on.", ge=1)
    max_minutes: float | None = by_profile(1, 30, None, "The most minutes of training.", gt=0)
    batch_size: int = by_profile(8, 16, 12, "Claims in a batch.", ge=1)
    learning_rate: float = by_profile(5e-5, 6e-5, 2e-5, "The encoder's peak learning rate.", gt=0)
    head_learning_rate: float = by_profile(
        3e-3, 3e-3, 2e-5, "The peak learning rate of the added layers.", gt=0
    )
    validation_claims: int = by_profile(40, 400, 5000, "The most held-back claims to validate on.", ge=20)


class FineTuning(CheckerTraining):
    labelled_epochs: float = setting(1, "Passes over the claims of --labelled.", gt=0)


class ReadsResponses(ReadsRows):
    claim_field: str | None = column("claim or response")
    question_field: str | None = column("question")


class ReadsPairs(OnDevice, ReadsResponses):
    model: ModelName = model_choice("factcheck")


class _Judges(ReadsPairs):
    threshold: float | None = setting(
        None, "The least score that passes, in place of the model's.", ge=0, le=1
    )


class Checking(KeepsColumns, _Judges):
    pairs: Annotated[list[Url], MAIN] = Field(
        default=[], description="Files, folders or URLs of rows with a source and a claim."
    )
    out: RowsFile = setting(None, f"The file for the verdicts, one for each row: {FORMATS}.")


class LocalCheck(MayDistribute, Checking):
    source: Annotated[Url | None, Reads()] = setting(None, "The file that holds one source.")
    claim: str | None = setting(None, "The claim or summary to check against it.")
    question: str | None = setting(None, "The question that the claim answers.")
    fail_under: float | None = setting(None, "Exit with status 1 if a smaller share is CORRECT.", ge=0, le=1)


class LabelledFile(ReadsPairs):
    file: Annotated[Url, Reads(main=True)] = Field(
        description="Rows of text, claim and label, or of text, correct and incorrect."
    )
    label_field: str | None = column("label")


class LabelledCheck(_Judges, LabelledFile):
    by: str | None = setting(None, "Also measure each value of this column apart.")
