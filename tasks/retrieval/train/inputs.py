"""Take what `vocab` and `mine` wrote, or a user's own phrases and triplets, as input to training."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from silversmith.errors import SilversmithError
from silversmith.infra.engine import (
    Row,
    Shards,
    step,
)
from silversmith.models.text.noun_phrases import phrase_key
from silversmith.tasks.common.dataset.holdout import text_key
from silversmith.tasks.common.readers.fields import ID, Field
from silversmith.tasks.common.readers.files import UTF8_ONLY
from silversmith.tasks.common.readers.ingest import read
from silversmith.tasks.common.readers.records import Request, read_all
from silversmith.tasks.retrieval.data.schemas import made_by
from silversmith.tasks.retrieval.frieren.mining import TRIPLET
from silversmith.tasks.retrieval.vocabulary.concepts import Concepts

_ROW = replace(ID, aliases=())
_PHRASES = Request(
    (_ROW, Field("text", (("phrase", "keyphrase", "concept"),))), UTF8_ONLY, per_line=True, short_texts=True
)
_TRIPLETS = Request(
    (
        _ROW,
        *(Field(role) for role in ("query", "positive", "negative")),
        *(Field(name, required=False) for name in ("source", "positive_id", "negative_id")),
    ),
    UTF8_ONLY,
    shard_rows=5000,
)


@dataclass(frozen=True)
class TrainingInputs:
    papers: list[str]
    vocabulary: str | None
    triplets: str | None

    def needs_papers(self, excluding: bool, pretraining: bool) -> bool:
        """Refuses inputs that do not add up to a training."""
        if self.triplets and excluding:
            raise SilversmithError(
                "--exclude cannot act on triplets that are already mined. Give it to `mine`."
            )
        if (needed := pretraining or not (self.vocabulary and self.triplets)) and not self.papers:
            raise SilversmithError(
                "Give papers too, or else the folders of both `vocab` and `mine`, and no pretraining."
            )
        return needed


def sort_inputs(papers: Sequence[str], vocabulary: str | None, triplets: str | None) -> TrainingInputs:
    """A folder among the papers is known for `vocab`'s or `mine`'s by its manifest."""
    rest = []
    for url in papers:
        command = made_by(url)
        if command == "vocab" and not vocabulary:
            vocabulary = url
        elif command == "mine" and not triplets:
            triplets = url
        else:
            rest.append(url)
    return TrainingInputs(rest, vocabulary, triplets)


@step.coordinator("concepts")
def concept_names(
    vocabulary: str | None, chosen: Concepts | None, grown: tuple[str, ...] = ()
) -> tuple[str, ...]:
    """A `grown` model's phrases, then a given vocabulary's or else the chosen, with one spelling of each."""
    phrases = [row["phrase"] for row in chosen.phrases.rows(["phrase"])] if chosen else []
    if vocabulary:
        phrases = [" ".join(row["text"].lower().split()) for row in read_all([vocabulary], _PHRASES)]
    phrases = [*grown, *phrases]
    keyed = {phrase_key(phrase): phrase for phrase in reversed(phrases)}
    return tuple(
        phrase
        for phrase in dict.fromkeys(phrases)
        if phrase_key(phrase) and keyed[phrase_key(phrase)] == phrase
    )


@step.per_shard(TRIPLET)
def name_triplets(triplets: list[Row]) -> Iterator[Row]:
    """Give each document that has no id one that is made of its text."""
    for triplet in triplets:
        yield triplet | {
            f"{role}_id": triplet[f"{role}_id"] or text_key(triplet[role])
            for role in ("positive", "negative")
        }


def read_triplets(url: str, max_rejects: float) -> Shards:
    return name_triplets(read([url], _TRIPLETS, max_rejects))
