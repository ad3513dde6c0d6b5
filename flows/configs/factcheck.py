"""The configs of the factcheck flows."""

from typing import Annotated, Literal, get_args

from pydantic import Field

from silversmith.tasks.common.settings import (
    MAIN,
    SHARD_FILES,
    FlowConfig,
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
from silversmith.tasks.factcheck.settings import CheckerTraining, Checking, Recipe

Language = Literal["fr", "de", "zh", "es", "ru"]

_NLI = "cross-encoder/nli-deberta-v3-xsmall"


class Synthesis(Recipe, FlowConfig, OnDevice, ReadsCorpus, Profiled):
    articles: Annotated[list[Url], MAIN] = Field(
        min_length=1, description="Files, folders, globs or URLs of English articles."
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


class SynthesizeConfig(Synthesis):
    """Make labelled claims from articles."""

    out: Annotated[Url, SHARD_FILES] = setting(..., "The folder for the claims, as Parquet.")


class TrainConfig(CheckerTraining, Synthesis):
    """Make labelled claims from articles, train a checker on them, and register it."""

    eval: Annotated[Url | None, Reads()] = setting(
        None, "Labelled claims (text, claim, label) that measure the model and set its threshold."
    )
    name: str = model_name("factcheck")
    encoder: PretrainedName = by_profile(
        _NLI, _NLI, "google-bert/bert-base-uncased", "The model to start from: a name or folder."
    )
    evidence_sentences: int = by_profile(
        2, 2, 0, "Source sentences picked for a claim; 0 reads all that fits.", ge=0
    )
    max_length: int = by_profile(256, 256, 512, "Word pieces in one input.", ge=32, le=8192)


class CheckConfig(FlowConfig, Checking):
    """Check each pair of a source and a claim in some files."""
