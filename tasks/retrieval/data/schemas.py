"""Tell each record's layout from its fields, and bring it to one shape.

A record may be only part of a paper: its metadata, its parse, its abstract or one of its citations.
"""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from silversmith.infra import storage
from silversmith.infra.urls import absolute
from silversmith.tasks.common.readers.fields import (
    ABSTRACT_NAMES,
    ID,
    KEYPHRASES,
    PLACE,
    TEXT,
    Field,
    Unusable,
    as_phrases,
    listed,
)
from silversmith.tasks.common.readers.files import File
from silversmith.tasks.common.readers.records import Request
from silversmith.tasks.common.writers.folders import MANIFEST
from silversmith.tasks.retrieval.data.paper_ids import paper_ids

Raw = dict[str, Any]

# How R, pandas, spreadsheets and databases write a missing value.
_MISSING = frozenset(r"NA N/A n/a #N/A <NA> NaN nan NULL null None \N".split())


def as_name(value: Any) -> str:
    """An id, which is a number in some files and a string in others."""
    # A spreadsheet or pandas may have written 12 as 12.0.
    return re.sub(r"^(\d+)\.0$", r"\1", str(value).strip())


def _as_paper_id(value: Any) -> str | None:
    return None if (name := as_name(value)) in _MISSING else name


def _as_year(value: Any) -> str | None:
    return year[0] if (year := re.search(r"\b\d{4}\b", str(value))) else None


def _as_fields(value: Any) -> str:
    if isinstance(value, list):
        value = [field.get("category") or "" if isinstance(field, dict) else field for field in value]
    return as_phrases(value)


TITLE = Field(
    "title",
    (
        ("paper_title", "article_title", "document_title"),
        ("item_title", "primary_title", "ti"),
    ),
    required=False,
)
_ABSTRACT = Field(
    "text",
    (("abstract",), ("text",), *TEXT.aliases[:2], ("summary", "contents"), (*ABSTRACT_NAMES, "ab")),
    required=False,
)
_ID = replace(ID, aliases=(("corpusid", "paper_id", "docno", "pmid"), *ID.aliases), convert=_as_paper_id)
_INVERTED = "abstract_inverted_index"
_FIELDS = ("mag_field_of_study", "s2fieldsofstudy", "fields_of_study", "field_of_study")
_MORE = (
    KEYPHRASES,
    Field("year", (("publication_year",),), _as_year, required=False),
    Field("fields", tuple((name,) for name in _FIELDS), _as_fields, required=False),
    # What a paper says of others: its `references`, and `passages` with `marks` or ready `groups`.
    Field("citing", convert=json.dumps, required=False),
)


def _passage(text: str, marks: Sequence[tuple[Any, Any, Any]], offset: int = 0) -> Raw:
    """A mark is a citation's span, and the id of the cited paper if that is known."""
    return {
        "text": text,
        "marks": [
            (int(a) - offset, int(b) - offset, None if to is None else as_name(to)) for a, b, to in marks
        ],
    }


def _pdf_parse(raw: Raw) -> Raw:
    entries = (raw.get("bib_entries") or {}).items()
    links = {name: entry.get("link") or entry.get("links") for name, entry in entries}
    passages = [
        _passage(one["text"], [(s["start"], s["end"], links.get(s.get("ref_id"))) for s in one["cite_spans"]])
        for one in raw.get("body_text") or []
        if one.get("cite_spans")
    ]
    return {
        "abstract": " ".join(paragraph["text"] for paragraph in raw.get("abstract") or []),
        "citing": {"references": list(filter(None, links.values())), "passages": passages, "parsed": True},
    }


def _annotations(part: Mapping[str, Any], name: str) -> list[tuple[int, int, Raw]]:
    value = (part.get("annotations") or {}).get(name) or []
    spans = json.loads(value) if isinstance(value, str) else value
    return [(int(span["start"]), int(span["end"]), span.get("attributes") or {}) for span in spans or []]


def _annotated(body: Raw, bibliography: Raw, reference: str, entry: str) -> Raw:
    text = body.get("text") or ""
    links = {
        about.get("id"): about.get("matched_paper_id") for *_, about in _annotations(bibliography, entry)
    }
    links.pop(None, None)
    marks = [
        (start, end, links.get(about.get("ref_id")) or about.get("matched_paper_id"))
        for start, end, about in _annotations(body, reference)
    ]
    paragraphs = sorted({span[:2] for span in _annotations(body, "paragraph")}) or [(0, len(text))]
    passages = [
        _passage(text[start:end], inside, start)
        for start, end in paragraphs
        if (inside := [mark for mark in marks if start <= mark[0] < end])
    ]
    titles, abstracts = (
        sorted({one[:2] for one in _annotations(body, name)}) for name in ("title", "abstract")
    )
    return {
        "title": text[slice(*titles[0])] if titles else None,
        "abstract": " ".join(text[start:end] for start, end in abstracts),
        "citing": {"references": list(filter(None, links.values())), "passages": passages, "parsed": True},
    }


def _citation(raw: Raw) -> Raw:
    cited = [] if raw.get("citedcorpusid") is None else [raw["citedcorpusid"]]
    contexts = [{"text": text, "cites": as_name(to)} for to in cited for text in raw.get("contexts") or []]
    return {"id": raw["citingcorpusid"], "citing": {"references": cited, "passages": contexts}}


def _uninverted(raw: Raw) -> Raw:
    """OpenAlex gives an abstract as each word's positions. In a table, that is a cell of JSON."""
    inverted = raw[_INVERTED] or {}
    positions = json.loads(inverted) if isinstance(inverted, str) else inverted
    words = sorted((at, word) for word, places in dict(positions or {}).items() for at in places or ())
    rest = {name: value for name, value in raw.items() if name != _INVERTED}
    return rest | {"abstract": raw.get("abstract") or " ".join(word for _, word in words)}


def _brought(raw: Raw) -> Raw:
    if _INVERTED in raw:
        raw = _uninverted(raw)
    if "display_name" in raw and "title" not in raw and "openalex.org/" in str(raw.get("id")):
        raw = {"title" if name == "display_name" else name: value for name, value in raw.items()}
    if "citingcorpusid" in raw:
        return _citation(raw)
    if "corpusid" in raw and isinstance(raw.get("content"), dict):
        return {"id": raw["corpusid"], **_annotated(raw["content"], raw["content"], "bibref", "bibentry")}
    if "corpusid" in raw and "bibliography" in raw:
        parts = _annotated(raw.get("body") or {}, raw["bibliography"] or {}, "bib_ref", "bib_entry")
        return {"id": raw["corpusid"], **parts, "title": raw.get("title")}
    if "paper_id" in raw and "grobid_parse" in raw:
        parts = _pdf_parse(raw["grobid_parse"] or raw.get("latex_parse") or {})
        about = raw.get("metadata") or {}
        return (
            {"id": raw["paper_id"]}
            | parts
            | {n: about[n] for n in ("title", "abstract", "year") if about.get(n)}
        )
    if "paper_id" in raw and (isinstance(raw.get("body_text"), list) or "bib_entries" in raw):
        return {"id": raw["paper_id"], "title": raw.get("title"), **_pdf_parse(raw)}
    own: Raw = {name: raw[name] for name in ("groups", "sampled") if "groups" in raw and name in raw}
    references = raw.get("outbound_citations") or raw.get("references")
    if isinstance(references, str):
        references = json.loads(as_phrases(references))
    plain = [one for one in references if isinstance(one, str | int)] if isinstance(references, list) else []
    rest = {name: raw[name] for name in raw if name != "groups" or "sampled" not in raw}
    return rest | {"citing": {"references": plain, **own}}


def _as_paper(file: File, raw: Any) -> Any:
    if not isinstance(raw, dict):
        return raw
    try:
        return _brought(raw)
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        layout = "OpenAlex" if _INVERTED in raw else "S2ORC"
        raise Unusable(
            f"is not laid out as {layout}'s records are ({type(error).__name__}: {error})"
        ) from None


def _as_paper_with_text(file: File, raw: Any, fix: str = "name the column with --text-field") -> Any:
    paper = _as_paper(file, raw)
    if (
        isinstance(paper, dict)
        and "citingcorpusid" not in raw
        and not any(field.matches(list(paper)) for field in (TITLE, _ABSTRACT))
    ):
        raise Unusable(f"no title or abstract among {listed(raw)}: {fix}")
    return paper


def _as_benchmark_paper(file: File, raw: Any) -> Any:
    """No flag names the columns of a benchmark."""
    return _as_paper_with_text(file, raw, "call one 'text'")


def papers_of(request: Request, title_field: str | None = None) -> Request:
    """The request's own choices of column, for papers."""
    identifier, text = request.fields[:2]
    fields = (
        replace(_ID, column=identifier.column, flag=identifier.flag),
        TITLE.chosen(title_field) if text.flag else TITLE,
        replace(_ABSTRACT, column=text.column, flag=text.flag),
        PLACE,
    )
    adapt = (
        _as_paper if text.column or title_field else _as_paper_with_text if text.flag else _as_benchmark_paper
    )
    return replace(
        request, fields=fields + _MORE, adapt=adapt, shard_rows=2000, mixed=True, id_maker=paper_ids
    )


def shard_rows(is_neural: bool) -> int:
    """A transformer takes so long over a shard that its shards are small."""
    return 100 if is_neural else 5000


def _if_parsed(citing: Raw) -> str:
    return "parsed" if citing.get("parsed") else ""


def documents_of(
    request: Request, title_field: str | None = None, is_neural: bool = False, *more: Field
) -> Request:
    """Ids, titles and texts. Of what a paper cites, `citing` keeps only whether it was parsed from a PDF."""
    papers = papers_of(request, title_field)
    own = Field("citing", convert=_if_parsed, required=False)
    fields = (*papers.fields[: -len(_MORE)], Field("sampled", convert=str, required=False), own, *more)
    return replace(papers, fields=fields, shard_rows=shard_rows(is_neural))


def beir_file(folder: str, name: str) -> str | None:
    """A BEIR folder's `corpus` or `queries`, compressed or not."""
    urls = (f"{absolute(folder)}/{name}.jsonl{ending}" for ending in ("", ".gz", ".zst", ".bz2", ".xz"))
    return next(filter(storage.exists, urls), None)


def corpora(inputs: Sequence[str]) -> Iterator[str]:
    """The inputs, with each BEIR folder standing for its corpus alone."""
    for url in inputs:
        corpus = beir_file(url, "corpus") if storage.is_folder(url) else None
        yield corpus if corpus and beir_file(url, "queries") else url


def made_by(url: str) -> str | None:
    """Whether a folder is `vocab`'s or `mine`'s, by the stages that its manifest lists."""
    if not (storage.is_folder(url) and storage.exists(manifest := f"{absolute(url)}/{MANIFEST}")):
        return None
    stages = {stage["stage"] for stage in json.loads(storage.read_bytes(manifest))["stages"]}
    return "vocab" if "vocabulary" in stages else "mine" if "assemble" in stages else None
