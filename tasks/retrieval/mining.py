"""The joins that turn papers into triplets."""

import heapq
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd
import pyarrow as pa

from silversmith.tasks.grouping import Grouping, regroup
from silversmith.tasks.holdout import rows_of, text_key
from silversmith.tasks.jobs import Desk, Job
from silversmith.tasks.retrieval.papers import document
from silversmith.tasks.retrieval.triplets import Mining, choose, qualities
from silversmith.tasks.seeds import draw
from silversmith.tasks.selection import Selection, select
from silversmith.tasks.shards import Output, Row, Shard
from silversmith.tasks.stages import Runner, Stage, filled

Pairs = Iterator[tuple[str, Any]]

_OTHERS = 20_000
_ROLES = ("query", "positive", "negative")
_EXAMPLES = 3


def _strings(*names: str, **more: pa.DataType) -> pa.Schema:
    return pa.schema(dict.fromkeys(names, pa.string()) | more)


def _qualities(papers: list[Row]) -> Pairs:
    return ((paper["id"], qualities(paper)) for paper in papers)


def _citations(papers: list[Row]) -> Pairs:
    return ((cited, paper["id"]) for paper in papers if paper["sampled"] for cited in paper["references"])


def _look_up(key: str, values: list[list[Any]], settings: None, dropped: Counter[str]) -> Iterator[Row]:
    found, citing = values
    dropped.update(["cited paper is not in the input"] * (0 if found else len(citing)))
    return ({"citing": paper, "cited": key, "qualities": found[0]} for paper in citing if found)


def _citing(papers: list[Row]) -> Pairs:
    for paper in papers:
        if paper["sampled"]:
            brief = (
                {}
                if "query" in paper
                else {"qualities": qualities(paper), "abstract": bool(paper["abstract"])}
            )
            yield paper["id"], paper | brief


def _references(rows: list[Row]) -> Pairs:
    return ((row["citing"], (row["cited"], row["qualities"])) for row in rows)


def _texts(papers: list[Row]) -> Pairs:
    return ((paper["id"], {"title": paper["title"], "abstract": paper["abstract"]}) for paper in papers)


def _needs(plans: list[Row]) -> Pairs:
    return (
        (plan[f"{role}_id"], (plan["key"], role)) for plan in plans for role in _ROLES if plan[f"{role}_id"]
    )


def _fetch(key: str, values: list[list[Any]], settings: None, dropped: Counter[str]) -> Iterator[Row]:
    return ({"key": plan, "role": role, **values[0][0]} for plan, role in values[1])


def _by_key(rows: list[Row]) -> Pairs:
    return ((row["key"], row) for row in rows)


def _assemble(key: str, values: list[list[Row]], settings: None, dropped: Counter[str]) -> Iterator[Row]:
    plan, texts = values[0][0], {text["role"]: text for text in values[1]}
    sides = texts["positive"], texts["negative"]
    # A title on one side alone would give the answer away.
    titled = plan["source"] != "title" and all(side["title"] for side in sides)
    positive, negative = (document(side["title"] * titled, side["abstract"]) for side in sides)
    query = plan["query"] or texts["query"]["title"]
    if text_key(sides[0]["abstract"]) == text_key(sides[1]["abstract"]):
        dropped[f"{plan['source']}: negative is a copy of the positive"] += 1
    elif plan["query_id"] and text_key(query) in [text_key(side["title"]) for side in sides]:
        dropped[f"{plan['source']}: one paper under two ids"] += 1
    else:
        filled_in = {"query": query, "positive": positive, "negative": negative}
        yield plan | filled_in | {"key": text_key(f"{query} {sides[0]['abstract']}")}


def _lowest_draw(frame: pd.DataFrame) -> pd.Series:
    return frame.groupby("key")["draw"].rank(method="first") == 1


@dataclass(frozen=True)
class _Cap:
    most: int

    def __call__(self, frame: pd.DataFrame) -> pd.Series:
        return frame.groupby("source")["draw"].rank(method="first") <= self.most


_FLAGS = pa.struct(dict.fromkeys(("title", "abstract", "document"), pa.bool_()))
_PLAN = _strings(
    "source", "query", "positive_id", "negative_id", "query_id", "citing_id", "key", draw=pa.float64()
)
TRIPLET = _strings("source", *_ROLES, "positive_id", "negative_id", "citing_id", "key", draw=pa.float64())

_LOOK_UP = Grouping(
    "look-up", 1, (_qualities, _citations), _look_up, _strings("citing", "cited", qualities=_FLAGS)
)
_CHOOSE = Grouping("choose", 1, (_citing, _references), choose, _PLAN)
_FETCH = Grouping("fetch", 1, (_texts, _needs), _fetch, _strings("key", "role", "title", "abstract"))
_ASSEMBLE = Grouping("assemble", 1, (_by_key, _by_key), _assemble, TRIPLET)
_DEDUPLICATE = Selection("deduplicate", 1, ("key", "draw"), _lowest_draw, "duplicate triplet")


def _others(desk: Desk, shards: list[Shard], seed: int) -> list[str]:
    desk.rows_in = sum(shard.rows for shard in shards)
    papers = (paper for shard in shards for paper in shard.table(["id", "title", "abstract"]).to_pylist())
    ids = (paper["id"] for paper in papers if qualities(paper)["abstract"])
    return heapq.nsmallest(_OTHERS, ids, key=lambda one: draw(seed, "others", one))


def mine_triplets(
    runner: Runner, papers: Output, searches: Output, mining: Mining, per_source: int
) -> Output:
    job = Job((papers.digests, mining.seed), _others, (papers.shards, mining.seed))
    mining = replace(mining, others=tuple(runner.run(Stage("negatives", 1), [job]).values[0]))
    citing = Output("citing", papers.shards + searches.shards)
    references = regroup(runner, _LOOK_UP, [papers, citing])
    plans = filled(regroup(runner, _CHOOSE, [citing, references], mining))
    texts = regroup(runner, _FETCH, [papers, plans])
    triplets = select(runner, _DEDUPLICATE, filled(regroup(runner, _ASSEMBLE, [plans, texts])))
    if triplets.rows_out <= per_source:
        return triplets
    return select(
        runner, Selection("cap", 1, ("source", "draw"), _Cap(per_source), "over --per-source"), triplets
    )


def _summarise(desk: Desk, shards: list[Shard]) -> dict[str, Any]:
    sources: dict[str, Any] = {}
    for triplet in rows_of(shards):
        desk.rows_in += 1
        source = sources.setdefault(triplet["source"], {"count": 0, "examples": []})
        source["count"] += 1
        source["examples"] = heapq.nsmallest(
            _EXAMPLES, [*source["examples"], triplet], lambda one: one["key"]
        )
    return sources


def summarise(runner: Runner, triplets: Output) -> dict[str, Any]:
    """Each source's count, and a few of its triplets."""
    return runner.run(Stage("summarise", 1), [Job(triplets.digests, _summarise, (triplets.shards,))]).values[
        0
    ]
