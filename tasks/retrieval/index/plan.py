"""Plan an update of an index: which segments stay, which documents are written, and with which model."""

from dataclasses import dataclass, replace

import numpy as np

from silversmith.infra.engine import Shards
from silversmith.tasks.retrieval.data.schemas import shard_rows
from silversmith.tasks.retrieval.index.manifest import Manifest
from silversmith.tasks.retrieval.index.model_choice import ModelChoice
from silversmith.tasks.retrieval.index.segments import StoredSegment, read_documents
from silversmith.tasks.retrieval.index.update import Changes, fresh_entries

# An index stores documents in batches called segments. A segment with under 10,000 documents counts as small.
# When an index has 8 small segments, they are merged.
_SMALL_SEGMENT, _MAX_SMALL_SEGMENTS = 10_000, 8


@dataclass(frozen=True)
class Plan:
    """What a run of `retrieval index` will keep and write.

    Attributes:
        manifest: The new manifest, which does not yet list the segments or the model.
        choice: The model to encode with, which may have yet to be trained on the corpus.
        kept: The segments that stay as they are.
        entries: The documents to write as new segments.
    """

    manifest: Manifest
    choice: ModelChoice
    kept: list[StoredSegment]
    entries: Shards


def _segments_to_merge(segments: list[StoredSegment]) -> list[StoredSegment]:
    """Return the index segments (stored batches of documents) that should be merged into new segments.

    A segment is chosen if most of its documents are deleted. If the index has at least `_MAX_SMALL_SEGMENTS`
    small segments, all the small segments are chosen too.
    """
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
    """Plan an index update: which segments to keep, which documents to write, and whether to retrain.

    The models "fast" and "best" are trained on the indexed corpus. They are retrained in any of these cases:
    - `adapt` is true.
    - --encoder has changed.
    - Over half of the documents were added after the last training.

    Every segment is rewritten if the model, the numeric precision or the vector pruning changes.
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
    entries = Shards.concat([_live_entries(rewritten, rows), fresh_entries(changes, encoder, rows)])
    return Plan(new, choice, [segment for segment in changes.segments if segment not in rewritten], entries)
