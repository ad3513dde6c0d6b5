"""The settings of the factcheck steps, and of the commands that run no flow."""

from typing import Annotated, Literal, get_args

from pydantic import Field

from silversmith.tasks.common.settings import (
    MAIN,
    MayDistribute,
    ModelName,
    OnDevice,
    OutFile,
    Reads,
    ReadsRows,
    Seeded,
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
]

_ALL = list(get_args(Transformation))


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


class CheckerTraining(Training):
    pointer_weight: float = setting(0.1, "The weight of the span pointers' loss; 0 gives plain FactCC.", ge=0)
    match_features: bool = by_profile(
        True, True, False, "Tell the network which words recur on the other side."
    )
    label_smoothing: float = by_profile(
        0.1, 0.1, 0, "Soften the labels, some of which are wrong.", ge=0, lt=1
    )
    novelty_penalty: float = by_profile(
        6, 6, 0, "Log-odds lost for words and bigrams new to the source.", ge=0
    )
    epochs: float = by_profile(1, 1, 10, "The most passes over the claims.", gt=0)
    max_minutes: float | None = by_profile(1, 15, None, "The most minutes of training.", gt=0)
    batch_size: int = by_profile(8, 16, 12, "Claims in a batch.", ge=1)
    learning_rate: float = by_profile(5e-5, 3e-5, 2e-5, "The encoder's peak learning rate.", gt=0)
    head_learning_rate: float = by_profile(
        3e-3, 1e-3, 2e-5, "The peak learning rate of the added layers.", gt=0
    )
    validation_claims: int = by_profile(40, 400, 5000, "The most held-back claims to validate on.", ge=20)


class _UsesChecker(OnDevice, ReadsRows):
    model: ModelName = model_choice("factcheck")
    claim_field: str | None = column("claim")


class Checking(_UsesChecker):
    pairs: Annotated[list[Url], MAIN] = Field(
        default=[], description="Files, folders or URLs of rows with a text and a claim."
    )
    out: OutFile = setting(None, "The JSONL file for the verdicts, one for each row.")


class LocalCheck(MayDistribute, Checking):
    source: Annotated[Url | None, Reads()] = setting(None, "The file that holds one source.")
    claim: str | None = setting(None, "The claim or summary to check against it.")


class LabelledCheck(_UsesChecker):
    file: Annotated[Url, Reads()] = Field(
        description="Rows of text, claim and label, or of text, correct and incorrect."
    )
    label_field: str | None = column("label")
