"""Join the parts of each paper, and choose the sample."""

import heapq
import json
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from silversmith.errors import SilversmithError
from silversmith.infra.engine import Row, Shards, drop, step
from silversmith.infra.engine.hashing import draw
from silversmith.models.retrieval.passages import without_title
from silversmith.tasks.common.reading.ingest import read
from silversmith.tasks.common.reading.records import Request
from silversmith.tasks.common.training.holdout import text_key
from silversmith.tasks.retrieval.citations import citation_groups, tidy
from silversmith.tasks.retrieval.layouts import as_name, corpora, documents_of, papers_of
from silversmith.tasks.retrieval.settings import PaperFilters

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


def _groups(passage: Row) -> list[Row]:
    groups = list(citation_groups(passage["text"], passage.get("marks", [])))
    if "cites" in passage:
        # A context comes with no span, so it says where its citation is only if it has one group.
        return [groups[0] | {"cited": [passage["cites"]]}] if len(groups) == 1 else []
    return [group for group in groups if group["cited"]]


@step.per_shard(PAPER.append(pa.field("parsed", pa.bool_())))
def parse_papers(records: list[Row]) -> Iterator[Row]:
    """Tidy each record, and find the citations in its passages."""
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


def _merged_groups(key: str, parts: Sequence[Row]) -> list[Row]:
    """Groups with the same sentence are one: the `citations` files have a row for each cited paper."""
    groups: dict[Any, Row] = {}
    for group in (group for part in parts for group in part["groups"]):
        drop("self-citation", int(key in group["cited"]))
        if cited := sorted(set(group["cited"]) - {key}):
            same = groups.setdefault(group["context"] or tuple(cited), {**group, "cited": []})
            same["cited"] = sorted({*same["cited"], *cited})
    return list(groups.values())


@step.map_reduce(PAPER, "id")
def join(key: str, parts: list[Row]) -> Iterator[Row]:
    """Make one paper of the records with an id. The publisher's metadata outranks a parse of the PDF."""
    if len(parts) > 1:
        # They come in no particular order, so their content breaks ties.
        parts.sort(key=lambda part: (part["parsed"], json.dumps(part)))
    paper = {
        name: next((part[name] for part in parts if part[name]), parts[0][name])
        for name in ("title", "abstract", "year", "fields", "keyphrases", "sampled")
    }
    abstracts = {part["abstract"] for part in parts if part["abstract"] and not part["parsed"]}
    drop("another abstract with the same id", len(abstracts) - 1)
    groups = _merged_groups(key, parts)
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
        drop("no title, abstract or citation")


def read_papers(
    inputs: Sequence[str], request: Request, title_field: str | None, max_rejects: float
) -> Shards:
    return join(parse_papers(read(list(corpora(inputs)), papers_of(request, title_field), max_rejects)))


def read_excluded(inputs: Sequence[str], encoding: str | None) -> Shards:
    """The documents of the benchmarks that are to be left out."""
    request = documents_of(Request(encoding=encoding))
    return read.named("read excluded")(list(corpora(inputs)), request, 0) if inputs else Shards()


def _admitted(paper: Row, filters: PaperFilters) -> bool:
    year, wanted = paper["year"], {field.casefold() for field in filters.fields}
    in_time = year is not None and (filters.min_year or year) <= year <= (filters.max_year or year)
    if (filters.min_year or filters.max_year) and not in_time:
        return False
    return paper["sampled"] and (not wanted or any(field.casefold() in wanted for field in paper["fields"]))


def _keys(record: Row, text: str) -> list[str]:
    """A benchmark may know a paper by another id, so its title and its abstract count too."""
    title = tidy(record["title"])
    texts = (title, without_title(title, _HEADING.sub("", tidy(record[text], from_pdf=True))))
    return [record["id"], *(text_key(one) for one in texts if len(one.split()) >= 4)]


@lru_cache(maxsize=1)
def _excluded_keys(excluded: Shards) -> frozenset[str]:
    return frozenset(key for row in excluded.rows() for key in _keys(row, "text"))


def _is_excluded(paper: Row, excluded: Shards) -> bool:
    return bool(excluded.parts) and not _excluded_keys(excluded).isdisjoint(_keys(paper, "abstract"))


@step()
def sample_size(papers: Shards, excluded: Shards, filters: PaperFilters, size: int) -> float:
    """The share of the admitted papers that makes a sample of this size."""
    columns = ["id", "year", "fields", "sampled", *(["title", "abstract"] if excluded.parts else [])]
    admitted = (
        one for one in papers.rows(columns) if _admitted(one, filters) and not _is_excluded(one, excluded)
    )
    lowest = heapq.nsmallest(size, (draw(filters.seed, paper["id"]) for paper in admitted))
    return lowest[-1] if len(lowest) == size else 1.0


@step.per_shard(PAPER, "sample")
def mark_sample(papers: list[Row], excluded: Shards, filters: PaperFilters, share: float) -> Iterator[Row]:
    """Keep all papers but the excluded, for looking up, with `sampled` true for those of the sample."""
    for paper in papers:
        if _is_excluded(paper, excluded):
            drop("in --exclude")
        else:
            yield paper | {"sampled": _admitted(paper, filters) and draw(filters.seed, paper["id"]) <= share}


def sample(papers: Shards, excluded: Shards, filters: PaperFilters, size: int | None, share: float) -> Shards:
    if size is not None and size < papers.count:
        share = min(share, sample_size(papers, excluded, filters, size))
    marked = mark_sample(papers, excluded, filters, share)
    if not any(paper["sampled"] for paper in marked.rows(["sampled"])):
        raise SilversmithError(
            f"None of the {papers.count:,} papers is in the sample. Loosen --fraction, --exclude, or the "
            "filters on year and field of study, which a paper without a year or a field never passes."
        )
    return marked


@step.per_shard(PAPER)
def keep_sample(papers: list[Row]) -> list[Row]:
    drop("outside the sample", sum(not paper["sampled"] for paper in papers))
    return [paper for paper in papers if paper["sampled"]]


def citations(papers: pa.Table) -> pa.Table:
    """A row for each reference of a sampled paper, with the cited paper as its key."""
    sampled = papers.filter(papers["sampled"]).combine_chunks()
    citing = sampled["id"].take(pc.list_parent_indices(sampled["references"]))
    return pa.table({"key": pc.list_flatten(sampled["references"]), "citing": citing})


def _unsampled(papers: pa.Table) -> pa.Table:
    others = papers.filter(pc.invert(papers["sampled"])).drop_columns(["references", "groups"])
    return others.append_column("key", others["id"])


@step.map_reduce(PAPER, _unsampled, citations, may_be_empty=True)
def cited_papers(key: str, unsampled: list[Row], citing: list[Row]) -> list[Row]:
    """The papers outside the sample that it cites, without citations of their own."""
    return [paper | {"references": [], "groups": []} for paper in unsampled if citing]
