"""The configs of the factcheck flows."""

from typing import Annotated, Literal, get_args

from pydantic import Field

from silversmith.tasks.common.config import (
    MAIN,
    SHARD_FILES,
    FlowConfig,
    KeepsLabels,
    OnDevice,
    PretrainedName,
    Profiled,
    Reads,
    ReadsCorpus,
    Url,
    by_profile,
    model_name,
    setting,
)
from silversmith.tasks.factcheck.config import (
    Checking,
    Corruptions,
    FineTuning,
    LabelledFile,
    Reading,
    ReadsResponses,
    Recipe,
)

Language = Literal["fr", "de", "zh", "es", "ru"]


class Synthesis(Recipe, Corruptions, FlowConfig, OnDevice, ReadsResponses, ReadsCorpus, Profiled):
    articles: Annotated[list[Url], MAIN] = Field(
        min_length=1, description="English articles, or logs of sources with responses."
    )
    max_articles: int | None = by_profile(
        300, None, None, "Use only this many articles, evenly spread.", ge=1
    )
    sentences_per_article: int = by_profile(2, 4, 1, "Sentences sampled from each article.", ge=1)
    backtranslate: bool = by_profile(
        False, False, True, "Paraphrase by translating there and back. Slow on a CPU."
    )
    languages: list[Language] = setting(
        list(get_args(Language)), "The languages to go through.", min_length=1
    )
    translator_out: PretrainedName = setting(
        "Helsinki-NLP/opus-mt-en-{language}", "The Marian or T5 model out of English."
    )
    translator_back: PretrainedName = setting(
        "Helsinki-NLP/opus-mt-{language}-en", "The Marian or T5 model into English."
    )
    validation_share: float = setting(0.05, "The share of articles held back from training.", gt=0, lt=1)
    free_wording: bool = by_profile(True, True, False, "Also make claims from responses and highlights.")
    max_responses: int | None = by_profile(
        300, 30_000, None, "Use only this many responses, evenly spread.", ge=1
    )
    sentences_per_source: int = setting(60, "The most sentences taken from one source's responses.", ge=1)
    teacher: Annotated[str | None, Reads("model", on_workers=True)] = setting(
        None, "An NLI model that must find a freely worded sentence supported."
    )
    max_restatements: int = by_profile(
        150,
        4000,
        4000,
        "With no responses, the most of the articles' repeated sentences to show the teacher.",
        ge=1,
    )


class SynthesizeConfig(Synthesis):
    """Make labelled claims from articles."""

    out: Annotated[Url, SHARD_FILES] = setting(..., "The folder for the claims, as Parquet.")


class TrainConfig(KeepsLabels, FineTuning, Reading, Synthesis):
    """Make labelled claims from articles and responses, train a checker on them, and register it."""

    eval: Annotated[Url | None, Reads()] = setting(
        None, "Labelled claims (text, claim, label) that measure the model and set its threshold."
    )
    labelled: Annotated[Url | None, Reads()] = setting(
        None, "Labelled claims to fine-tune on, with any error_spans."
    )
    name: str = model_name("factcheck")
    validation_share: float = by_profile(
        0.2, 0.2, 0.05, "The share of sources held back from training.", gt=0, lt=1
    )
    invented_records: int = by_profile(60, 200, 0, "JSON records to make up, beside any in the input.", ge=0)
    weighing_claims: int = by_profile(
        300, 3000, 0, "Held-back claims on which the signals' weights are learned; 0 learns none.", ge=0
    )
    int8: bool = by_profile(
        True, True, False, "Have the model check in 8 bits on an x86 CPU, which is faster."
    )


class CalibrateConfig(KeepsLabels, FlowConfig, LabelledFile):
    """Refit a checker's scores and threshold to labelled claims, and register it as a new version."""

    name: str | None = setting(
        None,
        "The name to register it under. The default is the model's own.",
        pattern=r"^\w[\w. -]*$",
        max_length=200,
    )


class CheckConfig(FlowConfig, Checking):
    """Check each pair of a source and a claim in some files."""
