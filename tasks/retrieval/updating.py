"""Bring an index in line with a corpus. A segment never changes: the card marks its removed documents."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from silversmith.errors import SilversmithError
from silversmith.infra.engine import Folder, Row, Shard, Shards, drop, run_jobs, step, write_shards
from silversmith.infra.urls import absolute
from silversmith.models.retrieval.passages import split_passages
from silversmith.models.retrieval.segment import Segment
from silversmith.tasks.retrieval import upgrading
from silversmith.tasks.retrieval.catalogue import IndexCard
from silversmith.tasks.retrieval.entries import ENTRY, DocumentEncoder, passage_texts
from silversmith.tasks.retrieval.inverting import StoredSegment, invert

# Segments under this many documents are merged once there are so many of them.
_SMALL, _MOST_SMALL = 10_000, 8


def stored_segments(
    folder: str, card: IndexCard | None, encoder: DocumentEncoder | None
) -> list[StoredSegment]:
    """`encoder` is the index's own."""
    if not card:
        return []
    if card.format_version == 1:
        return invert.named("invert old")(
            upgrading.upgrade(upgrading.shards_of(folder, card)), encoder, card.prune
        )
    return [
        StoredSegment(
            Folder(f"{absolute(folder)}/{one.name}", one.name.removeprefix("data-")),
            one.documents,
            one.removed,
        )
        for one in card.segments
    ]


@dataclass(frozen=True)
class Changes:
    """The `fresh` entries are new or changed, and `added` of them have a new title or text.

    The `segments` have lost what is gone or changed. `replaced` has the changed documents' numbers in each.
    """

    fresh: Shards
    segments: list[StoredSegment]
    replaced: list[tuple[int, ...]]
    added: int

    @property
    def documents(self) -> int:
        return self.fresh.count + sum(segment.live for segment in self.segments)


def _among(ids: pa.ChunkedArray, others: pa.Array) -> np.ndarray:
    return pc.is_in(ids, others).to_numpy()


def _of_text(digests: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.list_element(pc.split_pattern(digests, " "), 0)


def _only(shard: Shard, numbers: tuple[int, ...]) -> Shards:
    return write_shards(shard.table().take(numbers))


def _chosen(entries: Shards, wanted: np.ndarray) -> Shards:
    masks = np.split(wanted, np.cumsum([shard.count for shard in entries.parts]))[:-1]
    pairs = list(zip(entries.parts, masks, strict=True))
    partly = [
        (shard, tuple(np.flatnonzero(mask).tolist())) for shard, mask in pairs if mask.any() > mask.all()
    ]
    return Shards.joined(
        [Shards(tuple(shard for shard, mask in pairs if mask.all())), *run_jobs(_only, partly)]
    )


@step.coordinator("changes")
def find_changes(
    entries: Shards, stored: list[StoredSegment], keep_others: bool, remove: Sequence[str]
) -> Changes:
    """Compare the corpus's entries with the index's, by id and digest."""
    if entries.count and not (stored or remove):
        return Changes(entries, [], [], entries.count)
    new = (entries.table(["id", "digest"]) if entries.count else ENTRY.empty_table()).combine_chunks()
    unwanted = pa.array(remove, pa.string())
    unknown = set(remove) - set(new["id"].filter(_among(new["id"], unwanted)).to_pylist())
    is_known, is_same = np.zeros((2, len(new)), bool)
    segments, replaced = [], []
    for one in stored:
        segment = Segment(one.files.local(), one.removed)
        places = pc.index_in(segment.table["id"], new["id"])
        in_corpus = segment.live & places.is_valid().to_numpy()
        asked = segment.live & _among(segment.table["id"], unwanted)
        before, now = segment.table["digest"], new["digest"].take(places).fill_null("")
        same = in_corpus & pc.equal(before, now).to_numpy()
        known = in_corpus & pc.equal(_of_text(before), _of_text(now)).to_numpy()
        is_known[places.filter(known).to_numpy()] = is_same[places.filter(same).to_numpy()] = True
        unknown -= set(segment.table["id"].filter(asked).to_pylist())
        stays = (same | (segment.live & ~in_corpus & keep_others)) & ~asked
        drop("removed", int(asked.sum()))
        drop("no longer in the corpus", int((segment.live & ~(in_corpus | stays | asked)).sum()))
        segments.append(replace(one, removed=tuple(np.flatnonzero(~stays).tolist())))
        replaced.append(tuple(np.flatnonzero(in_corpus & ~same & ~asked).tolist()))
    if unknown:
        raise SilversmithError(f"--remove: the index has no document {min(unknown)!r}. Check the id.")
    is_fresh = ~is_same & ~_among(new["id"], unwanted)
    changes = Changes(_chosen(entries, is_fresh), segments, replaced, int((is_fresh & ~is_known).sum()))
    if not changes.documents:
        raise SilversmithError("That would leave no document in the index. Delete its folder instead.")
    return changes


def _entries_of(segment: Folder, numbers: tuple[int, ...], shard_rows: int) -> Shards:
    table = Segment(segment.local()).table
    parts = (np.array(numbers[start : start + shard_rows]) for start in range(0, len(numbers), shard_rows))
    # Taking rows from a table in several chunks copies them all, so it is sliced first.
    return Shards.joined(write_shards(table[some[0] : some[-1] + 1].take(some - some[0])) for some in parts)


@step.coordinator("read index")
def entries_of(wanted: list[tuple[Folder, tuple[int, ...]]], shard_rows: int) -> Shards:
    """Some of each segment's documents, by their numbers."""
    return Shards.joined(run_jobs(_entries_of, [pair for pair in wanted if pair[1]], shard_rows))


@step.map_reduce(ENTRY, "id", "id")
def keep_vectors(key: str, fresh: list[Row], old: list[Row], passage_words: int) -> Iterator[Row]:
    """A changed document keeps its vectors if a model would read the same. Format 1 has each text whole."""
    for entry in fresh:
        before = passage_texts(old[0]) if old and old[0]["encoded_by"] else None
        ways = split_passages(entry["text"], passage_words), [(0, len(entry["text"]))]
        if same := [way for way in ways if passage_texts(entry | {"passages": way}) == before]:
            entry |= {"passages": same[0], "encoded_by": old[0]["encoded_by"], "vectors": old[0]["vectors"]}
        yield entry


def fresh_entries(changes: Changes, encoder: DocumentEncoder | None, shard_rows: int) -> Shards:
    """Only a transformer takes longer to encode a document than it takes to look for its old vectors."""
    if not (encoder and encoder.is_neural and any(changes.replaced)):
        return changes.fresh
    wanted = [(one.files, numbers) for one, numbers in zip(changes.segments, changes.replaced, strict=True)]
    keeping = keep_vectors.named(keep_vectors.name, shard_rows=shard_rows)
    return keeping(changes.fresh, entries_of(wanted, shard_rows), encoder.passage_words)


def dissolve(
    segments: list[StoredSegment], all_of_them: bool, shard_rows: int
) -> tuple[list[StoredSegment], Shards]:
    """The segments that stay, and the entries of those that are half empty, or small and many."""
    are_many = sum(0 < one.live < _SMALL for one in segments) >= _MOST_SMALL
    ending = [
        one
        for one in segments
        if all_of_them or 2 * one.live < one.documents or (are_many and one.live < _SMALL)
    ]
    wanted = [
        (one.files, tuple(np.delete(np.arange(one.documents), list(one.removed)).tolist())) for one in ending
    ]
    staying = [one for one in segments if one not in ending]
    return staying, entries_of(wanted, shard_rows) if ending else Shards()
