"""Read records, and join the parts of each paper."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from silversmith.infra.engine import Row, Shards, drop, step
from silversmith.models.retrieval.text.passages import without_title
from silversmith.tasks.common.readers.fields import PLACE
from silversmith.tasks.common.readers.ingest import read
from silversmith.tasks.common.readers.records import Request
from silversmith.tasks.retrieval.data.paper_ids import separate_papers
from silversmith.tasks.retrieval.data.schemas import as_name, corpora, documents_of, papers_of
from silversmith.tasks.retrieval.frieren.citations import citation_groups, tidy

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
_PART = PAPER.append(pa.field("parsed", pa.bool_())).append(pa.field(PLACE.name, pa.string()))
_HEADING = re.compile(r"^(?:Abstract|ABSTRACT)[\s.:—-]*(?=[A-Z])")


def _groups(passage: Row) -> list[Row]:
    groups = list(citation_groups(passage["text"], passage.get("marks", [])))
    if "cites" in passage:
        # A context comes with no span, so it says where its citation is only if it has one group.
        return [groups[0] | {"cited": [passage["cites"]]}] if len(groups) == 1 else []
    return [group for group in groups if group["cited"]]


def tidy_abstract(text: str | None) -> str:
    return _HEADING.sub("", tidy(text, from_pdf=True))


def _parsed(record: Row, citing: Row) -> Row:
    found = [group for passage in citing.get("passages", []) for group in _groups(passage)]
    return {
        "id": record["id"],
        "title": tidy(record["title"]),
        "abstract": tidy_abstract(record["text"]),
        "year": record["year"] and int(record["year"]),
        **{name: json.loads(record[name] or "[]") for name in ("fields", "keyphrases")},
        "references": list(map(as_name, citing.get("references", []))),
        "groups": citing.get("groups", found),
        "sampled": citing.get("sampled", True),
        "parsed": citing.get("parsed", False),
        PLACE.name: record[PLACE.name],
    }


@step.per_shard(_PART)
def parse_papers(records: list[Row]) -> Iterator[Row]:
    """Tidy each record, and find the citations in its passages."""
    return (_parsed(record, json.loads(record["citing"] or "{}")) for record in records)


@step.per_shard(_PART, "parse cited")
def parse_cited(records: list[Row]) -> Iterator[Row]:
    """Tidy the records of papers that are only looked up, whose own citations do not matter."""
    for record in records:
        yield _parsed(record, {"parsed": json.loads(record["citing"] or "{}").get("parsed", False)})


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
    """Make one paper of the records with an id, unless they are different papers."""
    for paper_id, own_parts in separate_papers(key, parts, "abstract").items():
        yield from _joined(paper_id, own_parts)


def _joined(key: str, parts: list[Row]) -> Iterator[Row]:
    """The publisher's metadata outranks a parse of the PDF."""
    if len(parts) > 1:
        # They come in no particular order, so their content breaks ties.
        parts.sort(key=lambda part: (part["parsed"], json.dumps(part)))
    paper = {
        name: next((part[name] for part in parts if part[name]), parts[0][name])
        for name in ("title", "abstract", "year", "fields", "keyphrases", "sampled")
    }
    abstracts = {part["abstract"] for part in parts if part["abstract"] and not part["parsed"]}
    drop("another version of the abstract", len(abstracts) - 1)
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
    """The records, each of which may be only a part of a paper."""
    return read(list(corpora(inputs)), papers_of(request, title_field), max_rejects)


def read_excluded(inputs: Sequence[str], encoding: str | None) -> Shards:
    """The documents of the benchmarks that are to be left out."""
    request = documents_of(Request(encoding=encoding))
    return read.named("read excluded")(list(corpora(inputs)), request, 0) if inputs else Shards()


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
