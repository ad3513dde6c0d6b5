"""The configs of the keyphrases flows."""

from typing import Self

from pydantic import model_validator

from silversmith.tasks.common.config import (
    FlowConfig,
    PretrainedName,
    Profiled,
    ReadsCorpus,
    by_profile,
    column,
    model_name,
    setting,
)
from silversmith.tasks.keyphrases.config import (
    CandidateFinding,
    Documents,
    Extraction,
    GoldInputs,
    InspectTraining,
    PhraseSelection,
    RankerLearning,
    TopicModelling,
)

_MINILM = "sentence-transformers/all-MiniLM-L6-v2"


class TrainConfig(
    PhraseSelection,
    RankerLearning,
    InspectTraining,
    TopicModelling,
    CandidateFinding,
    GoldInputs,
    FlowConfig,
    ReadsCorpus,
    Documents,
    Profiled,
):
    """Find the documents' topics, train a keyphrase extractor on them, and register it."""

    name: str = model_name("keyphrases")
    max_documents: int | None = by_profile(
        300, 20_000, None, "Use only this many documents, evenly spread.", ge=1
    )
    topic_field: str | None = column("topic")
    drop_topics: list[str] = setting(
        [], "Junk topics to leave out: their numbers in the report, or their labels."
    )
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

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        if self.network == "table" and self.head == "random":
            raise ValueError("--head random reads a transformer's first token. Use --network transformer")
        if self.ranker == "silver" and (self.candidates, self.network) != ("terms", "table"):
            raise ValueError("--ranker silver needs --candidates terms and --network table")
        if self.labelled and self.ranker != "silver":
            raise ValueError(
                "--labelled builds on --ranker silver, with --candidates terms and --network table"
            )
        return self


class ExtractConfig(FlowConfig, Extraction):
    """Find each document's keyphrases."""
