"""Compare a corpus with an index, to find the documents that an update adds, replaces and removes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from silversmith.errors import SilversmithError
from silversmith.infra.engine import Row, Shard, Shards, drop, run_jobs, step, write_shards
from silversmith.models.retrieval.index.segment import Segment
from silversmith.models.retrieval.text.doi import normal_doi
from silversmith.models.retrieval.text.passages import split_passages
from silversmith.tasks.retrieval.data.paper_ids import derived_id, is_made_id, titles_agree
from silversmith.tasks.retrieval.index.document_matching import Matches, Rewrite, match, text_digests
from silversmith.tasks.retrieval.index.documents import ENTRY, DocumentEncoder, passage_texts
from silversmith.tasks.retrieval.index.migrations import earlier_passages
from silversmith.tasks.retrieval.index.segments import StoredSegment, read_documents


@dataclass(frozen=True)
class Changes:
    """The differences between a corpus and an index.

    Attributes:
        fresh: The corpus's documents that are new or changed.
        segments: The index's segments, in which the changed and dropped documents are marked as removed.
        replaced: For each segment, the row numbers of its changed documents.
        added: How many documents in `fresh` have a new title or text, and not only new metadata.
        gone: The ids of the documents that are dropped because the corpus lacks them.
        other_papers: The documents whose id the corpus gives to a different paper.
        texts_kept: How many records were ignored because they lack a title or a text that the index has.
        others_kept: How many documents stay although the corpus lacks them.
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
        """The count of documents in the updated index."""
        return self.fresh.count + sum(segment.live_count for segment in self.segments)

    @property
    def lost(self) -> list[str]:
        """The ids of the indexed papers that the update drops, or overwrites with a different paper."""
        return [*self.gone, *(rewrite.id for rewrite in self.other_papers)]


def _is_in(ids: pa.ChunkedArray, others: pa.Array) -> np.ndarray:
    return pc.is_in(ids, others).to_numpy()


def _take_rows(shard: Shard, numbers: tuple[int, ...]) -> Shards:
    return write_shards(shard.table().take(numbers))


def _filter_entries(entries: Shards, wanted: np.ndarray) -> Shards:
    """Keep the documents in `entries` that the boolean mask `wanted` selects.

    A shard that keeps all its documents is reused, and not written again.
    """
    masks = np.split(wanted, np.cumsum([shard.count for shard in entries.parts]))[:-1]
    pairs = list(zip(entries.parts, masks, strict=True))
    whole = Shards(tuple(shard for shard, mask in pairs if mask.all()))
    partial = [
        (shard, tuple(np.flatnonzero(mask).tolist()))
        for shard, mask in pairs
        if mask.any() and not mask.all()
    ]
    return Shards.concat([whole, *run_jobs(_take_rows, partial)])


def _rename_ids(shard: Shard, new_ids: dict[str, str]) -> Shards:
    table = shard.table()
    ids = pa.array([new_ids.get(old_id, old_id) for old_id in table["id"].to_pylist()])
    return write_shards(table.set_column(table.column_names.index("id"), "id", ids))


def _separate_id(rewrite: Rewrite, keep_both: bool) -> str | None:
    """Return a new id for an incoming document that clashes with a different paper in the index.

    Only a DOI or a content hash is replaced. Return None, meaning that the id is kept, in two cases:
    - The user assigned the id.
    - Both documents have the same id and title, and `keep_both` is false. The incoming document then
      overwrites the indexed one.
    """
    new, has_same_id = rewrite.new, rewrite.id == rewrite.stored_id
    if has_same_id and not keep_both and new.title and titles_agree(rewrite.stored.title, new.title):
        return None
    if normal_doi(rewrite.id) == rewrite.id:
        return derived_id(rewrite.id, new.title or new.text)
    is_digest = is_made_id(rewrite.id) and not normal_doi(rewrite.id)
    return derived_id(rewrite.id, new.text) if has_same_id and is_digest else None


def _match_apart(
    entries: Shards, segments: list[Segment], keep_both: bool
) -> tuple[Shards, pa.Table, Matches]:
    """Match a corpus's documents (`entries`) with the documents in an index (`segments`).

    A document gets a new id if its DOI belongs to a different paper in the index. Return the documents after
    that renaming, a table of their ids and content hashes, and the matches.
    """
    corpus = (entries.table(["id", "digest"]) if entries.count else ENTRY.empty_table()).combine_chunks()
    matches = match(entries, corpus, segments)
    if ids := {
        clash.id: new_id for clash in matches.other_papers if (new_id := _separate_id(clash, keep_both))
    }:
        renamed = Shards.concat(run_jobs(_rename_ids, [(shard,) for shard in entries.parts], ids))
        return _match_apart(renamed, segments, keep_both)
    return entries, corpus, matches


def _ids_to_remove(remove: Sequence[str], known: Sequence[pa.ChunkedArray]) -> pa.Array:
    """Return the document ids that the user gave to --remove. A DOI is added in its normalised form too.

    `known` has the ids in the corpus and in the index. Raise an error for an id that is in neither.
    """
    spellings = {given: {given, normal_doi(given) or given} for given in remove}
    unwanted = pa.array(set().union(*spellings.values()), pa.string())
    found = {found_id for ids in known for found_id in ids.filter(_is_in(ids, unwanted)).to_pylist()}
    if unknown := [given for given, ids in spellings.items() if found.isdisjoint(ids)]:
        raise SilversmithError(f"--remove: the index has no document {min(unknown)!r}. Check the id.")
    return unwanted


@step.coordinator("changes")
def find_changes(
    entries: Shards,
    stored: list[StoredSegment],
    keep_others: bool,
    remove: Sequence[str],
    keep_texts: bool,
    other_ids: Sequence[str] = (),
) -> Changes:
    """Compare a corpus with an index, and return which documents to add, replace and remove.

    With `keep_others`, indexed documents that the corpus lacks stay in the index. With `keep_texts`, a record
    that lacks the title or the text does not replace an indexed document that has it. `other_ids` may be
    among those to `remove` although no document has them.
    """
    if not (stored or remove):
        return Changes(entries, [], [], entries.count)
    opened = [segment.open() for segment in stored]
    entries, corpus, matches = _match_apart(entries, opened, keep_others and keep_texts)
    unwanted = _ids_to_remove(
        remove,
        [
            corpus["id"],
            pa.chunked_array([other_ids], pa.string()),
            *(part.table["id"].filter(part.live) for part in opened),
        ],
    )
    # These masks have an item for each document of the corpus, and one spare item at the end. A stored
    # document with no match has the position -1, which selects that spare item.
    has_known_text, is_unchanged, is_ignored = np.zeros((3, len(corpus) + 1), bool)
    is_unwanted = np.append(_is_in(corpus["id"], unwanted), False)
    is_ignored[[rewrite.position for rewrite in matches.incomplete if keep_texts]] = True
    segments, replaced, gone, others_kept = [], [], list[str](), 0
    for stored_segment, segment, positions in zip(stored, opened, matches.positions, strict=True):
        # The masks below have an item for each stored document of this segment.
        in_corpus = positions >= 0
        to_remove = segment.live & (_is_in(segment.table["id"], unwanted) | is_unwanted[positions])
        old_digests = segment.table["digest"]
        new_digests = corpus["digest"].take(pa.array(positions, mask=~in_corpus)).fill_null("")
        same = in_corpus & (pc.equal(old_digests, new_digests).to_numpy() | is_ignored[positions])
        same_text = in_corpus & pc.equal(text_digests(old_digests), text_digests(new_digests)).to_numpy()
        stays = (same | (segment.live & ~in_corpus & keep_others)) & ~to_remove

        has_known_text[positions[same_text]] = is_unchanged[positions[same]] = True
        is_unwanted[positions[to_remove & in_corpus]] = True
        gone += segment.table["id"].filter(segment.live & ~(in_corpus | stays | to_remove)).to_pylist()
        others_kept += int((stays & ~in_corpus).sum())
        drop("removed", int(to_remove.sum()))
        segments.append(replace(stored_segment, removed=tuple(np.flatnonzero(~stays).tolist())))
        replaced.append(tuple(np.flatnonzero(in_corpus & ~same & ~to_remove).tolist()))
    drop("no longer in the corpus", len(gone))
    is_fresh = (~is_unchanged & ~is_unwanted)[:-1]
    changes = Changes(
        fresh=_filter_entries(entries, is_fresh),
        segments=segments,
        replaced=replaced,
        added=int((is_fresh & ~has_known_text[:-1]).sum()),
        gone=gone,
        other_papers=[rewrite for rewrite in matches.other_papers if is_fresh[rewrite.position]],
        texts_kept=int(is_ignored.sum()),
        others_kept=others_kept,
    )
    if not changes.documents:
        raise SilversmithError("That would leave no document in the index. Delete its folder instead.")
    return changes


@step.map_reduce(ENTRY, "id", "id")
def keep_vectors(key: str, fresh: list[Row], old: list[Row], passage_words: int) -> Iterator[Row]:
    """Give a changed document its old vectors if only its metadata changed, to save encoding it again.

    `fresh` has the new version of the document with the id `key`, and `old` has the indexed version. The
    vectors are reused if the two have the same passage texts.
    """
    for entry in fresh:
        old_texts = passage_texts(old[0]) if old and old[0]["encoded_by"] else None
        splits = split_passages(entry["text"], passage_words), earlier_passages(entry["text"])
        if same := [split for split in splits if passage_texts(entry | {"passages": split}) == old_texts]:
            entry |= {"passages": same[0], "encoded_by": old[0]["encoded_by"], "vectors": old[0]["vectors"]}
        yield entry


def fresh_entries(changes: Changes, encoder: DocumentEncoder | None, rows: int) -> Shards:
    """Return the documents that an index update adds or changes, with any old vectors that are still valid.

    Vectors are reused only if the model has a transformer. With static embeddings, encoding a document again
    is faster than looking up its old vectors.
    """
    if not (encoder and encoder.is_neural and any(changes.replaced)):
        return changes.fresh
    old = read_documents(list(zip(changes.segments, changes.replaced, strict=True)), rows)
    return keep_vectors.named(keep_vectors.name, shard_rows=rows)(changes.fresh, old, encoder.passage_words)
