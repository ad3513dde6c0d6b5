"""Choose a reproducible random sample of the papers.

Each paper's id is hashed with the seed to a number between 0 and 1, called the paper's "draw". The papers
with the lowest draws form the sample.

A paper may span several input records, and merging records is costly. So for a large input, records are
merged only for the sampled papers and the papers that they cite.
"""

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

# A paper may span several input records. To sample a few papers, filtering the records before merging them
# into papers saves time. If the sample needs more than this fraction of the records, merging all the records
# first is cheaper.
_LARGEST_PART = 0.5


def _matching_keys(record: Row, text_column: str) -> list[str]:
    """Return a paper's id and hashes of its title and abstract, for matching it with a benchmark's papers.

    `--exclude` keeps a benchmark's papers out of training. The hashes are needed because the benchmark may
    have the same paper under another id.
    """
    title = tidy(record["title"])
    texts = (title, without_title(title, tidy_abstract(record[text_column])))
    return [record["id"], *(text_key(text) for text in texts if len(text.split()) >= 4)]


@lru_cache(maxsize=1)
def _excluded_keys(excluded: Shards) -> frozenset[str]:
    return frozenset(key for row in excluded.rows() for key in _matching_keys(row, "text"))


@dataclass(frozen=True)
class Eligibility:
    """A callable that tells whether a paper may be sampled for training.

    The paper must pass `filters`. It must also not be in `excluded`, which has the benchmark documents that
    `--exclude` keeps out of training.
    """

    filters: PaperFilters
    excluded: Shards

    def excludes(self, paper: Row) -> bool:
        """Return whether the paper is in a benchmark that `--exclude` keeps out of the training data."""
        excluded = self.excluded
        return bool(excluded.parts) and not _excluded_keys(excluded).isdisjoint(
            _matching_keys(paper, "abstract")
        )

    def passes_filters(self, paper: Row) -> bool:
        """Return whether the paper passes the filters on year and on field of study."""
        filters, year = self.filters, paper["year"]
        in_years = year is not None and (filters.min_year or year) <= year <= (filters.max_year or year)
        if (filters.min_year or filters.max_year) and not in_years:
            return False
        wanted = {field.casefold() for field in filters.fields}
        return paper["sampled"] and (
            not wanted or any(field.casefold() in wanted for field in paper["fields"])
        )

    def __call__(self, paper: Row) -> bool:
        return self.passes_filters(paper) and not self.excludes(paper)


@step("sample-size")
def draw_threshold(papers: Shards, eligibility: Eligibility, size: int) -> tuple[float, int]:
    """Return the cut-off that gives a sample of `size` eligible papers, and the actual size of that sample.

    A paper is sampled if its draw, a hash of its id between 0 and 1, is at most the cut-off. If too few
    papers are eligible, the cut-off is 1 and the sample is smaller.
    """
    columns = [
        "id",
        "year",
        "fields",
        "sampled",
        *(["title", "abstract"] if eligibility.excluded.parts else []),
    ]
    draws = (
        draw(eligibility.filters.seed, paper["id"]) for paper in papers.rows(columns) if eligibility(paper)
    )
    lowest = heapq.nsmallest(size, draws)
    return lowest[-1] if len(lowest) == size else 1.0, len(lowest)


@step.per_shard(PAPER, "sample", may_be_empty=True)
def mark_sample(papers: list[Row], eligibility: Eligibility, share: float) -> Iterator[Row]:
    """Set each paper's column `sampled`, which says whether the paper is in the random sample.

    `share` is the sampling rate: an eligible paper is sampled if its id hashes to at most `share`, on a scale
    from 0 to 1. Papers that `--exclude` names are dropped. Other unsampled papers stay, because sampled ones
    may cite them.
    """
    for paper in papers:
        if eligibility.excludes(paper):
            drop("in --exclude")
        else:
            is_drawn = draw(eligibility.filters.seed, paper["id"]) <= share
            yield paper | {"sampled": is_drawn and eligibility.passes_filters(paper)}


@step.coordinator("draw")
def draw_records(records: Shards, seed: int, share: float) -> Shards:
    """Keep a random subset of the records. `share` is the approximate fraction to keep.

    Records are chosen by a hash of their id, so the records of one paper are kept or dropped together.
    """
    drawn = scan.filter_shards(records, scan.sample_table, "id", [seed], share)
    drop("outside the sample", records.count - drawn.count)
    return drawn


def _hashes(ids: pa.ChunkedArray) -> np.ndarray:
    from pandas.util import hash_array

    return hash_array(ids.to_numpy(), categorize=False)


@step("cited ids")
def cited_ids(papers: Shards, searches: Shards) -> Folder:
    """Collect the ids of the papers that a sampled paper cites or that a logged search returned.

    Return a folder with the file ids.npy, a sorted array of the ids' hashes.
    """
    tables = (shard.table(["sampled", "references"]) for shard in chain(papers.parts, searches.parts))
    hashes = [_hashes(pc.list_flatten(table["references"].filter(table["sampled"]))) for table in tables]
    np.save((folder := new_folder()) / "ids.npy", np.unique(np.concatenate(hashes)))
    return keep_folder(folder)


def _cited(records: pa.Table, ids: Folder, seed: int, share: float) -> pa.Table:
    """Keep the records of cited papers that the random sample missed.

    The folder `ids` has the hashed ids of all cited papers. `seed` and `share` are the seed and the sampling
    rate with which the sample was chosen.
    """
    wanted, hashes = np.load(ids.local() / "ids.npy", mmap_mode="r"), _hashes(records["id"])
    cited = records.filter(wanted.searchsorted(hashes, "right") > wanted.searchsorted(hashes))
    return cited.filter(~scan.sample_mask(cited, "id", [seed], share))


@step.coordinator("find cited")
def cited_records(records: Shards, ids: Folder, seed: int, share: float) -> Shards:
    """Return the records of cited papers that the random sample missed, filtering them on the workers.

    The folder `ids` has the hashed ids of all cited papers. `seed` and `share` are the seed and the sampling
    rate with which the sample was chosen.
    """
    return scan.filter_shards(records, _cited, ids, seed, share)


def _with_cited(
    marked: Shards, records: Shards, searches: Shards, eligibility: Eligibility, share: float
) -> Shards:
    """Extend a sample with the papers that it cites, and with those that logged searches returned.

    `marked` has a random subset of the papers, chosen at the sampling rate `share`. The papers to add are
    taken from `records`, the whole input.
    """
    others = cited_records(records, cited_ids(marked, searches), eligibility.filters.seed, share)
    if others.count:
        others = join.named("join cited", may_be_empty=True)(parse_cited(others))
    # The -1 is a sampling rate that selects no paper. So `mark_sample` marks none of these papers as sampled,
    # and only drops those that `--exclude` names.
    return Shards.concat([marked, mark_sample.named("exclude cited")(others, eligibility, -1.0)])


def _sample_part(
    records: Shards, searches: Shards, eligibility: Eligibility, size: int | None, fraction: float
) -> Shards | None:
    """Sample papers from a random subset of the records, to avoid merging all the records into papers.

    The filters reject an unknown fraction of the papers, so the subset is enlarged until the sample is full.
    Return None if that would take half of the records or more.

    The result has the sample, the papers that it cites, and enough other papers to serve as negatives.
    """
    share = min(fraction, scan.next_sampling_rate(1, records.count, size or records.count))
    share = max(share, scan.FEW_ROWS / records.count)
    while share < _LARGEST_PART:
        papers = join(parse_papers(draw_records(records, eligibility.filters.seed, share)))
        threshold, found = draw_threshold(papers, eligibility, size) if size else (1.0, 0)
        if not size or found == size or share >= fraction:
            marked = mark_sample(papers, eligibility, min(threshold, fraction))
            return _with_cited(marked, records, searches, eligibility, share) if marked.count else marked
        share = min(scan.next_sampling_rate(share, found, size), fraction)
    return None


def _sample_whole(records: Shards, eligibility: Eligibility, size: int | None, fraction: float) -> Shards:
    """Merge all the records into papers, and set the column `sampled` on a random sample of the papers."""
    papers = join(parse_papers(records))
    if size is not None and size < papers.count:
        few = scan.thin(papers, size, "id", eligibility, [eligibility.filters.seed])
        fraction = min(fraction, draw_threshold(few, eligibility, size)[0])
    return mark_sample(papers, eligibility, fraction)


def sample(
    records: Shards, searches: Shards, eligibility: Eligibility, size: int | None, fraction: float
) -> Shards:
    """Merge the records that share an id into papers, and choose a random sample of the eligible papers.

    The column `sampled` marks the chosen papers. The result also has papers outside the sample, because
    sampled ones may cite them.
    """
    choice = eligibility, size, fraction
    marked = _sample_part(records, searches, *choice) or _sample_whole(records, *choice)
    if not any(paper["sampled"] for paper in marked.rows(["sampled"])):
        raise SilversmithError(
            f"None of the papers of {records.count:,} records is in the sample. Loosen --fraction, "
            "--exclude, or the filters on year and field of study, which a paper without a year or a field "
            "never passes."
        )
    return marked
