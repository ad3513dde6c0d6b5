"""Join the parts of each paper, and choose the sample."""

import heapq
import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import pyarrow as pa

from silversmith.errors import SilversmithError
from silversmith.tasks.grouping import Grouping
from silversmith.tasks.holdout import text_key
from silversmith.tasks.jobs import Desk, Job
from silversmith.tasks.retrieval.citations import citation_groups, tidy
from silversmith.tasks.retrieval.layouts import as_name
from silversmith.tasks.seeds import draw
from silversmith.tasks.shards import Output, Row, Shard
from silversmith.tasks.stages import RowStage, Runner, Stage

DOCUMENT_WORDS = 30

_STRINGS = pa.list_(pa.string())
PAPER = pa.schema(
    {
        **dict.fromkeys(("id", "title", "abstract"), pa.string()),
        "year": pa.int32(),
        **dict.fromkeys(("fields", "keyphrases", "references"), _STRINGS),
        "groups": pa.list_(pa.struct({"cited": _STRINGS, "context": pa.string()})),
        "sampled": pa.bool_(),
    }
)
_HEADING = re.compile(r"^(?:Abstract|ABSTRACT)[\s.:—-]*(?=[A-Z])")


def document(title: str, abstract: str) -> str:
    """The one way in which a title and an abstract are joined, in training and in an index."""
    if not (title and abstract):
        return title or abstract
    return f"{title}{'' if title[-1] in '.?!' else '.'} {abstract}"


def without_title(title: str, abstract: str) -> str:
    """Some corpora repeat the title as the text's first sentence."""
    stem = title.rstrip(" .")
    if stem and (
        match := re.match(rf"{re.escape(stem)}(?:\s*[.:]|(?<=[?!])|$|(?-i:(?= [A-Z])))\s*", abstract, re.I)
    ):
        return abstract[match.end() :]
    return abstract


def _groups(passage: Row) -> list[Row]:
    groups = list(citation_groups(passage["text"], passage.get("marks", [])))
    if "cites" in passage:
        # A context comes with no span, so it says where its citation is only if it has one group.
        return [groups[0] | {"cited": [passage["cites"]]}] if len(groups) == 1 else []
    return [group for group in groups if group["cited"]]


def parse(records: list[Row], settings: None, dropped: Counter[str]) -> Iterator[Row]:
    for record in records:
        citing = json.loads(record["citing"] or "{}")
        parsed = citing.get("parsed", False)
        found = [group for passage in citing.get("passages", []) for group in _groups(passage)]
        yield {
            "id": record["id"],
            "title": tidy(record["title"]),
            "abstract": _HEADING.sub("", tidy(record["text"], from_pdf=True)),
            "year": record["year"] and int(record["year"]),
            **{name: json.loads(record[name] or "[]") for name in ("fields", "keyphrases")},
            "references": list(map(as_name, citing.get("references", []))),
            "groups": citing.get("groups", found),
            "sampled": citing.get("sampled", True),
            "parsed": parsed,
        }


def by_id(rows: list[Row]) -> Iterator[tuple[str, Any]]:
    return ((row["id"], row) for row in rows)


def _merged_groups(key: str, parts: Sequence[Row], dropped: Counter[str]) -> list[Row]:
    """Groups with the same sentence are one: the `citations` files have a row for each cited paper."""
    groups: dict[Any, Row] = {}
    for group in (group for part in parts for group in part["groups"]):
        dropped.update(["self-citation"] * (key in group["cited"]))
        if cited := sorted(set(group["cited"]) - {key}):
            same = groups.setdefault(group["context"] or tuple(cited), {**group, "cited": []})
            same["cited"] = sorted({*same["cited"], *cited})
    return list(groups.values())


def join(key: str, values: list[list[Row]], settings: None, dropped: Counter[str]) -> Iterator[Row]:
    """The publisher's metadata outranks what was parsed from a PDF."""
    parts = sorted(values[0], key=lambda part: part["parsed"])
    paper = {
        name: next((part[name] for part in parts if part[name]), parts[0][name])
        for name in ("title", "abstract", "year", "fields", "keyphrases", "sampled")
    }
    dropped.update(
        ["another abstract with the same id"]
        * (len({p["abstract"] for p in parts if p["abstract"] and not p["parsed"]}) - 1)
    )
    groups = _merged_groups(key, parts, dropped)
    references = {cited for part in parts for cited in part["references"]}.union(
        *(g["cited"] for g in groups)
    )
    if paper["title"] or paper["abstract"] or groups:
        abstract = without_title(paper["title"], paper["abstract"])
        yield paper | {
            "id": key,
            "abstract": abstract,
            "references": sorted(references - {key}),
            "groups": groups,
        }
    else:
        dropped["no title, abstract or citation"] += 1


@dataclass(frozen=True)
class Filters:
    """`excluded` holds the records of a benchmark's documents."""

    min_year: int | None
    max_year: int | None
    fields: tuple[str, ...]
    excluded: tuple[Shard, ...]
    seed: int

    def excludes(self, paper: Row) -> bool:
        return bool(self.excluded) and not _excluded_keys(self.excluded).isdisjoint(_keys(paper, "abstract"))

    def admits(self, paper: Row) -> bool:
        year, wanted = paper["year"], {field.casefold() for field in self.fields}
        in_time = year is not None and (self.min_year or year) <= year <= (self.max_year or year)
        if (self.min_year or self.max_year) and not in_time:
            return False
        return paper["sampled"] and (
            not wanted or any(field.casefold() in wanted for field in paper["fields"])
        )


def _keys(record: Row, text: str) -> list[str]:
    """A benchmark may know a paper by another id, so its title and its abstract count too."""
    title = tidy(record["title"])
    texts = (title, without_title(title, _HEADING.sub("", tidy(record[text], from_pdf=True))))
    return [record["id"], *(text_key(one) for one in texts if len(one.split()) >= 4)]


@lru_cache(maxsize=1)
def _excluded_keys(shards: tuple[Shard, ...]) -> frozenset[str]:
    return frozenset(
        key for shard in shards for row in shard.table().to_pylist() for key in _keys(row, "text")
    )


def _cut(desk: Desk, shards: list[Shard], filters: Filters, size: int) -> float:
    desk.rows_in = sum(shard.rows for shard in shards)
    columns = ["id", "year", "fields", "sampled", *(["title", "abstract"] if filters.excluded else [])]
    papers = (paper for shard in shards for paper in shard.table(columns).to_pylist())
    draws = (
        draw(filters.seed, one["id"]) for one in papers if filters.admits(one) and not filters.excludes(one)
    )
    lowest = heapq.nsmallest(size, draws)
    return lowest[-1] if len(lowest) == size else 1.0


def _mark(desk: Desk, shard: Shard, filters: Filters, cut: float) -> int:
    desk.rows_in, papers = shard.rows, []
    for paper in shard.table().to_pylist():
        if filters.excludes(paper):
            desk.dropped["in --exclude"] += 1
        else:
            papers.append(
                paper | {"sampled": filters.admits(paper) and draw(filters.seed, paper["id"]) <= cut}
            )
    desk.write(pa.Table.from_pylist(papers, PAPER))
    return sum(paper["sampled"] for paper in papers)


def sample_papers(
    runner: Runner, papers: Output, filters: Filters, size: int | None, fraction: float
) -> Output:
    """All the papers, for looking up, with `sampled` true for those of the sample. `values` counts these."""
    if size is not None and size < papers.rows_out:
        job = Job((papers.digests, filters, size), _cut, (papers.shards, filters, size))
        fraction = min(fraction, runner.run(Stage("sample-size", 1), [job]).values[0])
    jobs = [Job((shard, filters, fraction), _mark, (shard, filters, fraction)) for shard in papers.shards]
    marked = runner.run(Stage("sample-papers", 1), jobs, name="sample")
    if not sum(marked.values):
        raise SilversmithError(
            f"None of the {papers.rows_out:,} papers is in the sample. Loosen --fraction, --exclude, "
            "or the filters "
            "on year and field of study, which a paper without a year or a field never passes."
        )
    return marked


def only_sampled(papers: list[Row], settings: None, dropped: Counter[str]) -> list[Row]:
    dropped.update("outside the sample" for paper in papers if not paper["sampled"])
    return [paper for paper in papers if paper["sampled"]]


def _wanted(papers: list[Row]) -> Iterator[tuple[str, Any]]:
    return (
        (cited, 1)
        for cited in sorted({c for paper in papers if paper["sampled"] for c in paper["references"]})
    )


def _unsampled(papers: list[Row]) -> Iterator[tuple[str, Any]]:
    return ((p["id"], p | {"references": [], "groups": []}) for p in papers if not p["sampled"])


def _if_wanted(key: str, values: list[list[Any]], settings: None, dropped: Counter[str]) -> list[Row]:
    return values[0] if values[1] else []


PARSE = RowStage("parse-papers", 1, parse, PAPER.append(pa.field("parsed", pa.bool_())))
JOIN = Grouping("join", 1, (by_id,), join, PAPER)
SAMPLED = RowStage("keep-sample", 1, only_sampled, PAPER)
CITED = Grouping("cited-papers", 1, (_unsampled, _wanted), _if_wanted, PAPER)
