"""The settings for auditing a treebank, applying corrections to it, and evaluating an audit."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from silversmith.models.treebank.columns import TREE, column_named
from silversmith.tasks.common.config import MAIN, Decodes, PretrainedName, Seeded, Url
from silversmith.tasks.common.settings import Only, Reads, Settings, Writes, by_method, by_profile, setting

AUDIT_FILES = Writes(r"candidates\.(?:jsonl|csv)|(?:broken|warnings)\.jsonl|report\.html|scores\.parquet")
NO_ENCODER = "none"
MULTILINGUAL_BERT = "google-bert/bert-base-multilingual-cased"

Column = Annotated[str, AfterValidator(column_named), Field(pattern=r"^[^\s|=]+$", max_length=100)]


TRAINING_ONLY = Only("model", None)
TREES_ONLY = Only("column", None, TREE)
_NEURAL_ONLY = Only("encoder", unless=NO_ENCODER)


def _normalised_encoder(name: str) -> str:
    return NO_ENCODER if name.lower() == NO_ENCODER else name


class CrossValidation(Seeded):
    """The number of cross-validation folds, and how each fold's XGBoost models or tagger are trained."""

    folds: Annotated[int, TRAINING_ONLY] = by_method(
        "encoder",
        {MULTILINGUAL_BERT: (3, 4, 3), NO_ENCODER: 3},
        "Folds of cross-validation, by --encoder.",
        ge=2,
        le=100,
    )
    training_words: Annotated[int | None, TRAINING_ONLY] = by_profile(
        20_000,
        120_000,
        None,
        "The most words that a fold's XGBoost models train on. A feature tagger gets four times as many.",
        ge=1000,
    )
    rich_features: Annotated[bool, TRAINING_ONLY, TREES_ONLY] = by_profile(
        True, True, False, "Add tags, distances and neighbouring labels to the paper's FastText features."
    )
    heads: Annotated[bool, TRAINING_ONLY, TREES_ONLY] = by_profile(
        True, True, False, "Look for wrong heads as well as wrong labels."
    )
    label_rounds: Annotated[int, TRAINING_ONLY, TREES_ONLY] = by_profile(
        15, 30, 50, "Boosting rounds of the label model.", ge=1
    )
    head_rounds: Annotated[int, TRAINING_ONLY, TREES_ONLY, Only("heads", True)] = by_profile(
        40, 120, 120, "Boosting rounds of the head model.", ge=1
    )


class NeuralSettings(Settings):
    """The settings of the neural parser or tagger, which is a BiLSTM over a frozen encoder."""

    encoder: Annotated[PretrainedName, AfterValidator(_normalised_encoder), TRAINING_ONLY] = by_profile(
        NO_ENCODER,
        MULTILINGUAL_BERT,
        NO_ENCODER,
        "The neural parser's or tagger's frozen encoder. With none, neither is trained or downloaded.",
    )
    reader_epochs: Annotated[int | None, TRAINING_ONLY, _NEURAL_ONLY] = setting(
        None,
        "Epochs of the neural parser or tagger. The default is 10, or 4 to 10 for tags and entities.",
        ge=1,
    )
    reader_words: Annotated[int, TRAINING_ONLY, _NEURAL_ONLY] = setting(
        250_000, "The most words that the neural parser or tagger trains on.", ge=1000
    )


class RankingSettings(Seeded):
    """How words are ranked and flagged as possible errors, and how many are listed for review."""

    ranking: Literal["combined", "margin"] = by_profile(
        "combined",
        "combined",
        "margin",
        "Rank by a logistic function of all error features, or by the margin p1 - pa as in the paper.",
    )
    disagreement: float = setting(
        0.015, "Flag a word if p1 - pa, the top probability less the annotated one, exceeds this.", ge=0, le=1
    )
    close_call: float = setting(
        0.005,
        "Also flag a word if p1 - p2, the gap between the two top probabilities, is under this.",
        ge=0,
        le=1,
    )
    top: float = setting(0.1, "The share of the words to list as candidates.", gt=0, le=1)
    review_limit: int = setting(10_000, "The most candidates on the review page.", ge=1)
    sample_sentences: int = setting(
        200, "The size of the random sample whose flag rates are compared with the corpus's.", ge=1
    )


class FileSettings(Decodes):
    """The settings needed to read a treebank file: its text encoding, and the names of any numeric tags."""

    tag_names: list[str] = setting([], "The entity tags in order, for JSONL whose ner_tags are numbers.")


class Treebanks(FileSettings):
    """The treebank files to read."""

    files: Annotated[list[Url], MAIN] = Field(
        min_length=1, description="CoNLL-U, CoNLL-X, KLUE-DP, NIKL or entity files, or folders of them."
    )


class ApplyConfig(Treebanks):
    """The settings of `silversmith treebank apply`."""

    decisions: Annotated[list[Url], Reads()] = setting(
        ..., "The decisions: exported from the review page, or candidates.csv filled in.", min_length=1
    )
    out: Url = setting(..., "The folder for the copies.")


class EvaluateConfig(Settings):
    """The settings of `silversmith treebank evaluate`."""

    folder: Url = Field(description="An audit's --out folder.")
    corrections: Url = setting(..., "Known errors: rows of sent_id and token_id, or of line.")
    file: str | None = setting(None, "Measure only the audited file of this name.")
