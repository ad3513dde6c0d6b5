"""The distributed joins that mine training triplets (query, positive, negative) by the FRIEREN method.

They look up the cited papers, choose each triplet's papers by id, and then fetch those papers' texts.
"""

import heapq
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from silversmith.errors import SilversmithError
from silversmith.infra.engine import Row, Shards, count_input, drop, step
from silversmith.infra.engine.hashing import draw
from silversmith.models.retrieval.text.passages import with_title
from silversmith.tasks.common.dataset.holdout import is_same_text, text_key
from silversmith.tasks.common.dataset.scan import scan, thin
from silversmith.tasks.common.dataset.selection import select
from silversmith.tasks.retrieval.config import Mining
from silversmith.tasks.retrieval.data.papers import DOCUMENT_WORDS, citations
from silversmith.tasks.retrieval.frieren.triplets import ROLES, plan_triplets, usable_as

_NEGATIVE_POOL_SIZE = 20_000
_EXAMPLES = 3


def _strings(*names: str, **more: pa.DataType) -> pa.Schema:
    """Return a schema with a column of strings for each of `names`, followed by the columns in `more`."""
    return pa.schema(dict.fromkeys(names, pa.string()) | more)


_USES = pa.struct(dict.fromkeys(("title", "abstract", "document"), pa.bool_()))
_PLAN = _strings(
    "source", "query", "positive_id", "negative_id", "query_id", "citing_id", "key", draw=pa.float64()
)
TRIPLET = _strings("source", *ROLES, "positive_id", "negative_id", "citing_id", "key", draw=pa.float64())


def _has_abstract(paper: Row) -> bool:
    return usable_as(paper)["abstract"]


@step("negatives")
def draw_negative_pool(papers: Shards, seed: int) -> list[str]:
    """Return the ids of up to 20,000 random papers with abstracts, to serve as negatives in training."""
    ids = (paper["id"] for paper in papers.rows(["id", "title", "abstract"]) if _has_abstract(paper))
    return heapq.nsmallest(_NEGATIVE_POOL_SIZE, ids, key=lambda paper_id: draw(seed, "others", paper_id))


def _uses_by_id(papers: pa.Table) -> pa.Table:
    uses = map(usable_as, papers.select(["title", "abstract"]).to_pylist())
    return pa.table({"key": papers["id"], "usable_as": pa.array(uses, _USES)})


@step.map_reduce(
    _strings("citing", "cited", usable_as=_USES),
    _uses_by_id,
    citations,
    citations,
    name="look-up",
    may_be_empty=True,
)
def look_up_cited(
    cited: str, found: list[Row], by_papers: list[Row], by_searches: list[Row]
) -> Iterator[Row]:
    """Join one cited paper to its citations, as a step in mining training triplets.

    `cited` is the paper's id, and `found` has the paper's row if the input contains it. `by_papers` has the
    citing papers, and `by_searches` has the logged searches that returned the paper. Yield a row for each
    citation or search, with flags for whether the cited paper's title and abstract are usable in training.
    """
    citing_ids = sorted(row["citing"] for row in (*by_papers, *by_searches))
    drop("cited paper is not in the input", 0 if found else len(citing_ids))
    return (
        {"citing": citing, "cited": cited, "usable_as": paper["usable_as"]}
        for paper in found
        for citing in citing_ids
    )


def _sampled_by_id(papers: pa.Table) -> pa.Table:
    """Prepare the sampled papers for a join on their id.

    Each abstract is replaced by a boolean that says whether there is one, so that less data is shuffled.
    """
    sampled = papers.filter(papers["sampled"])
    uses = _uses_by_id(sampled)
    has_abstract = pa.array(map(bool, sampled["abstract"].to_pylist()), pa.bool_())
    kept = {name: sampled[name] for name in ("id", "title", "keyphrases", "references", "groups")}
    return pa.table({**kept, "abstract": has_abstract, "key": uses["key"], "usable_as": uses["usable_as"]})


@step.map_reduce(_PLAN, _sampled_by_id, "id", "citing", name="choose")
def plan_all(
    key: str,
    papers: list[Row],
    searches: list[Row],
    references: list[Row],
    negative_pool: list[str],
    mining: Mining,
) -> Iterator[Row]:
    """Choose the training triplets of each paper and each logged search, as paper ids without their texts."""
    uses_of = {row["cited"]: row["usable_as"] for row in references}
    return (
        plan
        for paper in (*papers, *searches)
        for plan in plan_triplets(paper, uses_of, negative_pool, mining)
    )


def _texts_by_id(papers: pa.Table) -> pa.Table:
    return papers.select(["id", "title", "abstract"]).rename_columns({"id": "key"})


def _needed_papers(plans: pa.Table) -> pa.Table:
    """Return a row for each paper that a training triplet needs, so that a join can fetch its text.

    `plans` has the triplets, which so far name their papers only by id.
    """
    rows = [
        {"key": plan[f"{role}_id"], "plan": plan["key"], "role": role}
        for plan in plans.to_pylist()
        for role in ROLES
        if plan[f"{role}_id"]
    ]
    return pa.Table.from_pylist(rows, _strings("key", "plan", "role"))


@step.map_reduce(_strings("key", "role", "title", "abstract"), _texts_by_id, _needed_papers, name="fetch")
def fetch_texts(paper: str, texts: list[Row], needs: list[Row]) -> Iterator[Row]:
    """Yield a paper's title and abstract once for each training triplet that uses the paper.

    `texts` has the paper's row, and `needs` has a row for each use. Each output row has the triplet's key, so
    that the next join can bring a triplet's texts together.
    """
    wanted = sorted((need["plan"], need["role"]) for need in needs)
    return (texts[0] | {"key": plan, "role": role} for plan, role in wanted)


@step.map_reduce(TRIPLET, "key", "key")
def assemble(key: str, plans: list[Row], fetched: list[Row]) -> Iterator[Row]:
    """Complete one training triplet, by replacing its paper ids with the papers' texts.

    `plans` has the triplet, and `fetched` has the texts. The triplet is dropped if two of its papers turn out
    to be duplicates.
    """
    plan, texts = plans[0], {text["role"]: text for text in fetched}
    sides = texts["positive"], texts["negative"]
    # The positive and the negative both get their titles, or neither does. Otherwise a model could tell them
    # apart by the mere presence of a title.
    with_titles = plan["source"] != "title" and all(side["title"] for side in sides)
    positive, negative = (
        with_title(side["title"] if with_titles else "", side["abstract"]) for side in sides
    )
    query = plan["query"] or texts["query"]["title"]
    if is_same_text(sides[0]["abstract"], sides[1]["abstract"]):
        drop(f"{plan['source']}: negative is a copy of the positive")
    elif plan["query_id"] and text_key(query) in [text_key(side["title"]) for side in sides]:
        drop(f"{plan['source']}: one paper under two ids")
    else:
        filled_in = {"query": query, "positive": positive, "negative": negative}
        yield plan | filled_in | {"key": text_key(f"{query} {sides[0]['abstract']}")}


def _lowest_draws(frame: Any, most: int) -> Any:
    """Return a mask that keeps a random few of the rows with each key.

    The argument `most` limits the rows per key. The rows kept are those with the lowest values in the column
    `draw`, which holds random numbers.
    """
    return frame.groupby("key")["draw"].rank(method="first") <= most


def mine_triplets(papers: Shards, searches: Shards, mining: Mining, per_source: int) -> Shards:
    """Mine distinct (query, positive, negative) training triplets from papers and search logs.

    `mining.sources` lists the kinds of triplet, such as "title" and "co_citation". `per_source` limits the
    number of each kind.

    Triplets are first chosen as paper ids, and their texts are joined in last. An abstract is thus sent
    between workers once for each triplet, and not once for each citation.
    """
    candidates = thin(papers, _NEGATIVE_POOL_SIZE, "id", _has_abstract, [mining.seed, "others"])
    drawing_pool = draw_negative_pool.submit(candidates, mining.seed)
    references, negative_pool = look_up_cited(papers, papers, searches), drawing_pool.result()
    plans = plan_all.named("choose", may_be_empty=not negative_pool)(
        papers, searches, references, negative_pool, mining
    )
    if not plans.count:
        raise SilversmithError(
            f"None of the {papers.count:,} papers has an abstract of {DOCUMENT_WORDS} words. Semantic "
            "Scholar's s2orc_v2 and citations files have none, so give its abstracts and papers files too."
        )
    triplets = assemble(plans, fetch_texts(papers, plans))
    triplets = select.named("deduplicate")(
        triplets, ("key", "draw"), _lowest_draws, "duplicate triplet", (1,)
    )
    if triplets.count <= per_source:
        return triplets
    return select.named("cap")(
        triplets, ("source", "draw"), _lowest_draws, "over --per-source", (per_source,)
    )


@dataclass(frozen=True)
class SourceSummary:
    """The number of mined training triplets of one kind, such as "co_citation", and a few examples."""

    count: int
    examples: list[Row]


def _merged(summaries: Iterable[tuple[str, SourceSummary]]) -> dict[str, SourceSummary]:
    """Merge partial summaries into one for each kind of training triplet, such as "title".

    The counts are added up, and a few example triplets are kept. The choice of examples does not depend on
    the order of `summaries`.
    """
    totals = dict[str, SourceSummary]()
    for source, summary in summaries:
        total = totals.get(source, SourceSummary(0, []))
        examples = heapq.nsmallest(
            _EXAMPLES, total.examples + summary.examples, lambda triplet: triplet["key"]
        )
        totals[source] = SourceSummary(total.count + summary.count, examples)
    return totals


def _summarise_part(triplets: Shards) -> dict[str, SourceSummary]:
    return _merged((triplet["source"], SourceSummary(1, [triplet])) for triplet in triplets.rows())


@step.coordinator()
def summarise(triplets: Shards) -> dict[str, SourceSummary]:
    """Count the training triplets of each kind, such as "title" or "co_citation", and pick a few to show."""
    count_input(triplets.count)
    return _merged(item for part in scan(_summarise_part, triplets) for item in part.items())
