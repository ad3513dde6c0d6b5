"""Take what `vocab` and `mine` wrote, or a user's own phrases and triplets, as input to training."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from silversmith.infra import storage
from silversmith.infra.urls import absolute
from silversmith.models.phrases import phrase_key
from silversmith.tasks.holdout import text_key
from silversmith.tasks.publishing import MANIFEST
from silversmith.tasks.reading.fields import ID, Field
from silversmith.tasks.reading.ingest import read
from silversmith.tasks.reading.records import Request, read_all
from silversmith.tasks.retrieval.mining import TRIPLET
from silversmith.tasks.shards import Output, Row
from silversmith.tasks.stages import RowStage, Runner

_ROW = replace(ID, aliases=())
_PHRASES = Request(
    (_ROW, Field("text", (("phrase", "keyphrase", "concept"),), has_flag=False)), per_line=True
)
_TRIPLETS = Request(
    (
        _ROW,
        *(Field(role, has_flag=False) for role in ("query", "positive", "negative")),
        *(Field(name, required=False) for name in ("source", "positive_id", "negative_id")),
    ),
    shard_rows=5000,
)


@dataclass(frozen=True)
class Given:
    papers: list[str]
    vocabulary: str | None
    triplets: str | None


def _last_stages(url: str) -> set[str]:
    if not (storage.is_folder(url) and storage.exists(manifest := f"{absolute(url)}/{MANIFEST}")):
        return set()
    return {stage["stage"] for stage in json.loads(storage.read_bytes(manifest))["stages"]}


def sort_inputs(papers: Sequence[str], vocabulary: str | None, triplets: str | None) -> Given:
    """A folder among the papers is known for `vocab`'s or `mine`'s by its manifest."""
    rest = []
    for url in papers:
        stages = _last_stages(url)
        if "vocabulary" in stages and not vocabulary:
            vocabulary = url
        elif "assemble" in stages and not triplets:
            triplets = url
        else:
            rest.append(url)
    return Given(rest, vocabulary, triplets)


def read_concepts(url: str) -> list[str]:
    return [" ".join(row["text"].lower().split()) for row in read_all([url], _PHRASES)]


def distinct(phrases: Sequence[str]) -> tuple[str, ...]:
    keyed = {phrase_key(phrase): phrase for phrase in reversed(phrases)}
    return tuple(
        phrase
        for phrase in dict.fromkeys(phrases)
        if phrase_key(phrase) and keyed[phrase_key(phrase)] == phrase
    )


def _with_ids(triplets: list[Row], settings: None, dropped: Counter[str]) -> Iterator[Row]:
    for triplet in triplets:
        yield triplet | {
            f"{role}_id": triplet[f"{role}_id"] or text_key(triplet[role])
            for role in ("positive", "negative")
        }


def read_triplets(runner: Runner, url: str, max_rejects: float) -> Output:
    return runner.map(
        RowStage("name-triplets", 1, _with_ids, TRIPLET), read(runner, [url], _TRIPLETS, max_rejects), None
    )
