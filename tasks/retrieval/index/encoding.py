"""Read a corpus, analyse it, and encode it shard by shard."""

import json
from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np
import pyarrow as pa

from silversmith.infra.engine import Device, Row, Shards, drop, run_jobs, step
from silversmith.infra.engine.hashing import fingerprint
from silversmith.models.retrieval.index.embeddings import Embeddings
from silversmith.models.retrieval.text.analysers import SCIENTIFIC, analyser_named
from silversmith.models.retrieval.text.passages import document, split_passages, without_title
from silversmith.tasks.common.dataset.scan import FEW_ROWS
from silversmith.tasks.common.readers.fields import OTHERS
from silversmith.tasks.common.readers.ingest import read
from silversmith.tasks.common.readers.records import Request
from silversmith.tasks.retrieval.data.paper_ids import separate_papers
from silversmith.tasks.retrieval.data.schemas import corpora, documents_of
from silversmith.tasks.retrieval.index.documents import ENTRY, DocumentEncoder, passage_texts

_RECORD = pa.schema(dict.fromkeys(("id", "title", "text", "sampled", OTHERS.name), pa.string()))


@step.map_reduce(_RECORD, "id")
def join_documents(key: str, parts: list[Row]) -> Iterator[Row]:
    """Make one document of the records with an id, unless they are different papers."""
    papers = separate_papers(key, [part | {"parsed": part["citing"]} for part in parts], "text")
    return (_joined(paper_id, own_parts) for paper_id, own_parts in papers.items())


def _joined(key: str, parts: list[Row]) -> Row:
    """A paper's title, abstract and fields may come in different records. The longest text is kept."""
    texts = {name: {part[name] for part in parts if part[name]} for name in ("title", "text")}
    drop("another version of the text", len(texts["text"]) - 1)
    each = sorted((len(part["text"] or ""), part[OTHERS.name] or "{}") for part in parts)
    fields = {name: value for _, own in each for name, value in json.loads(own).items()}
    return {
        "id": key,
        **{name: max(sorted(found), key=len, default="") for name, found in texts.items()},
        "sampled": str(any(part["sampled"] != "False" for part in parts)),
        OTHERS.name: json.dumps(fields, ensure_ascii=False),
    }


def stemmed(entry: Row, analyser: str) -> Row:
    stems = analyser_named(analyser).stems(document(entry["title"], entry["text"]))
    return entry | {"stems": stems, "length": stems.count(" ") + bool(stems)}


@step.per_shard(ENTRY)
def stem(records: list[Row], analyser: str) -> Iterator[Row]:
    """Find each document's stems, for BM25."""
    for record in records:
        entry = {
            "title": record["title"] or "",
            "text": record["text"] or "",
            "fields": record[OTHERS.name] or "{}",
        }
        if record["sampled"] == "False":
            drop("only cited by the sample")
        elif not (entry["title"] or entry["text"]):
            drop("no title or text")
        else:
            digest = f"{fingerprint(entry['title'], entry['text'])} {fingerprint(entry['fields'])}"
            yield stemmed(entry | {"id": record["id"], "digest": digest}, analyser)


@step.per_shard(ENTRY)
def stem_again(entries: list[Row], analyser: str) -> Iterator[Row]:
    return (stemmed(entry, analyser) for entry in entries)


def _has_repeats(records: Shards) -> bool:
    hashes = np.fromiter((hash(row["id"]) for row in records.rows(["id"])), np.int64, records.count)
    hashes.sort()
    return bool((hashes[1:] == hashes[:-1]).any())


@step.coordinator("repeated ids")
def has_repeats(records: Shards) -> bool:
    """Whether two records seem to have one id."""
    return _has_repeats(records) if records.count <= FEW_ROWS else run_jobs(_has_repeats, [(records,)])[0]


def read_corpus(
    inputs: Sequence[str],
    request: Request,
    title_field: str | None,
    analyser: str,
    is_neural: bool,
    max_rejects: float,
    name: str = "read",
) -> Shards:
    if not inputs:
        return Shards()
    request = documents_of(request, title_field, is_neural, OTHERS)
    records = read.named(name)(list(corpora(inputs)), request, max_rejects)
    # A shuffle takes longer than all the rest, and most corpora have one record for each id.
    if has_repeats(records):
        records = join_documents.named(join_documents.name, shard_rows=request.shard_rows)(records)
    return stem(records, analyser)


def _passage_stems(entry: Row, analyser: str) -> list[str]:
    """Most documents are one passage, whose stems have been found for BM25."""
    if len(entry["passages"]) == 1 and without_title(entry["title"], entry["text"]) == entry["text"]:
        return [entry["stems"]]
    return list(map(analyser_named(analyser).stems, passage_texts(entry)))


def _vectors(entries: list[Row], analyser: str, encoder: DocumentEncoder, device: Device) -> list[bytes]:
    model = encoder.load(device)
    if not encoder.is_neural and model.blend.analyser == analyser:
        stems = [one for entry in entries for one in _passage_stems(entry, analyser)]
        return Embeddings.of(model.by_stems(stems)).packed()
    texts = [text for entry in entries for text in passage_texts(entry)]
    return model.passage_vectors(texts, encoder.precision)


@step.per_shard(ENTRY)
def encode_documents(
    entries: list[Row], analyser: str, encoder: DocumentEncoder, device: Device
) -> list[Row]:
    """Give a vector to each passage of each document that has none from this model."""
    if waiting := [entry for entry in entries if entry["encoded_by"] != encoder.key]:
        for entry in waiting:
            entry["passages"] = split_passages(entry["text"], encoder.passage_words)
        vectors = iter(_vectors(waiting, analyser, encoder, device))
        for entry in waiting:
            entry.update(vectors=list(islice(vectors, len(entry["passages"]))), encoded_by=encoder.key)
    return entries


def encoded(
    entries: Shards, encoder: DocumentEncoder | None, device: Device, analyser: str = SCIENTIFIC
) -> Shards:
    """`analyser` is the one that made the entries' stems."""
    return encode_documents(entries, analyser, encoder, device) if encoder and entries.count else entries
