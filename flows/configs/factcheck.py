"""The settings of the factcheck flows."""

from typing import Literal, get_args

from pydantic import Field

from silversmith.flows.configs.base import (
    DEVICE,
    ENCODER,
    Config,
    Device,
    Distributed,
    Profiled,
    Reads,
    ReadsCorpus,
    Trains,
    Url,
    by_profile,
    model_choice,
    model_name,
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
Language = Literal["fr", "de", "zh", "es", "ru"]

_ALL = list(get_args(Transformation))
_NLI = "cross-encoder/nli-deberta-v3-xsmall"


# A config's last base gives its first field, which the command takes by position.
class _Articles(Config):
    articles: list[Url] = Field(
        min_length=1, description="Files, folders, globs or URLs of English articles."
    )


class Synthesis(Distributed, ReadsCorpus, Profiled, _Articles):
    device: Device = setting("auto", DEVICE)
    max_articles: int | None = by_profile(
        300, None, None, "Use only this many articles, evenly spread.", ge=1
    )
    sentences_per_article: int = by_profile(2, 4, 1, "Sentences sampled from each article.", ge=1)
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
    backtranslate: bool = by_profile(
        False, False, True, "Paraphrase by translating there and back. Slow on a CPU."
    )
    languages: list[Language] = setting(
        list(get_args(Language)), "The languages to go through.", min_length=1
    )
    translator_out: str = setting(
        "Helsinki-NLP/opus-mt-en-{language}", "The Marian or T5 model out of English."
    )
    translator_back: str = setting(
        "Helsinki-NLP/opus-mt-{language}-en", "The Marian or T5 model into English."
    )
    validation_share: float = setting(0.05, "The share of articles held back from training.", gt=0, lt=1)


class SynthesizeConfig(Synthesis):
    """Make labelled claims from articles."""

    out: Url = setting(..., "The folder for the claims, as Parquet.")


class TrainConfig(Trains, Synthesis):
    """Make labelled claims from articles, train a checker on them, and register it."""

    eval: Url | None = setting(
        None, "Labelled claims (text, claim, label) that measure the model and set its threshold."
    )
    name: str = model_name("factcheck")
    encoder: str = by_profile(_NLI, _NLI, "google-bert/bert-base-uncased", ENCODER)
    evidence_sentences: int = by_profile(
        2, 2, 0, "Source sentences picked for a claim; 0 reads all that fits.", ge=0
    )
    max_length: int = by_profile(256, 256, 512, "Word pieces in one input.", ge=32, le=8192)
    pointer_weight: float = setting(0.1, "The weight of the span pointers' loss; 0 gives plain FactCC.", ge=0)
    match_features: bool = by_profile(
        True, True, False, "Tell the network which words recur on the other side."
    )
    freeze_embeddings: bool = by_profile(True, True, False, "Leave the word embeddings as they are.")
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


class Checks(Reads):
    model: str = model_choice("factcheck")
    device: Device = setting("auto", DEVICE)
    claim_field: str | None = setting(None, "The column of the claim, if it has none of the usual names.")


class _Pairs(Config):
    pairs: list[Url] = Field(
        default=[], description="Files, folders, globs or URLs of rows with a text and a claim."
    )


class CheckConfig(Distributed, Checks, _Pairs):
    """Check each pair of a source and a claim in some files."""

    out: Url | None = setting(None, "The JSONL file for the verdicts, one for each row.")


class _Labelled(Config):
    file: Url = Field(description="Rows of text, claim and label, or of text, correct and incorrect.")


class EvaluateConfig(Checks, _Labelled):
    """Measure a checker on labelled claims."""

    label_field: str | None = setting(None, "The column of the label, if it has none of the usual names.")
