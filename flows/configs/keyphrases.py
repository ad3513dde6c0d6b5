"""The config classes of the flows that train and run a keyphrase extractor."""

from typing import Self

from pydantic import model_validator

from silversmith.tasks.common.config import (
    FlowConfig,
    PretrainedName,
    Profiled,
    ReadsCorpus,
    column,
    model_name,
)
from silversmith.tasks.common.settings import by_profile, setting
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
    """The settings for finding the documents' topics, training a keyphrase extractor, and registering it.

    Example:
        >>> from silversmith.flows.keyphrases import TrainConfig
        >>> config = TrainConfig(documents=["abstracts.jsonl"], profile="paper", candidates="chunks")
        >>> config.network, config.ranker, config.signals
        ('transformer', 'weights', ['relevance'])
    """

    name: str = model_name("keyphrases")
    max_documents: int | None = by_profile(
        300, 20_000, None, "Use only this many documents, evenly spread.", ge=1
    )
    topic_field: str | None = column("topic")
    drop_topics: list[str] = setting(
        [], "Junk topics to leave out: their numbers in the report, or their labels."
    )
    encoder: PretrainedName = by_profile(
        _MINILM,
        _MINILM,
        "FacebookAI/roberta-base",
        "The pretrained transformer to start from: a name or folder.",
    )
    max_length: int = by_profile(128, 256, 512, "The most tokens in a block of a document.", ge=16, le=8192)
    overlap: int = by_profile(32, 32, 128, "The number of tokens that a block shares with the next.", ge=0)
    validation_share: float = setting(0.1, "The share of documents held out from training.", gt=0, lt=1)

    @model_validator(mode="after")
    def _blocks_advance(self) -> Self:
        if 2 * self.overlap > self.max_length:
            raise ValueError(f"--overlap is {self.overlap}, and can be half of --max-length at most")
        return self

    @model_validator(mode="after")
    def _methods_are_compatible(self) -> Self:
        if self.network == "table" and self.head == "random":
            raise ValueError(
                "--head random reads a transformer's first token. "
                "Give --network transformer --ranker weights, or --head centroids"
            )
        if self.ranker == "silver" and (self.candidates, self.network) != ("terms", "table"):
            raise ValueError(
                "--ranker silver needs --candidates terms and --network table. "
                f"For --candidates {self.candidates} --network {self.network}, give --ranker weights"
            )
        return self


class ExtractConfig(FlowConfig, Extraction):
    """The settings for extracting each document's keyphrases on the cluster.

    Example:
        >>> from silversmith.flows.keyphrases import ExtractConfig
        >>> ExtractConfig(documents=["abstracts.jsonl"], out="keyphrases.jsonl", top_k=5).model
        'keyphrases'
    """
