"""Plan an update of an index: which segments stay, which entries are written, and with which model."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from silversmith.infra.engine import Row, Shards, run_jobs, step, write_shards
from silversmith.models.retrieval.text.passages import split_passages
from silversmith.tasks.retrieval.data.schemas import shard_rows
from silversmith.tasks.retrieval.index.documents import ENTRY, DocumentEncoder, passage_texts
from silversmith.tasks.retrieval.index.manifest import Manifest
from silversmith.tasks.retrieval.index.migrations import earlier_passages
from silversmith.tasks.retrieval.index.model_choice import ModelChoice
from silversmith.tasks.retrieval.index.segments import StoredSegment
from silversmith.tasks.retrieval.index.update import Changes

# Segments with fewer documents than the first number are merged once there are as many as the second.
_SMALL_SEGMENT, _MAX_SMALL_SEGMENTS = 10_000, 8


@dataclass(frozen=True)
class Plan:
    """What a run of `index` is to do.

    Attributes:
        manifest: The new manifest, which does not yet list the segments or the model.
        choice: The model to encode with, which may still need adapting.
        kept: The segments that stay as they are.
        entries: The documents to write as new segments.
    """

    manifest: Manifest
    choice: ModelChoice
    kept: list[StoredSegment]
    entries: Shards


def _read_documents(segment: StoredSegment, numbers: tuple[int, ...], rows: int) -> Shards:
    table = segment.open().table
    parts = (np.array(numbers[start : start + rows]) for start in range(0, len(numbers), rows))
    # Arrow's `take` copies every chunk of a table, so the table is first sliced to the wanted range.
    return Shards.joined(write_shards(table[part[0] : part[-1] + 1].take(part - part[0])) for part in parts)


@step.coordinator("read index")
def read_documents(wanted: list[tuple[StoredSegment, tuple[int, ...]]], rows: int) -> Shards:
    """Read the documents with the given numbers from each segment, into shards of `rows` entries."""
    return Shards.joined(
        run_jobs(_read_documents, [(segment, numbers) for segment, numbers in wanted if numbers], rows)
    )


@step.map_reduce(ENTRY, "id", "id")
def keep_vectors(key: str, fresh: list[Row], old: list[Row], passage_words: int) -> Iterator[Row]:
    """Copy a changed document's old vectors to its new entry, if its passages' texts are unchanged."""
    for entry in fresh:
        old_texts = passage_texts(old[0]) if old and old[0]["encoded_by"] else None
        splits = split_passages(entry["text"], passage_words), earlier_passages(entry["text"])
        if same := [split for split in splits if passage_texts(entry | {"passages": split}) == old_texts]:
            entry |= {"passages": same[0], "encoded_by": old[0]["encoded_by"], "vectors": old[0]["vectors"]}
        yield entry


def _fresh_entries(changes: Changes, encoder: DocumentEncoder | None, rows: int) -> Shards:
    """Return the new and changed entries, with their old vectors where those are still valid.

    Static embeddings encode a document faster than its old vectors can be looked up, so they reuse none.
    """
    if not (encoder and encoder.is_neural and any(changes.replaced)):
        return changes.fresh
    old = read_documents(list(zip(changes.segments, changes.replaced, strict=True)), rows)
    return keep_vectors.named(keep_vectors.name, shard_rows=rows)(changes.fresh, old, encoder.passage_words)


def _segments_to_merge(segments: list[StoredSegment]) -> list[StoredSegment]:
    """Return the segments that are more than half empty, and the small segments if there are many."""
    many_are_small = (
        sum(0 < segment.live_count < _SMALL_SEGMENT for segment in segments) >= _MAX_SMALL_SEGMENTS
    )
    return [
        segment
        for segment in segments
        if 2 * segment.live_count < segment.documents
        or (many_are_small and segment.live_count < _SMALL_SEGMENT)
    ]


def _live_entries(segments: list[StoredSegment], rows: int) -> Shards:
    numbers = (np.delete(np.arange(segment.documents), list(segment.removed)) for segment in segments)
    wanted = [(segment, tuple(live.tolist())) for segment, live in zip(segments, numbers, strict=True)]
    return read_documents(wanted, rows) if wanted else Shards()


def plan_update(
    changes: Changes,
    old: Manifest | None,
    old_choice: ModelChoice | None,
    new: Manifest,
    choice: ModelChoice,
    adapt: bool,
) -> Plan:
    """Decide how to apply the changes to an index, given its `old` and `new` settings and models.

    An adaptive model is adapted again if `adapt` is set, if --encoder has changed, or once the model has seen
    under half of the documents. A new model, precision or pruning has every segment written again.
    """
    new = replace(new, documents=changes.documents, unseen=new.unseen + changes.added)
    is_outdated = not old or old.encoder != new.encoder or 2 * new.unseen > new.documents
    if choice.is_adaptive and (adapt or is_outdated or not choice.model):
        new, choice = replace(new, unseen=0), ModelChoice(choice.name)
    encoder, rows = choice.encoder(new.precision), shard_rows(choice.is_neural)
    has_same_vectors = (
        old
        and old_choice
        and not choice.needs_adapting
        and (old_choice.encoder(old.precision), old.prune) == (encoder, new.prune)
    )
    rewritten = _segments_to_merge(changes.segments) if has_same_vectors else changes.segments
    entries = Shards.joined([_live_entries(rewritten, rows), _fresh_entries(changes, encoder, rows)])
    return Plan(new, choice, [segment for segment in changes.segments if segment not in rewritten], entries)
