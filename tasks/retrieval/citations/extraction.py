"""Extract the citing sentences and the reference lists from the records of a corpus."""

import json
from collections.abc import Iterable, Iterator

import pyarrow as pa

from silversmith.infra.engine import Row, Shards, count_input, run_jobs, step, write_shards
from silversmith.models.retrieval.text import analyser
from silversmith.models.retrieval.text.doi import normal_doi
from silversmith.tasks.common.dataset.scan import scan
from silversmith.tasks.retrieval.data.paper_ids import as_id
from silversmith.tasks.retrieval.data.schemas import CITATIONS
from silversmith.tasks.retrieval.frieren.citations import citing_sentences, context_query

# A row is a citing sentence, or, if `text` is null, a paper's reference list. `anchors` has, for each id in
# `cited`, the stems just before its citation marker. `encoded_by` identifies the model that made `vector`.
CITATION = pa.schema(
    {
        **dict.fromkeys(("citing", "text", "stems", "encoded_by"), pa.string()),
        **dict.fromkeys(("cited", "anchors"), pa.list_(pa.string())),
        "vector": pa.binary(),
    }
)

# In "we use Adam [3] and dropout [7]", the words before a marker tell which part is about which paper.
_ANCHOR_STEMS = 6
_JOB_ROWS, _JOB_SHARDS = 10_000, 40


def _row(citing: str, text: str | None, links: Iterable[tuple[str, str]]) -> Iterator[Row]:
    """Yield a `CITATION` row, unless the paper cites only itself. `links` has (cited id, anchor text)."""
    anchors = {normal_doi(paper) or paper: anchor for paper, anchor in links}
    anchors.pop(citing, None)
    if anchors:
        last_stems = (analyser.phrase_stems(anchor).split()[-_ANCHOR_STEMS:] for anchor in anchors.values())
        stems = analyser.stems(text or "")
        yield {
            "citing": citing,
            "text": text,
            "stems": stems,
            "cited": list(anchors),
            "anchors": list(map(" ".join, last_stems)),
        }


def _passage_rows(citing: str, passage: Row) -> Iterator[Row]:
    sentences = list(citing_sentences(passage["text"], passage.get("marks", [])))
    if "cites" in passage:
        # Semantic Scholar says which paper a passage cites, but not at which marker.
        texts = [text for text, _ in sentences] or [context_query(passage["text"])]
        sentences = [(text, [([passage["cites"]], "")]) for text in texts]
    for text, groups in sentences:
        if text:
            yield from _row(citing, text, ((paper, anchor) for cited, anchor in groups for paper in cited))


def citation_rows(citing: str, citations: Row) -> Iterator[Row]:
    """Yield the rows of the paper `citing`, given the "citing" part of its record (see `data/s2orc.py`)."""
    yield from _row(citing, None, ((as_id(paper), "") for paper in citations.get("references", [])))
    for passage in citations.get("passages", []):
        yield from _passage_rows(citing, passage)
    # `retrieval sample` has already taken the sentences out of their passages.
    for group in citations.get("groups") or []:
        if group["context"]:
            yield from _row(citing, group["context"], ((paper, "") for paper in group["cited"]))


def _has_citations(records: Shards) -> bool:
    return any(shard.table([CITATIONS.name])[0].null_count < shard.count for shard in records.parts)


def _extract(records: Shards) -> Shards:
    rows = [
        row
        for record in records.rows(["id", CITATIONS.name])
        for row in citation_rows(record["id"], json.loads(record[CITATIONS.name] or "{}"))
    ]
    return write_shards(pa.Table.from_pylist(rows, CITATION))


@step.coordinator("citations")
def extract_citations(records: Shards) -> Shards:
    """Return a `CITATION` row for each citing sentence and each reference list of the records."""
    count_input(records.count)
    if not any(scan(_has_citations, records)):
        return Shards()
    return Shards.concat(run_jobs(_extract, [(group,) for group in records.grouped(_JOB_ROWS, _JOB_SHARDS)]))
