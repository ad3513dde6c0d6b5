"""The settings of the fact checker's training steps, and of its `check` and `evaluate` commands."""

from typing import Annotated, Literal

from pydantic import Field

from silversmith.tasks.common.config import (
    BFLOAT16,
    FORMATS,
    MAIN,
    KeepsColumns,
    MayDistribute,
    ModelName,
    OnDevice,
    OutFile,
    PretrainedName,
    ReadsRows,
    RowsFile,
    Seeded,
    Training,
    Url,
    column,
    model_choice,
)
from silversmith.tasks.common.settings import Only, Reads, Settings, by_profile, setting
from silversmith.tasks.factcheck.transforms.registry import TRANSFORMATIONS

_PAPER = [name for name, edit in TRANSFORMATIONS.items() if edit.in_paper]
_FOR_ARTICLES = _PAPER + [
    name for name, edit in TRANSFORMATIONS.items() if edit.on_articles and not edit.in_paper
]
FREE_WORDING_ONLY = Only("free_wording", True)
_FOR_RESPONSES = [name for name, edit in TRANSFORMATIONS.items() if edit.response_weight]
NLI_MODEL = "MoritzLaurer/deberta-v3-base-zeroshot-v2.0"
_SMALL_NLI_MODEL = "MoritzLaurer/deberta-v3-xsmall-zeroshot-v1.1-all-33"


class ArticleRecipe(Seeded):
    """The settings for turning sentences sampled from articles into true and false training claims."""

    transformations: list[Literal[*_FOR_ARTICLES]] = by_profile(  # type: ignore[valid-type]
        _FOR_ARTICLES, _FOR_ARTICLES, _PAPER, "The edits that make claims from articles.", min_length=1
    )
    same_type_swaps: bool = by_profile(True, True, False, "Swap a person only for a person, and so on.")
    whole_article: bool = by_profile(
        False,
        False,
        True,
        "Draw replacements from every sentence, not just those near the sampled ones. Slower.",
    )
    noise: float = setting(0.05, "Each word's chance of being dropped or duplicated.", ge=0, le=0.5)


class ResponseRecipe(Seeded):
    """The settings that choose which edits turn a true sentence into a false training claim.

    The edits are applied to sentences that paraphrase their source, such as sentences from LLM responses.
    """

    corruptions: Annotated[list[Literal[*_FOR_RESPONSES]], FREE_WORDING_ONLY] = setting(  # type: ignore[valid-type]
        _FOR_RESPONSES, "The edits that make a freely worded sentence false.", min_length=1
    )


class BackboneSettings(Settings):
    """The pretrained model that training starts from, and how its input is prepared."""

    encoder: PretrainedName = by_profile(
        _SMALL_NLI_MODEL,
        NLI_MODEL,
        "google-bert/bert-base-uncased",
        "The pretrained model: a name or a folder.",
    )
    reader: Literal["responses", "factcc"] = by_profile(
        "responses",
        "responses",
        "factcc",
        "The preprocessing: responses handles markup, questions, numbers and JSON, and factcc plain prose.",
    )
    evidence_sentences: int = by_profile(
        4, 4, 0, "The most source sentences retrieved for a claim; 0 takes as many as fit.", ge=0
    )
    max_length: int = by_profile(256, 256, 512, "The most tokens in one input.", ge=32, le=8192)
    frozen_share: float | None = by_profile(
        None,
        None,
        0,
        "The share of the layers to freeze, from the lowest up. Unset, it is 1 for an NLI model, else 0.5.",
        ge=0,
        le=1,
    )


class CheckerTraining(Training):
    """How the network is trained on synthetic claims."""

    pointer_weight: float = setting(
        0.1, "The weight of the loss for error spans; 0 gives plain FactCC.", ge=0
    )
    match_features: bool = by_profile(
        True, True, False, "Tell the network which words the claim and its evidence share."
    )
    label_smoothing: float = by_profile(
        0.1, 0.1, 0, "Label smoothing, since some synthetic labels are wrong.", ge=0, lt=1
    )
    dropout: bool = by_profile(
        False, False, True, "Use the encoder's dropout, which one epoch does not need."
    )
    bfloat16: bool = by_profile(False, True, False, BFLOAT16)
    epochs: float = by_profile(1, 1, 10, "The most passes over the claims.", gt=0)
    max_examples: int | None = by_profile(None, 21_000, None, "The most claims to train on.", ge=1)
    max_minutes: float | None = by_profile(1, 30, None, "The most minutes of training.", gt=0)
    batch_size: int = by_profile(8, 16, 12, "Claims in a batch.", ge=1)
    learning_rate: float = by_profile(
        5e-5, 6e-5, 2e-5, "The peak learning rate of the layers that are not frozen.", gt=0
    )
    head_learning_rate: float = by_profile(
        3e-3, 3e-3, 2e-5, "The peak learning rate of the added layers.", gt=0
    )
    validation_claims: int = by_profile(40, 400, 5000, "The most held-out claims to validate on.", ge=20)


class FineTuning(CheckerTraining):
    """How the network is fine-tuned on the user's labels."""

    labelled_epochs: float = setting(1, "Passes over the claims of --labelled.", gt=0)


class ReadsResponses(ReadsRows):
    """The settings that say which input columns hold an LLM's response and the question that it answers."""

    claim_field: str | None = column("claim or response")
    question_field: str | None = column("question")


class ReadsPairs(OnDevice, ReadsResponses):
    """The settings for reading (source, claim) pairs from a file, and for choosing the checker to run."""

    model: ModelName = model_choice("factcheck")


class _AppliesThreshold(ReadsPairs):
    threshold: float | None = setting(
        None, "The lowest score that is CORRECT, in place of the model's threshold.", ge=0, le=1
    )


class GroupsVerdicts(KeepsColumns, _AppliesThreshold):
    """The settings of everything that writes verdicts: the checker, and the columns to copy and group by."""

    by: list[str] = setting(
        [], "Columns to give the failure rate by, and to keep. A date gives it over time."
    )


class Checking(GroupsVerdicts):
    """The settings for fact-checking files of claims, shared by the `check` command and its Prefect flow."""

    pairs: Annotated[list[Url], MAIN] = Field(
        default=[], description="Files, folders or URLs of rows with a source and a claim."
    )
    out: RowsFile = setting(None, f"The file for the verdicts, one for each row: {FORMATS}.")


class LocalCheck(MayDistribute, Checking):
    """The settings of the `check` command, which can also check a single claim."""

    html: OutFile = setting(None, "Also write a page to review and label the verdicts on.")
    source: Annotated[Url | None, Reads()] = setting(None, "The file that holds one source.")
    claim: str | None = setting(None, "The claim or summary to check against the source.")
    question: str | None = setting(None, "The question that the claim answers.")
    fail_under: float | None = setting(None, "Exit with status 1 if a smaller share is CORRECT.", ge=0, le=1)


class LabelledFile(ReadsPairs):
    """The settings that name a file of labelled claims and its label column."""

    file: Annotated[Url, Reads(main=True)] = Field(
        description="Rows of text, claim and label, or of text, correct and incorrect."
    )
    label_field: str | None = column("label")


class LabelledCheck(_AppliesThreshold, LabelledFile):
    """The settings of the `evaluate` command."""

    by: str | None = setting(None, "Also give the figures for each value of this column.")
