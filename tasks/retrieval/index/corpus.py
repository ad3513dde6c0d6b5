"""Read a corpus for indexing: merge the records that share an id, and stem each document."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from silversmith.infra.engine import Row, Shards, drop, run_jobs, step
from silversmith.infra.engine.hashing import fingerprint
from silversmith.tasks.common.dataset.scan import FEW_ROWS
from silversmith.tasks.common.readers.columns import OTHERS
from silversmith.tasks.common.readers.ingest import read
from silversmith.tasks.common.readers.request import Request
from silversmith.tasks.retrieval.citations.extraction import extract_citations
from silversmith.tasks.retrieval.data.paper_ids import separate_papers
from silversmith.tasks.retrieval.data.schemas import CITATIONS, corpora, document_request
from silversmith.tasks.retrieval.index.documents import ENTRY, stemmed

_RECORD = pa.schema(dict.fromkeys(("id", "title", "text", "sampled", OTHERS.name), pa.string()))


def _joined(paper_id: str, records: list[Row]) -> Row:
    """Merge one paper's records, keeping the longest title, the longest text, and all their metadata.

    If two records have the same metadata field, its value comes from the record with the longer text.
    """
    versions = {name: {record[name] for record in records if record[name]} for name in ("title", "text")}
    drop("another version of the text", len(versions["text"]) - 1)
    by_length = sorted((len(record["text"] or ""), record[OTHERS.name] or "{}") for record in records)
    fields = {name: value for _, as_json in by_length for name, value in json.loads(as_json).items()}
    return {
        "id": paper_id,
        **{name: max(sorted(found), key=len, default="") for name, found in versions.items()},
        "sampled": str(any(record["sampled"] != "False" for record in records)),
        OTHERS.name: json.dumps(fields, ensure_ascii=False),
    }


def _keyed_by_id(records: pa.Table) -> pa.Table:
    return records.drop_columns(CITATIONS.name).append_column("key", records["id"])


@step.map_reduce(_RECORD, _keyed_by_id)
def join_documents(key: str, records: list[Row]) -> Iterator[Row]:
    """Merge the records that share an id into one document, unless they are different papers."""
    papers = separate_papers(key, [record | {"parsed": record["citing"]} for record in records], "text")
    return (_joined(paper_id, parts) for paper_id, parts in papers.items())


@step.per_shard(ENTRY)
def stem(records: list[Row]) -> Iterator[Row]:
    """Stem each record for BM25, and add a hash of its content.

    A later update of the index compares these hashes to find the documents that have changed.
    """
    for record in records:
        title, text, fields = record["title"] or "", record["text"] or "", record[OTHERS.name] or "{}"
        if record["sampled"] == "False":
            drop("only cited by the sample")
        elif not (title or text):
            drop("no title or text")
        else:
            digest = f"{fingerprint(title, text)} {fingerprint(fields)}"
            yield stemmed(
                {"id": record["id"], "title": title, "text": text, "fields": fields, "digest": digest}
            )


def _has_repeats(records: Shards) -> bool:
    hashes = np.fromiter((hash(row["id"]) for row in records.rows(["id"])), np.int64, records.count)
    hashes.sort()
    return bool((hashes[1:] == hashes[:-1]).any())


@step.coordinator("repeated ids")
def has_repeats(records: Shards) -> bool:
    """Return whether two records may share an id. Only hashes of the ids are compared, to save memory."""
    return _has_repeats(records) if records.count <= FEW_ROWS else run_jobs(_has_repeats, [(records,)])[0]


@dataclass(frozen=True)
class Corpus:
    """A corpus's documents as `ENTRY` rows, and its citations as `CITATION` rows."""

    entries: Shards
    citations: Shards = field(default_factory=Shards)


def read_corpus(
    inputs: Sequence[str], request: Request, max_rejects: float, with_citations: bool, stage: str = "read"
) -> Corpus:
    """Read a corpus and stem the text. `request` is the result of `corpus_request`."""
    if not inputs:
        return Corpus(Shards())
    records = read.named(stage)(list(corpora(inputs)), request, max_rejects)
    citations = extract_citations(records) if with_citations else Shards()
    # Merging records by id needs a distributed shuffle, which takes longer than reading and stemming. Most
    # corpora have no repeated ids, so they skip the merge.
    if has_repeats(records):
        records = join_documents.named(join_documents.name, shard_rows=request.shard_rows)(records)
    # A file of citations alone can be added to an index.
    return Corpus(stem.named(stem.name, may_be_empty=bool(citations.count))(records), citations)


def corpus_request(request: Request, title_field: str | None, is_neural: bool) -> Request:
    """Describe the columns to read from a corpus that is to be indexed.

    `is_neural` is true if a transformer will encode the documents. Encoding is then slow, so the shards are
    made smaller.
    """
    return document_request(request, title_field, is_neural, CITATIONS, OTHERS)
