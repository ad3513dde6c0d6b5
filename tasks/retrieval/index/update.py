"""Bring an index in line with a corpus. A segment never changes: the card marks its removed documents."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from silversmith.errors import SilversmithError
from silversmith.infra.engine import Folder, Row, Shard, Shards, drop, run_jobs, step, write_shards
from silversmith.infra.urls import absolute
from silversmith.models.retrieval.index.segment import Segment
from silversmith.models.retrieval.text.doi import normal_doi
from silversmith.models.retrieval.text.passages import split_passages
from silversmith.tasks.retrieval.data.paper_ids import derived_id, is_made_id, titles_agree
from silversmith.tasks.retrieval.index import migrations
from silversmith.tasks.retrieval.index.document_matching import Matches, Rewrite, match, text_digests
from silversmith.tasks.retrieval.index.documents import ENTRY, DocumentEncoder, passage_texts
from silversmith.tasks.retrieval.index.manifest import IndexCard
from silversmith.tasks.retrieval.index.segments import StoredSegment, invert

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
            migrations.upgrade(migrations.shards_of(folder, card)), encoder, card.prune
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
    `gone` has the ids that are dropped because the corpus lacks them, and `other_papers` those that it gives
    to another paper. `texts_kept` counts the entries that were passed over for lack of the stored text.
    `others_kept` counts the documents that stay although the corpus lacks them.
    """

    fresh: Shards
    segments: list[StoredSegment]
    replaced: list[tuple[int, ...]]
    added: int
    gone: Sequence[str] = ()
    other_papers: Sequence[Rewrite] = ()
    texts_kept: int = 0
    others_kept: int = 0

    @property
    def documents(self) -> int:
        return self.fresh.count + sum(segment.live for segment in self.segments)


def _among(ids: pa.ChunkedArray, others: pa.Array) -> np.ndarray:
    return pc.is_in(ids, others).to_numpy()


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


def _renamed(shard: Shard, ids: dict[str, str]) -> Shards:
    table = shard.table()
    names = pa.array([ids.get(name, name) for name in table["id"].to_pylist()])
    return write_shards(table.set_column(table.column_names.index("id"), "id", names))


def _id_apart(rewrite: Rewrite, keep_both: bool) -> str | None:
    """A new id for an entry whose made id is another paper's.

    Unless `keep_both`, a new text under the same id and title takes the place of the stored one.
    """
    new, has_same_id = rewrite.new, rewrite.id == rewrite.stored_id
    if has_same_id and not keep_both and new.title and titles_agree(rewrite.stored.title, new.title):
        return None
    if normal_doi(rewrite.id) == rewrite.id:
        return derived_id(rewrite.id, new.title or new.text)
    is_digest = is_made_id(rewrite.id) and not normal_doi(rewrite.id)
    return derived_id(rewrite.id, new.text) if has_same_id and is_digest else None


def _matched(entries: Shards, segments: list[Segment], keep_both: bool) -> tuple[Shards, pa.Table, Matches]:
    """The entries, their ids and digests, and their matches. One with another paper's DOI gets a new id."""
    new = (entries.table(["id", "digest"]) if entries.count else ENTRY.empty_table()).combine_chunks()
    matches = match(entries, new, segments)
    if ids := {one.id: name for one in matches.other_papers if (name := _id_apart(one, keep_both))}:
        renamed = Shards.joined(run_jobs(_renamed, [(shard,) for shard in entries.parts], ids))
        return _matched(renamed, segments, keep_both)
    return entries, new, matches


def _unwanted_ids(remove: Sequence[str], known: Sequence[pa.ChunkedArray]) -> pa.Array:
    """The ids of --remove as the index or the corpus spells them."""
    spellings = {name: {name, normal_doi(name) or name} for name in remove}
    unwanted = pa.array(set().union(*spellings.values()), pa.string())
    found = {name for ids in known for name in ids.filter(_among(ids, unwanted)).to_pylist()}
    if unknown := [name for name, own in spellings.items() if found.isdisjoint(own)]:
        raise SilversmithError(f"--remove: the index has no document {min(unknown)!r}. Check the id.")
    return unwanted


@step.coordinator("changes")
def find_changes(
    entries: Shards, stored: list[StoredSegment], keep_others: bool, remove: Sequence[str], keep_texts: bool
) -> Changes:
    """Compare the corpus's entries with the index's documents.

    With `keep_texts`, a document is left as it is if its entry has only a title, and it has a text too.
    """
    if entries.count and not (stored or remove):
        return Changes(entries, [], [], entries.count)
    opened = [Segment(own.files.local(), own.removed) for own in stored]
    entries, new, matches = _matched(entries, opened, keep_others and keep_texts)
    unwanted = _unwanted_ids(remove, [new["id"], *(own.table["id"].filter(own.live) for own in opened)])
    # Each array has one more place, -1, for the documents that have no entry.
    is_known, is_same, is_ignored = np.zeros((3, len(new) + 1), bool)
    is_unwanted = np.append(_among(new["id"], unwanted), False)
    is_ignored[[rewrite.place for rewrite in matches.without_text if keep_texts]] = True
    segments, replaced, gone, others_kept = [], [], list[str](), 0
    for own, segment, places in zip(stored, opened, matches.places, strict=True):
        in_corpus = places >= 0
        asked = segment.live & (_among(segment.table["id"], unwanted) | is_unwanted[places])
        before = segment.table["digest"]
        now = new["digest"].take(pa.array(places, mask=~in_corpus)).fill_null("")
        same = in_corpus & (pc.equal(before, now).to_numpy() | is_ignored[places])
        known = in_corpus & pc.equal(text_digests(before), text_digests(now)).to_numpy()
        is_known[places[known]] = is_same[places[same]] = is_unwanted[places[asked & in_corpus]] = True
        stays = (same | (segment.live & ~in_corpus & keep_others)) & ~asked
        gone += segment.table["id"].filter(segment.live & ~(in_corpus | stays | asked)).to_pylist()
        others_kept += int((stays & ~in_corpus).sum())
        drop("removed", int(asked.sum()))
        segments.append(replace(own, removed=tuple(np.flatnonzero(~stays).tolist())))
        replaced.append(tuple(np.flatnonzero(in_corpus & ~same & ~asked).tolist()))
    drop("no longer in the corpus", len(gone))
    is_fresh = (~is_same & ~is_unwanted)[:-1]
    changes = Changes(
        _chosen(entries, is_fresh),
        segments,
        replaced,
        int((is_fresh & ~is_known[:-1]).sum()),
        gone,
        [rewrite for rewrite in matches.other_papers if is_fresh[rewrite.place]],
        int(is_ignored.sum()),
        others_kept,
    )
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
