"""For an update of an index, match each stored document with the same paper in the new corpus."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from silversmith.infra.engine import Row, Shards
from silversmith.models.retrieval.index.segment import Segment
from silversmith.models.retrieval.text.passages import without_title
from silversmith.tasks.retrieval.data.paper_ids import (
    MADE_ID,
    PaperText,
    alphanumerics,
    are_different_papers,
    authors_and_year,
    doi_of,
    unless_placeholder,
)
from silversmith.tasks.retrieval.index.migrations import EARLIER_MADE_ID, earlier_texts

_COLUMNS = ["id", "title", "text", "fields"]
_OPENING_LETTERS = 30


class Rewrite(NamedTuple):
    """A document whose title or text differs between an index and the corpus that is updating it.

    `stored` is the index's version, and `new` is the corpus's. `position` is the document's row number in the
    corpus.
    """

    id: str
    stored_id: str
    position: int
    stored: PaperText
    new: PaperText


@dataclass
class Matches:
    """The result of matching an index's stored documents with the documents of a new corpus.

    Attributes:
        positions: For each stored document, its row number in the corpus, or -1 if it has no match. There is
            one array for each segment of the index.
        other_papers: The matches that turn out to be different papers.
        incomplete: The matches where the index has a title or a text that the corpus lacks.
    """

    positions: list[np.ndarray]
    other_papers: list[Rewrite] = field(default_factory=list)
    incomplete: list[Rewrite] = field(default_factory=list)


def text_digests(digests: pa.ChunkedArray) -> pa.ChunkedArray:
    """Extract the hash of the title and text from each document's digest.

    A digest is a string of the form "<hash of title and text> <hash of metadata>".
    """
    return pc.list_element(pc.split_pattern(digests, " "), 0)


def _positions_in(values: pa.ChunkedArray, others: pa.ChunkedArray) -> np.ndarray:
    return pc.index_in(values, others).fill_null(-1).to_numpy().astype(np.int64)


def _matches(ids: pa.ChunkedArray, pattern: str) -> np.ndarray:
    return pc.match_substring_regex(ids, pattern).to_numpy()


def _stored_rows(segment: Segment, wanted: np.ndarray) -> Iterator[tuple[int, Row]]:
    """Yield (row number, row) for the documents of an index segment that the mask `wanted` selects."""
    first = 0
    for batch in segment.table.select(_COLUMNS).to_batches():
        numbers = np.flatnonzero(wanted[first : first + len(batch)])
        yield from zip((first + numbers).tolist(), batch.take(numbers).to_pylist(), strict=True)
        first += len(batch)


def _corpus_rows(entries: Shards, wanted: np.ndarray) -> Iterator[tuple[int, Row]]:
    """Yield (row number, row) for the corpus's documents (`entries`) that the mask `wanted` selects."""
    for first, shard in entries.with_first_rows():
        if len(numbers := np.flatnonzero(wanted[first : first + shard.count])):
            rows = shard.table(_COLUMNS).take(numbers).to_pylist()
            yield from zip((first + numbers).tolist(), rows, strict=True)


def _paper_text(row: Row) -> PaperText:
    return PaperText(row["title"], row["text"])


def _content_hash(title: str, text: str) -> int:
    return hash(alphanumerics(title + without_title(title, text)))


def _opening_hash(text: str) -> int:
    return hash(alphanumerics(text[: 10 * _OPENING_LETTERS])[:_OPENING_LETTERS])


class _NewEntries:
    """A lookup, by content or DOI, of the documents in a new corpus whose ids are not in the index.

    It holds only documents that came without an id, and were given a DOI or a content hash as one. Such an id
    can change between runs, so the index may have the same paper under another id.
    """

    def __init__(self, rows: Iterator[tuple[int, Row]]) -> None:
        self.openings = set[int]()
        self.by_doi, self.by_content = dict[str, int](), dict[int, list[int]]()
        self.details = dict[int, list[str]]()
        for position, row in rows:
            title, text, fields = row["title"], row["text"], json.loads(row["fields"])
            self.openings |= {_opening_hash(title or text), _opening_hash(text or title)}
            self.details[position] = [doi_of(fields) or "", *authors_and_year(fields)]
            self.by_doi[row["id"]] = position
            # Also match by the text alone: the document may have been indexed without its title column.
            for content in {_content_hash(title, text), _content_hash("", text or title)}:
                self.by_content.setdefault(content, []).append(position)

    def position_of(self, stored: Row) -> int:
        """Return the row number in the new corpus of an indexed document (`stored`), or -1 if absent.

        The best match is a row with the same title and text, whose DOI, authors and year do not conflict.
        Failing that, a row with the same DOI is taken. The search is skipped if no new title or text begins
        like this document's.
        """
        title, text = _paper_text(stored)
        if self.openings.isdisjoint({_opening_hash(title or text), _opening_hash(text or title)}):
            return -1
        fields = json.loads(stored["fields"])
        details = [doi_of(fields) or "", *authors_and_year(fields)]
        for candidate_text in earlier_texts(text, fields):
            for position in self.by_content.get(_content_hash(title, candidate_text), ()):
                pairs = zip(details, self.details[position], strict=True)
                if all(detail == other for detail, other in pairs if detail and other):
                    return position
        return self.by_doi.get(details[0], -1)


def _match_by_content(
    entries: Shards, corpus: pa.Table, segments: Sequence[Segment], matches: Matches
) -> None:
    """For an index update, match by content the indexed documents whose ids are not in the new corpus.

    This applies only to auto-generated ids, which come from the DOI or the content when the input has no ids.
    A generated id can change while the paper stays the same, for example when the input gains a DOI column.
    `matches` is updated in place.
    """
    is_new = _matches(corpus["id"], MADE_ID).copy()
    for positions in matches.positions:
        is_new[positions[positions >= 0]] = False
    if not is_new.any():
        return
    new_positions, new_entries = np.flatnonzero(is_new), None
    for segment, positions in zip(segments, matches.positions, strict=True):
        has_made_id = _matches(segment.table["id"], f"{MADE_ID}|{EARLIER_MADE_ID}")
        unmatched = segment.live & (positions < 0) & has_made_id
        found = _positions_in(segment.table["digest"], corpus["digest"].filter(is_new))
        identical = unmatched & (found >= 0)
        positions[identical] = new_positions[found[identical]]
        for number, row in _stored_rows(segment, unmatched & ~identical):
            new_entries = new_entries or _NewEntries(_corpus_rows(entries, is_new))
            positions[number] = new_entries.position_of(row)


def _lacks_a_part(rewrite: Rewrite) -> bool:
    """Return whether the new record has no title or no text, where the index has one."""
    pairs = zip(rewrite.stored, rewrite.new, strict=True)
    return any(unless_placeholder(stored) and not unless_placeholder(new) for stored, new in pairs)


def _compare_rewrites(
    entries: Shards, corpus: pa.Table, segments: Sequence[Segment], matches: Matches
) -> None:
    """For an index update, check the documents whose title or text differs from the indexed version.

    A document that is now a different paper altogether is added to `matches.other_papers`. A document whose
    title or text is in the index but missing from the new corpus is added to `matches.incomplete`.
    """
    stored, wanted = dict[int, list[tuple[Segment, int]]](), np.zeros(len(corpus), bool)
    for segment, positions in zip(segments, matches.positions, strict=True):
        numbers = np.flatnonzero(positions >= 0)
        before, now = segment.table["digest"].take(numbers), corpus["digest"].take(positions[numbers])
        for number in numbers[pc.not_equal(text_digests(before), text_digests(now)).to_numpy()].tolist():
            stored.setdefault(int(positions[number]), []).append((segment, number))
    wanted[list(stored)] = True
    for position, row in _corpus_rows(entries, wanted):
        for segment, number in stored[position]:
            old = segment.row(number)
            rewrite = Rewrite(row["id"], old["id"], position, _paper_text(old), _paper_text(row))
            if are_different_papers(rewrite.stored, rewrite.new):
                matches.other_papers.append(rewrite)
            elif _lacks_a_part(rewrite):
                matches.incomplete.append(rewrite)


def match(entries: Shards, corpus: pa.Table, segments: Sequence[Segment]) -> Matches:
    """Match the index's documents with those of a new corpus: by id, or failing that by content.

    `entries` has the new documents in full. `corpus` has the same documents, with only their ids and content
    hashes. `segments` has the index's documents.
    """
    by_id = (
        np.where(segment.live, _positions_in(segment.table["id"], corpus["id"]), -1) for segment in segments
    )
    matches = Matches(list(by_id))
    _match_by_content(entries, corpus, segments, matches)
    _compare_rewrites(entries, corpus, segments, matches)
    return matches
