"""The joins that turn papers into triplets."""

import heapq
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from silversmith.errors import SilversmithError
from silversmith.infra.engine import Row, Shards, count_input, drop, step
from silversmith.infra.engine.hashing import draw
from silversmith.models.retrieval.text.passages import document
from silversmith.tasks.common.dataset.holdout import is_same_text, text_key
from silversmith.tasks.common.dataset.scan import scan, thin
from silversmith.tasks.common.dataset.selection import select
from silversmith.tasks.retrieval.config import Mining
from silversmith.tasks.retrieval.data.papers import DOCUMENT_WORDS, citations
from silversmith.tasks.retrieval.frieren.triplets import plan_triplets, qualities

_OTHERS = 20_000
_ROLES = ("query", "positive", "negative")
_EXAMPLES = 3


def _strings(*names: str, **more: pa.DataType) -> pa.Schema:
    return pa.schema(dict.fromkeys(names, pa.string()) | more)


_QUALITIES = pa.struct(dict.fromkeys(("title", "abstract", "document"), pa.bool_()))
_PLAN = _strings(
    "source", "query", "positive_id", "negative_id", "query_id", "citing_id", "key", draw=pa.float64()
)
TRIPLET = _strings("source", *_ROLES, "positive_id", "negative_id", "citing_id", "key", draw=pa.float64())


def _has_abstract(paper: Row) -> bool:
    return qualities(paper)["abstract"]


@step()
def negatives(papers: Shards, seed: int) -> list[str]:
    """A bounded sample of the papers with abstracts, for triplets that have no hard negative."""
    ids = (paper["id"] for paper in papers.rows(["id", "title", "abstract"]) if _has_abstract(paper))
    return heapq.nsmallest(_OTHERS, ids, key=lambda one: draw(seed, "others", one))


def _with_qualities(papers: pa.Table) -> pa.Table:
    found = map(qualities, papers.select(["title", "abstract"]).to_pylist())
    return pa.table({"key": papers["id"], "qualities": pa.array(found, _QUALITIES)})


@step.map_reduce(
    _strings("citing", "cited", qualities=_QUALITIES),
    _with_qualities,
    citations,
    citations,
    may_be_empty=True,
)
def look_up(cited: str, found: list[Row], by_papers: list[Row], by_searches: list[Row]) -> Iterator[Row]:
    """Join each citation with what its cited paper can stand as."""
    citing = sorted(row["citing"] for row in (*by_papers, *by_searches))
    drop("cited paper is not in the input", 0 if found else len(citing))
    return (
        {"citing": one, "cited": cited, "qualities": paper["qualities"]} for paper in found for one in citing
    )


def _sampled(papers: pa.Table) -> pa.Table:
    """An abstract need not travel: it is enough to know that there is one."""
    sampled = papers.filter(papers["sampled"])
    brief = _with_qualities(sampled)
    has_abstract = pa.array(map(bool, sampled["abstract"].to_pylist()), pa.bool_())
    kept = {name: sampled[name] for name in ("id", "title", "keyphrases", "references", "groups")}
    return pa.table({**kept, "abstract": has_abstract, "key": brief["key"], "qualities": brief["qualities"]})


@step.map_reduce(_PLAN, _sampled, "id", "citing")
def choose(
    key: str, papers: list[Row], searches: list[Row], references: list[Row], others: list[str], mining: Mining
) -> Iterator[Row]:
    """Choose the triplets of each paper and each search, by id."""
    found = {row["cited"]: row["qualities"] for row in references}
    return (plan for paper in (*papers, *searches) for plan in plan_triplets(paper, found, others, mining))


def _texts(papers: pa.Table) -> pa.Table:
    return papers.select(["id", "title", "abstract"]).rename_columns({"id": "key"})


def _needs(plans: pa.Table) -> pa.Table:
    rows = [
        {"key": plan[f"{role}_id"], "plan": plan["key"], "role": role}
        for plan in plans.to_pylist()
        for role in _ROLES
        if plan[f"{role}_id"]
    ]
    return pa.Table.from_pylist(rows, _strings("key", "plan", "role"))


@step.map_reduce(_strings("key", "role", "title", "abstract"), _texts, _needs)
def fetch(paper: str, texts: list[Row], needs: list[Row]) -> Iterator[Row]:
    """Give each planned triplet the texts of its papers."""
    wanted = sorted((need["plan"], need["role"]) for need in needs)
    return (texts[0] | {"key": plan, "role": role} for plan, role in wanted)


@step.map_reduce(TRIPLET, "key", "key")
def assemble(key: str, plans: list[Row], fetched: list[Row]) -> Iterator[Row]:
    """Put each triplet's texts together."""
    plan, texts = plans[0], {text["role"]: text for text in fetched}
    sides = texts["positive"], texts["negative"]
    # A title on one side alone would give the answer away.
    titled = plan["source"] != "title" and all(side["title"] for side in sides)
    positive, negative = (document(side["title"] * titled, side["abstract"]) for side in sides)
    query = plan["query"] or texts["query"]["title"]
    if is_same_text(sides[0]["abstract"], sides[1]["abstract"]):
        drop(f"{plan['source']}: negative is a copy of the positive")
    elif plan["query_id"] and text_key(query) in [text_key(side["title"]) for side in sides]:
        drop(f"{plan['source']}: one paper under two ids")
    else:
        filled_in = {"query": query, "positive": positive, "negative": negative}
        yield plan | filled_in | {"key": text_key(f"{query} {sides[0]['abstract']}")}


def _lowest_draws(frame: Any, most: int) -> Any:
    return frame.groupby("key")["draw"].rank(method="first") <= most


def mine_triplets(papers: Shards, searches: Shards, mining: Mining, per_source: int) -> Shards:
    """Choosing by id first means that an abstract travels once for each triplet, not for each citation."""
    few = thin(papers, _OTHERS, "id", _has_abstract, [mining.seed, "others"])
    choosing_others = negatives.submit(few, mining.seed)
    references, others = look_up(papers, papers, searches), choosing_others.result()
    plans = choose.named("choose", may_be_empty=not others)(papers, searches, references, others, mining)
    if not plans.count:
        raise SilversmithError(
            f"None of the {papers.count:,} papers has an abstract of {DOCUMENT_WORDS} words. Semantic "
            "Scholar's s2orc_v2 and citations files have none, so give its abstracts and papers files too."
        )
    triplets = assemble(plans, fetch(papers, plans))
    triplets = select.named("deduplicate")(
        triplets, ("key", "draw"), _lowest_draws, "duplicate triplet", (1,)
    )
    if triplets.count <= per_source:
        return triplets
    return select.named("cap")(
        triplets, ("source", "draw"), _lowest_draws, "over --per-source", (per_source,)
    )


@dataclass
class SourceSummary:
    count: int = 0
    examples: list[Row] = field(default_factory=list)

    def add(self, other: "SourceSummary") -> None:
        self.count += other.count
        self.examples = heapq.nsmallest(_EXAMPLES, [*self.examples, *other.examples], lambda one: one["key"])


def _summary(triplets: Shards) -> dict[str, SourceSummary]:
    sources = defaultdict[str, SourceSummary](SourceSummary)
    for triplet in triplets.rows():
        sources[triplet["source"]].add(SourceSummary(1, [triplet]))
    return dict(sources)


@step.coordinator()
def summarise(triplets: Shards) -> dict[str, SourceSummary]:
    """Each source's count, and a few of its triplets."""
    count_input(triplets.count)
    sources = defaultdict[str, SourceSummary](SourceSummary)
    for part in scan(_summary, triplets):
        for name, summary in part.items():
            sources[name].add(summary)
    return dict(sources)
