"""Choose the sample of the papers. Of a large input, only the sample and what it cites are joined."""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from silversmith.errors import SilversmithError
from silversmith.infra.engine import Folder, Row, Shards, drop, keep_folder, new_folder, step
from silversmith.infra.engine.hashing import draw
from silversmith.models.retrieval.text.passages import without_title
from silversmith.tasks.common.dataset import scan
from silversmith.tasks.common.dataset.holdout import text_key
from silversmith.tasks.retrieval.config import PaperFilters
from silversmith.tasks.retrieval.data.papers import PAPER, join, parse_cited, parse_papers, tidy_abstract
from silversmith.tasks.retrieval.frieren.citations import tidy

# Past this share of the records, looking for the others' ids costs more than joining them all.
_MOST_NARROWED = 0.5


def _keys(record: Row, text: str) -> list[str]:
    """A benchmark may know a paper by another id, so its title and its abstract count too."""
    title = tidy(record["title"])
    texts = (title, without_title(title, tidy_abstract(record[text])))
    return [record["id"], *(text_key(one) for one in texts if len(one.split()) >= 4)]


@lru_cache(maxsize=1)
def _excluded_keys(excluded: Shards) -> frozenset[str]:
    return frozenset(key for row in excluded.rows() for key in _keys(row, "text"))


@dataclass(frozen=True)
class Admission:
    """Called on a paper, it says whether that may be in the sample."""

    filters: PaperFilters
    excluded: Shards

    def excludes(self, paper: Row) -> bool:
        excluded = self.excluded
        return bool(excluded.parts) and not _excluded_keys(excluded).isdisjoint(_keys(paper, "abstract"))

    def passes(self, paper: Row) -> bool:
        filters, year = self.filters, paper["year"]
        in_time = year is not None and (filters.min_year or year) <= year <= (filters.max_year or year)
        if (filters.min_year or filters.max_year) and not in_time:
            return False
        wanted = {field.casefold() for field in filters.fields}
        return paper["sampled"] and (not wanted or any(one.casefold() in wanted for one in paper["fields"]))

    def __call__(self, paper: Row) -> bool:
        return self.passes(paper) and not self.excludes(paper)


@step()
def sample_size(papers: Shards, admission: Admission, size: int) -> tuple[float, int]:
    """The share of the draws that makes a sample of this size, and how many of that size there are."""
    columns = [
        "id",
        "year",
        "fields",
        "sampled",
        *(["title", "abstract"] if admission.excluded.parts else []),
    ]
    draws = (draw(admission.filters.seed, paper["id"]) for paper in papers.rows(columns) if admission(paper))
    lowest = heapq.nsmallest(size, draws)
    return lowest[-1] if len(lowest) == size else 1.0, len(lowest)


@step.per_shard(PAPER, "sample", may_be_empty=True)
def mark_sample(papers: list[Row], admission: Admission, share: float) -> Iterator[Row]:
    """Keep all papers but the excluded, for looking up, with `sampled` true for those of the sample."""
    for paper in papers:
        if admission.excludes(paper):
            drop("in --exclude")
        else:
            is_drawn = draw(admission.filters.seed, paper["id"]) <= share
            yield paper | {"sampled": is_drawn and admission.passes(paper)}


@step.coordinator("draw")
def draw_records(records: Shards, seed: int, share: float) -> Shards:
    """The records of the papers that could be in the sample."""
    drawn = scan.kept(records, scan.drawn, "id", [seed], share)
    drop("outside the sample", records.count - drawn.count)
    return drawn


def _hashes(ids: pa.ChunkedArray) -> np.ndarray:
    from pandas.util import hash_array

    return hash_array(ids.to_numpy(), categorize=False)


@step("cited ids")
def cited_ids(papers: Shards, searches: Shards) -> Folder:
    """The sorted hashes of the ids that the sample cites, and of the searches' results."""
    tables = (shard.table(["sampled", "references"]) for shard in chain(papers.parts, searches.parts))
    hashes = [_hashes(pc.list_flatten(table["references"].filter(table["sampled"]))) for table in tables]
    np.save((folder := new_folder()) / "ids.npy", np.unique(np.concatenate(hashes)))
    return keep_folder(folder)


def _cited(records: pa.Table, ids: Folder, seed: int, share: float) -> pa.Table:
    wanted, own = np.load(ids.local() / "ids.npy", mmap_mode="r"), _hashes(records["id"])
    cited = records.filter(wanted.searchsorted(own, "right") > wanted.searchsorted(own))
    return cited.filter(~scan.drawn_within(cited, "id", [seed], share))


@step.coordinator("find cited")
def cited_records(records: Shards, ids: Folder, seed: int, share: float) -> Shards:
    """The records with these ids, but for those that were drawn."""
    return scan.kept(records, _cited, ids, seed, share)


def _with_cited(
    marked: Shards, records: Shards, searches: Shards, admission: Admission, share: float
) -> Shards:
    """Add the papers that the sample and the searches refer to, from beyond this `share` of the draws."""
    others = cited_records(records, cited_ids(marked, searches), admission.filters.seed, share)
    if others.count:
        others = join.named("join cited", may_be_empty=True)(parse_cited(others))
    return Shards.joined([marked, mark_sample.named("exclude cited")(others, admission, -1.0)])


def _narrowed(
    records: Shards, searches: Shards, admission: Admission, size: int | None, fraction: float
) -> Shards | None:
    """The sample, what it cites, and enough others to draw negatives from. None if that is most papers.

    Filters leave an unknown share of the papers, so more are drawn until the sample is full.
    """
    share = min(fraction, scan.widened(1, records.count, size or records.count))
    share = max(share, scan.FEW_ROWS / records.count)
    while share < _MOST_NARROWED:
        papers = join(parse_papers(draw_records(records, admission.filters.seed, share)))
        cut, found = sample_size(papers, admission, size) if size else (1.0, 0)
        if not size or found == size or share >= fraction:
            marked = mark_sample(papers, admission, min(cut, fraction))
            return _with_cited(marked, records, searches, admission, share) if marked.count else marked
        share = min(scan.widened(share, found, size), fraction)
    return None


def _whole(records: Shards, admission: Admission, size: int | None, fraction: float) -> Shards:
    papers = join(parse_papers(records))
    if size is not None and size < papers.count:
        few = scan.thin(papers, size, "id", admission, [admission.filters.seed])
        fraction = min(fraction, sample_size(few, admission, size)[0])
    return mark_sample(papers, admission, fraction)


def sample(
    records: Shards, searches: Shards, admission: Admission, size: int | None, fraction: float
) -> Shards:
    """Papers, with `sampled` true for those of the sample. The others are there to be looked up."""
    choice = admission, size, fraction
    marked = _narrowed(records, searches, *choice) or _whole(records, *choice)
    if not any(paper["sampled"] for paper in marked.rows(["sampled"])):
        raise SilversmithError(
            f"None of the papers of {records.count:,} records is in the sample. Loosen --fraction, "
            "--exclude, or the filters on year and field of study, which a paper without a year or a field "
            "never passes."
        )
    return marked
