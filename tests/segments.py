"""Write and open small BM25 indexes without running a flow."""

import json
import tempfile
from pathlib import Path
from unittest.mock import patch

import pyarrow as pa

from silversmith.infra.engine.shards import write_shard
from silversmith.models.retrieval.index.collection import Collection
from silversmith.models.retrieval.index.segment import Segment
from silversmith.models.retrieval.search.searcher import Index
from silversmith.tasks.retrieval.index import segment_writer
from silversmith.tasks.retrieval.index.corpus import stem
from silversmith.tasks.retrieval.index.documents import ENTRY


def entries_of(papers, first=0):
    """A paper with no id gets its number, counted from `first`."""
    records = [
        {
            "id": paper.get("id", str(number)),
            "title": paper.get("title"),
            "text": paper["text"],
            "sampled": None,
            "other columns": json.dumps({k: v for k, v in paper.items() if k not in ("id", "title", "text")}),
        }
        for number, paper in enumerate(papers, first)
    ]
    return list(stem.function(records))


def write_entries(entries, folder, encoder=None):
    """Write one segment in two batches, so that their postings have to be merged."""
    table = pa.Table.from_pylist(entries, ENTRY)
    halves = filter(len, (table[: len(table) // 2], table[len(table) // 2 :]))
    shards = [write_shard(f"{folder}/{number}.parquet", half) for number, half in enumerate(halves)]
    with patch.object(segment_writer, "_BATCH_DOCUMENTS", 1):
        segment_writer.write_segment(shards, encoder, 1, folder)


def segment_of(papers, folder, first=0, removed=()):
    write_entries(entries_of(papers, first), folder := Path(tempfile.mkdtemp(dir=folder)))
    return Segment(folder, removed)


def index_of(*segments):
    return Index(Collection(segments), None)


def found(hits):
    return "".join(sorted(hit.id for hit in hits))
