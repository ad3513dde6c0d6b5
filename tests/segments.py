"""Small BM25 indexes, written with no flow."""

import json
import tempfile
from pathlib import Path
from unittest.mock import patch

import pyarrow as pa

from silversmith.infra.engine.shards import write_shard
from silversmith.models.retrieval.index.collection import Collection
from silversmith.models.retrieval.index.segment import Segment
from silversmith.models.retrieval.search.searcher import Index
from silversmith.models.retrieval.text.analysers import SCIENTIFIC, analyser_named
from silversmith.tasks.retrieval.index import encoding
from silversmith.tasks.retrieval.index import segments as inverting
from silversmith.tasks.retrieval.index.documents import ENTRY


def segment_of(papers, folder, analyser=SCIENTIFIC, first=0, removed=()):
    records = [
        {
            "id": str(number),
            "title": paper.get("title"),
            "text": paper["text"],
            "sampled": None,
            "other columns": json.dumps({k: v for k, v in paper.items() if k not in ("title", "text")}),
        }
        for number, paper in enumerate(papers, first)
    ]
    table = pa.Table.from_pylist(list(encoding.stem.function(records, analyser)), ENTRY)
    folder = Path(tempfile.mkdtemp(dir=folder))
    # In several batches, whose postings are merged.
    halves = filter(len, (table[: len(table) // 2], table[len(table) // 2 :]))
    shards = [write_shard(f"{folder}/{at}.parquet", half) for at, half in enumerate(halves)]
    with patch.object(inverting, "_BATCH_DOCUMENTS", 1):
        inverting.write_segment(shards, None, 1, folder)
    return Segment(folder, removed)


def index_of(*segments, analyser=SCIENTIFIC):
    return Index(Collection(segments), analyser_named(analyser), None)


def found(hits):
    return "".join(sorted(hit.id for hit in hits))
