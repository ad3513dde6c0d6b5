"""The configs of the keyphrases flows."""

from typing import Annotated, Literal, Self

from pydantic import model_validator

from silversmith.tasks.common.settings import (
    FlowConfig,
    PretrainedName,
    Profiled,
    Reads,
    ReadsCorpus,
    Url,
    by_profile,
    column,
    model_name,
    setting,
)
from silversmith.tasks.keyphrases.settings import (
    Documents,
    Extraction,
    InspectTraining,
    PhraseSelection,
    TopicModelling,
)

_MINILM = "sentence-transformers/all-MiniLM-L6-v2"


class TrainConfig(
    PhraseSelection, InspectTraining, TopicModelling, FlowConfig, ReadsCorpus, Documents, Profiled
):
    """Find the documents' topics, train a keyphrase extractor on them, and register it."""

    eval: Annotated[Url | None, Reads()] = setting(
        None, "Documents with gold phrases, which measure the model and set its threshold."
    )
    name: str = model_name("keyphrases")
    max_documents: int | None = by_profile(
        300, 20_000, None, "Use only this many documents, evenly spread.", ge=1
    )
    topic_field: str | None = column("topic")
    drop_topics: list[str] = setting(
        [], "Junk topics to leave out: their numbers in the report, or their labels."
    )
    candidates: Literal["patterns", "chunks", "benepar"] = by_profile(
        "patterns",
        "patterns",
        "benepar",
        "Runs of adjectives and nouns, spaCy's noun chunks, or benepar's noun phrases.",
    )
    parser: PretrainedName = setting("benepar_en3", "benepar's model: a name or folder.")
    encoder: PretrainedName = by_profile(
        _MINILM, _MINILM, "FacebookAI/roberta-base", "The model to start from: a name or folder."
    )
    max_length: int = by_profile(128, 256, 512, "Word pieces in a block.", ge=16, le=8192)
    overlap: int = by_profile(32, 32, 128, "Word pieces that a block shares with the next.", ge=0)
    validation_share: float = setting(0.1, "The share of documents held back from training.", gt=0, lt=1)

    @model_validator(mode="after")
    def _blocks_advance(self) -> Self:
        if 2 * self.overlap > self.max_length:
            raise ValueError(f"--overlap is {self.overlap}, and can be half of --max-length at most")
        return self


class ExtractConfig(FlowConfig, Extraction):
    """Find each document's keyphrases."""
