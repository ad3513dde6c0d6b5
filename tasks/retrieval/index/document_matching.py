"""Find the entry of a corpus that stands for each document of an index."""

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
    are_different_papers,
    credits_of,
    doi_of,
    letters,
    real_text,
)
from silversmith.tasks.retrieval.index.migrations import EARLIER_MADE_ID, earlier_texts

_COLUMNS = ["id", "title", "text", "fields"]
_OPENING_LETTERS = 30


class Rewrite(NamedTuple):
    """The corpus's entry at `place` stands for a stored document, and has another title or text."""

    id: str
    stored_id: str
    place: int
    stored: PaperText
    new: PaperText


@dataclass
class Matches:
    """For each segment, `places` has the place in the corpus of each document's entry, or -1.

    In `other_papers` the id is now another paper's, and in `without_text` the entry lacks the stored text.
    """

    places: list[np.ndarray]
    other_papers: list[Rewrite] = field(default_factory=list)
    without_text: list[Rewrite] = field(default_factory=list)


def text_digests(digests: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.list_element(pc.split_pattern(digests, " "), 0)


def _places_in(values: pa.ChunkedArray, others: pa.ChunkedArray) -> np.ndarray:
    return pc.index_in(values, others).fill_null(-1).to_numpy().astype(np.int64)


def _spelled_as(ids: pa.ChunkedArray, pattern: str) -> np.ndarray:
    return pc.match_substring_regex(ids, pattern).to_numpy()


def _stored_rows(segment: Segment, wanted: np.ndarray) -> Iterator[tuple[int, Row]]:
    first = 0
    for batch in segment.table.select(_COLUMNS).to_batches():
        numbers = np.flatnonzero(wanted[first : first + len(batch)])
        yield from zip((first + numbers).tolist(), batch.take(numbers).to_pylist(), strict=True)
        first += len(batch)


def _corpus_rows(entries: Shards, wanted: np.ndarray) -> Iterator[tuple[int, Row]]:
    for first, shard in entries.placed():
        if len(numbers := np.flatnonzero(wanted[first : first + shard.count])):
            rows = shard.table(_COLUMNS).take(numbers).to_pylist()
            yield from zip((first + numbers).tolist(), rows, strict=True)


def _wording(row: Row) -> PaperText:
    return PaperText(row["title"], row["text"])


def _content(title: str, text: str) -> int:
    return hash(letters(title + without_title(title, text)))


def _opening(text: str) -> int:
    return hash(letters(text[: 10 * _OPENING_LETTERS])[:_OPENING_LETTERS])


class _Newcomers:
    """The entries whose made ids the index lacks. It may hold them all the same, under other made ids."""

    def __init__(self, rows: Iterator[tuple[int, Row]]) -> None:
        self.openings = set[int]()
        self.by_doi, self.by_content = dict[str, int](), dict[int, list[int]]()
        self.details = dict[int, list[str]]()
        for place, row in rows:
            title, text, fields = row["title"], row["text"], json.loads(row["fields"])
            self.openings |= {_opening(title or text), _opening(text or title)}
            self.details[place] = [doi_of(fields) or "", *credits_of(fields)]
            self.by_doi[row["id"]] = place
            # A stored document lacks its title if the column's name was not known when it was indexed.
            for content in {_content(title, text), _content("", text or title)}:
                self.by_content.setdefault(content, []).append(place)

    def place_of(self, stored: Row) -> int:
        """The entry with this document's content, unless its DOI, authors or year differ; else its DOI's."""
        title, text = _wording(stored)
        if self.openings.isdisjoint({_opening(title or text), _opening(text or title)}):
            return -1
        fields = json.loads(stored["fields"])
        details = [doi_of(fields) or "", *credits_of(fields)]
        for own_text in earlier_texts(text, fields):
            for place in self.by_content.get(_content(title, own_text), ()):
                pairs = zip(details, self.details[place], strict=True)
                if all(own == other for own, other in pairs if own and other):
                    return place
        return self.by_doi.get(details[0], -1)


def _match_by_content(entries: Shards, new: pa.Table, segments: Sequence[Segment], matches: Matches) -> None:
    """A made id is no part of a paper: it follows from the columns, and from the release that made it."""
    is_newcomer = _spelled_as(new["id"], MADE_ID).copy()
    for places in matches.places:
        is_newcomer[places[places >= 0]] = False
    if not is_newcomer.any():
        return
    newcomer_places, newcomers = np.flatnonzero(is_newcomer), None
    for segment, places in zip(segments, matches.places, strict=True):
        has_made_id = _spelled_as(segment.table["id"], f"{MADE_ID}|{EARLIER_MADE_ID}")
        unmatched = segment.live & (places < 0) & has_made_id
        found = _places_in(segment.table["digest"], new["digest"].filter(is_newcomer))
        identical = unmatched & (found >= 0)
        places[identical] = newcomer_places[found[identical]]
        for number, row in _stored_rows(segment, unmatched & ~identical):
            newcomers = newcomers or _Newcomers(_corpus_rows(entries, is_newcomer))
            places[number] = newcomers.place_of(row)


def _compare_rewrites(entries: Shards, new: pa.Table, segments: Sequence[Segment], matches: Matches) -> None:
    """Look at each document whose entry has another title or text."""
    stored, wanted = dict[int, list[tuple[Segment, int]]](), np.zeros(len(new), bool)
    for segment, places in zip(segments, matches.places, strict=True):
        numbers = np.flatnonzero(places >= 0)
        before, now = segment.table["digest"].take(numbers), new["digest"].take(places[numbers])
        for number in numbers[pc.not_equal(text_digests(before), text_digests(now)).to_numpy()].tolist():
            stored.setdefault(int(places[number]), []).append((segment, number))
    wanted[list(stored)] = True
    for place, row in _corpus_rows(entries, wanted):
        for segment, number in stored[place]:
            old = segment.row(number)
            rewrite = Rewrite(row["id"], old["id"], place, _wording(old), _wording(row))
            if are_different_papers(rewrite.stored, rewrite.new):
                matches.other_papers.append(rewrite)
            elif real_text(rewrite.stored.text) and not real_text(rewrite.new.text):
                matches.without_text.append(rewrite)


def match(entries: Shards, new: pa.Table, segments: Sequence[Segment]) -> Matches:
    """Match the live documents by id, and else by content. `new` has the entries' ids and digests."""
    by_id = (np.where(segment.live, _places_in(segment.table["id"], new["id"]), -1) for segment in segments)
    matches = Matches(list(by_id))
    _match_by_content(entries, new, segments, matches)
    _compare_rewrites(entries, new, segments, matches)
    return matches
