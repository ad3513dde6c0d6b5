"""The settings of the treebank commands."""

from typing import Literal

from pydantic import Field

from silversmith.flows.configs.base import (
    Config,
    Decodes,
    Distributed,
    Profiled,
    Url,
    by_profile,
    model_name,
    setting,
)


class _Treebanks(Config):
    files: list[Url] = Field(
        min_length=1, description="CoNLL-U, CoNLL-X, KLUE-DP or NIKL files, or folders of them."
    )


class AuditConfig(Distributed, Decodes, Profiled, _Treebanks):
    """Rank a treebank's words by how likely their annotation is to be wrong."""

    out: Url = setting(..., "The folder for the candidates and the review page.")
    decisions: list[Url] = setting([], "Decisions files, whose rejected flags are not raised again.")
    model: str | None = setting(
        None, "Score with this registered model or exported folder, and train nothing."
    )
    name: str = model_name("treebank")
    top: float = setting(0.1, "The share of the words to list as candidates.", gt=0, le=1)
    review_limit: int = setting(10_000, "The most candidates on the review page.", ge=1)
    folds: int = setting(3, "Folds of cross-validation.", ge=2, le=100)
    rich_features: bool = by_profile(
        True, True, False, "Add tags, distances and neighbouring labels to the paper's vectors."
    )
    heads: bool = by_profile(True, True, False, "Look for wrong heads as well as wrong labels.")
    ranking: Literal["combined", "margin"] = by_profile(
        "combined", "combined", "margin", "Rank by all the signs of an error together, or by p1 - pa."
    )
    disagreement: float = setting(0.015, "Flag a word if p1 - pa exceeds this.", ge=0, le=1)
    close_call: float = setting(0.005, "Otherwise flag it if p1 - p2 is under this.", ge=0, le=1)
    sample_sentences: int = setting(
        200, "The size of the sample whose flag rates are compared with the whole.", ge=1
    )
    training_words: int | None = by_profile(
        20_000, 120_000, None, "The most words that one model trains on.", ge=1000
    )
    vector_size: int = by_profile(8, 8, 32, "The size of the FastText vectors.", ge=2, le=300)
    label_rounds: int = by_profile(15, 30, 50, "Boosting rounds of the label model.", ge=1)
    head_rounds: int = by_profile(40, 120, 120, "Boosting rounds of the head model.", ge=1)


class ApplyConfig(Decodes, _Treebanks):
    """Write corrected copies of treebank files."""

    decisions: list[Url] = setting(
        ..., "The decisions: exported from the review page, or candidates.csv filled in.", min_length=1
    )
    out: Url = setting(..., "The folder for the copies.")
