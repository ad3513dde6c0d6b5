"""The configs of the fact-checking flows."""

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
    ReadsCorpus,
    Url,
    model_name,
)
from silversmith.tasks.common.settings import Only, Reads, Writes, by_profile, setting
from silversmith.tasks.factcheck.config import (
    FREE_WORDING_ONLY,
    ArticleRecipe,
    BackboneSettings,
    Checking,
    FineTuning,
    GroupsVerdicts,
    LabelledFile,
    ReadsResponses,
    ResponseRecipe,
)

Language = Literal["fr", "de", "zh", "es", "ru"]
_BACKTRANSLATION_ONLY = Only("backtranslate", True)


class Synthesis(ArticleRecipe, ResponseRecipe, FlowConfig, OnDevice, ReadsResponses, ReadsCorpus, Profiled):
    """The settings for generating true and false training claims, in the flows `synthesize` and `train`."""

    articles: Annotated[list[Url], MAIN] = Field(
        min_length=1, description="English articles, or logs of sources with responses."
    )
    max_articles: int | None = by_profile(
        300, None, None, "Use only this many articles, evenly spread.", ge=1
    )
    sentences_per_article: int = by_profile(2, 4, 1, "Sentences sampled from each article.", ge=1)
    backtranslate: bool = by_profile(
        False, False, True, "Paraphrase sentences by back-translation. Slow on a CPU."
    )
    languages: Annotated[list[Language], _BACKTRANSLATION_ONLY] = setting(
        list(get_args(Language)), "The pivot languages of back-translation.", min_length=1
    )
    translator_out: Annotated[PretrainedName, _BACKTRANSLATION_ONLY] = setting(
        "Helsinki-NLP/opus-mt-en-{language}", "The Marian or T5 model that translates from English."
    )
    translator_back: Annotated[PretrainedName, _BACKTRANSLATION_ONLY] = setting(
        "Helsinki-NLP/opus-mt-{language}-en", "The Marian or T5 model that translates into English."
    )
    validation_share: float = setting(0.05, "The share of articles held out for validation.", gt=0, lt=1)
    free_wording: bool = by_profile(True, True, False, "Also make claims from responses and highlights.")
    max_responses: Annotated[int | None, FREE_WORDING_ONLY] = by_profile(
        300, 30_000, None, "Use only this many responses, evenly spread.", ge=1
    )
    sentences_per_source: Annotated[int, FREE_WORDING_ONLY] = setting(
        120, "The most sentences taken from one source's responses.", ge=1
    )
    max_restatements: Annotated[int, FREE_WORDING_ONLY] = by_profile(
        150,
        4000,
        4000,
        "With no responses, how many sentences that restate their article the encoder may check.",
        ge=1,
    )


class SynthesizeConfig(Synthesis):
    """The settings of `synthesize`, which makes true and false claims from articles and LLM responses.

    Example:
        >>> from silversmith.flows.factcheck import SynthesizeConfig
        >>> SynthesizeConfig(articles=["articles.jsonl"], out="claims", profile="paper").transformations
        ['entity_swap', 'number_swap', 'date_swap', 'pronoun_swap', 'negation']
    """

    out: Annotated[Url, SHARD_FILES] = setting(..., "The folder for the claims, as Parquet.")


class TrainConfig(KeepsLabels, FineTuning, BackboneSettings, Synthesis):
    """The settings of `train`, which synthesises claims, trains a checker on them, and registers the checker.

    Example:
        >>> from silversmith.flows.factcheck import TrainConfig
        >>> TrainConfig(articles=["articles.jsonl"], profile="paper").encoder
        'google-bert/bert-base-uncased'
    """

    eval: Annotated[Url | None, Reads()] = setting(
        None, "Labelled claims (text, claim, label) that measure the model and set its threshold."
    )
    labelled: Annotated[Url | None, Reads()] = setting(
        None, "Labelled claims to fine-tune on, with any error_spans."
    )
    name: str = model_name("factcheck")
    validation_share: float = by_profile(
        0.2, 0.2, 0.05, "The share of sources held out for validation.", gt=0, lt=1
    )
    invented_records: Annotated[int, FREE_WORDING_ONLY] = by_profile(
        60, 200, 0, "Synthetic JSON records to train on, besides any in the input.", ge=0
    )
    weighing_claims: int = by_profile(
        300,
        3000,
        0,
        "Held-out claims for learning the features' weights; 0 keeps the network's own probability.",
        ge=0,
    )
    int8: bool = by_profile(
        True, True, False, "Quantise the model to 8 bits when it checks on a CPU, which is faster."
    )


class CalibrateConfig(KeepsLabels, FlowConfig, LabelledFile):
    """The settings of `calibrate`, which refits a fact checker's scores and threshold to labelled claims.

    Example:
        >>> from silversmith.flows.factcheck import CalibrateConfig
        >>> CalibrateConfig(file="labelled.jsonl").model
        'factcheck'
    """

    name: str | None = setting(
        None,
        "The name to register it under. The default is the model's own.",
        pattern=r"^\w[\w. -]*$",
        max_length=200,
    )


class CheckConfig(FlowConfig, Checking):
    """The settings of `check`, which reads (source, claim) pairs from files and judges each claim.

    Example:
        >>> from silversmith.flows.factcheck import CheckConfig
        >>> CheckConfig(pairs=["pairs.jsonl"], out="verdicts.jsonl", threshold=0.3).threshold
        0.3
    """


class MonitorConfig(FlowConfig, GroupsVerdicts, ReadsCorpus):
    """The settings of `monitor`, which checks the answers that are new in an application's logs.

    Example:
        >>> from silversmith.flows.factcheck import MonitorConfig
        >>> MonitorConfig(logs=["logs"], out="monitor", by=["model"]).false_alarms
        0.01
    """

    logs: Annotated[list[Url], MAIN] = Field(
        min_length=1, description="Files or folders of answers with their sources, old and new."
    )
    out: Annotated[Url, Writes(r"verdicts\.jsonl|review\.html")] = setting(
        ..., "The folder for the verdicts, their review page, and the history of earlier runs."
    )
    max_answers: int | None = setting(
        None, "Check an even sample of the new answers, and never the others.", ge=1
    )
    false_alarms: float = setting(
        0.01, "The chance that a run reports a rise when there is none.", gt=0, lt=1
    )
