"""Read a corpus, merge it with an index's documents, and encode it shard by shard."""

import json
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from silversmith.errors import SilversmithError
from silversmith.infra import storage
from silversmith.infra.engine import Device, Folder, Row, Shards, drop, step
from silversmith.models.bundle import CARD
from silversmith.models.retrieval import bm25
from silversmith.models.retrieval.vectors import Scoring
from silversmith.tasks.common.promotion.sharing import SharedModel
from silversmith.tasks.common.reading.ingest import read
from silversmith.tasks.common.reading.records import Request
from silversmith.tasks.common.reporting.reports import shortened
from silversmith.tasks.retrieval.citations import tidy
from silversmith.tasks.retrieval.layouts import corpora, documents_of
from silversmith.tasks.retrieval.papers import document, without_title

ENTRY = pa.schema(
    {
        **dict.fromkeys(("id", "title", "text", "encoded_by"), pa.string()),
        "stems": pa.list_(pa.string()),
        "counts": pa.list_(pa.int32()),
        "dimensions": pa.list_(pa.int32()),
        "weights": pa.list_(pa.float32()),
    }
)
_DOCUMENT = pa.schema(dict.fromkeys(("id", "title", "text"), pa.string()))


@dataclass(frozen=True)
class DocumentEncoder:
    """`key` names a model's weights and their precision, and each vector that it made carries it.

    The rest of the model's card shapes no vector, so a change of beta or of the mix encodes nothing again.
    """

    key: str
    tokens: int
    dimensions: int
    precision: str
    loader: Callable[..., Any]
    folder: Folder = field(compare=False)

    def load(self, device: Device) -> Any:
        return SharedModel(self.folder, self.loader).load(device)


def _card(model: SharedModel) -> dict[str, Any]:
    return json.loads(storage.read_bytes(f"{model.folder.url}/{CARD}"))


def scoring_of(model: SharedModel) -> Scoring:
    return Scoring(**_card(model)["scoring"])


def encoder_of(model: SharedModel, precision: str) -> DocumentEncoder:
    card = _card(model)
    key, dimensions = f"{card['weights']} {precision}", card["tokens"] + len(card["concepts"])
    return DocumentEncoder(key, card["tokens"], dimensions, precision, model.loader, model.folder)


@step.map_reduce(_DOCUMENT, "id")
def join_documents(key: str, parts: list[Row]) -> Iterator[Row]:
    """A paper's title and abstract may come in different records. Of two, the longer is kept."""
    if all(part["sampled"] == "False" for part in parts):
        drop("only cited by the sample")
        return
    texts = {name: {part[name] for part in parts if part[name]} for name in ("title", "text")}
    drop("another text with the same id", len(texts["text"]) - 1)
    yield {"id": key} | {name: max(sorted(found), key=len, default="") for name, found in texts.items()}


@step.per_shard(ENTRY)
def stem(records: list[Row]) -> Iterator[Row]:
    """Count each document's stems, for BM25."""
    for record in records:
        title, text = tidy(record["title"]), tidy(record["text"])
        if not (title or text):
            drop("no title or text")
            continue
        counts = Counter(bm25.stems(f"{title} {text}"))
        yield {
            "id": record["id"],
            "title": title or shortened(text, 100),
            "text": document(title, without_title(title, text)),
            "stems": list(counts),
            "counts": list(counts.values()),
        }


def read_corpus(
    inputs: Sequence[str],
    request: Request,
    title_field: str | None,
    neural: bool,
    max_rejects: float,
    name: str = "read",
) -> Shards:
    if not inputs:
        return Shards()
    request = documents_of(request, title_field, neural)
    records = read.named(name)(list(corpora(inputs)), request, max_rejects)
    return stem(join_documents.named(join_documents.name, shard_rows=request.shard_rows)(records))


@step.map_reduce(ENTRY, "id", "id")
def merge(key: str, new: list[Row], old: list[Row], keep_others: bool, removed: frozenset[str]) -> list[Row]:
    """Bring an index's documents in line with the new ones. One whose text is unchanged keeps its vector."""
    if key in removed or not (new or keep_others):
        drop("removed" if key in removed else "no longer in the corpus")
        return []
    if new and old and old[0]["text"] == new[0]["text"]:
        return [new[0] | {name: old[0][name] for name in ("encoded_by", "dimensions", "weights")}]
    return new or old


def merged(new: Shards, old: Shards, keep_others: bool, remove: Sequence[str]) -> Shards:
    if unknown := remove and set(remove) - {row["id"] for row in Shards.joined([new, old]).rows(["id"])}:
        raise SilversmithError(f"--remove: the index has no document {min(unknown)!r}. Check the id.")
    return merge.named(merge.name, shard_rows=100)(new, old, keep_others, frozenset(remove))


@step.per_shard(ENTRY)
def encode_documents(entries: list[Row], encoder: DocumentEncoder, device: Device) -> list[Row]:
    """Give a vector to each document that has none from this model."""
    if waiting := [entry for entry in entries if entry["encoded_by"] != encoder.key]:
        vectors = encoder.load(device).vectors([entry["text"] for entry in waiting], encoder.precision)
        for entry, vector in zip(waiting, vectors, strict=True):
            entry.update(vector._asdict(), encoded_by=encoder.key)
    return entries


def encoded(entries: Shards, encoder: DocumentEncoder | None, device: Device) -> Shards:
    return encode_documents(entries, encoder, device) if encoder else entries
