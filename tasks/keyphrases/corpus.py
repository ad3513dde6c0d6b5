"""The steps that work on each document by itself, and the count of their words."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import pyarrow as pa
from transformers import AutoModel

from silversmith.infra import storage
from silversmith.infra.engine import SPAN, Device, Folder, Row, Shards, drop, keep_folder, new_folder, step
from silversmith.infra.english import english
from silversmith.models.batching import embed
from silversmith.models.idf import Idf
from silversmith.models.keyphrases.blocks import Cutter
from silversmith.models.keyphrases.candidates import Finder
from silversmith.models.keyphrases.constituents import constituent_parser
from silversmith.models.phrases import word_keys
from silversmith.models.runtime import Pretrained, pick_device
from silversmith.models.spans import Span
from silversmith.tasks.common.language import is_english
from silversmith.tasks.common.selection import first_of_each, select
from silversmith.tasks.common.training.holdout import text_key
from silversmith.tasks.common.training.pinning import pin_encoder

_IDF_WORDS = 500_000

DOCUMENT = pa.schema(
    {
        **dict.fromkeys(("id", "text", "topic", "key"), pa.string()),
        "candidates": pa.list_(SPAN),
        "vector": pa.list_(pa.float32()),
        "topics": pa.list_(pa.int32()),
        "split": pa.string(),
    }
)
_BLOCK = pa.schema(
    {
        "ids": pa.list_(pa.int32()),
        "pieces": pa.list_(SPAN),
        "topics": pa.list_(pa.int32()),
        "length": pa.int32(),
    }
)


@dataclass(frozen=True)
class BlockEncoder:
    """The model that an extractor starts from, and how a document is cut into blocks for it."""

    model: Pretrained
    cutter: Cutter

    @classmethod
    def pinned(cls, name: str, max_length: int, overlap: int) -> "BlockEncoder":
        return cls(pin_encoder(name, max_length), Cutter(max_length, overlap))

    def blocks(self, text: str, candidates: list[Span]) -> list[Row]:
        return self.cutter.blocks(self.model.tokenizer(), text, candidates)


def pinned_finder(candidates: str, parser: str) -> Finder:
    """Refuses, before any work, a parser that cannot be loaded."""
    if candidates != "benepar":
        return Finder(candidates, parser)
    return Finder(candidates, parser, storage.folder_digest(constituent_parser(parser).files))


@step.per_shard(DOCUMENT, "candidates")
def find_candidates(documents: list[Row], finder: Finder) -> Iterator[Row]:
    """Find the spans of each English document that could be keyphrases."""
    kept = [document for document in documents if is_english(document["text"])]
    drop("not English", len(documents) - len(kept))
    found = finder.find(english(*finder.unneeded), [document["text"] for document in kept])
    for document, candidates in zip(kept, found, strict=True):
        if candidates:
            yield document | {"candidates": candidates, "key": text_key(document["text"])}
        else:
            drop("no noun phrase")


@lru_cache(maxsize=1)
def _network(model: Pretrained, device: str) -> Any:
    return model.load(AutoModel).to(pick_device(device)).eval()


@step.per_shard(DOCUMENT)
def embed_documents(documents: list[Row], encoder: BlockEncoder, device: Device) -> Iterator[Row]:
    """Give each document the vector of its first block."""
    openings = [encoder.blocks(document["text"], [])[0]["ids"] for document in documents]
    for document, vector in zip(
        documents, embed(_network(encoder.model, device.type), openings), strict=True
    ):
        yield document | {"vector": vector}


def deduplicate(documents: Shards) -> Shards:
    return select.named("deduplicate")(documents, ("key",), first_of_each, "duplicate document")


@step("idf")
def count_words(documents: Shards) -> Folder:
    """Count the documents that have each word."""
    counts = Counter(key for row in documents.rows(["text"]) for key in sorted(set(word_keys(row["text"]))))
    idf = Idf(documents.count, {key: n for key, n in counts.most_common(_IDF_WORDS) if n > 1})
    idf.save(folder := new_folder())
    return keep_folder(folder)


@step.per_shard(_BLOCK, "blocks")
def cut_blocks(documents: list[Row], encoder: BlockEncoder) -> Iterator[Row]:
    """Cut the training documents into blocks of word pieces."""
    for document in documents:
        if document["split"] == "validation":
            drop("held back")
            continue
        for block in encoder.blocks(document["text"], document["candidates"]):
            yield block | {"topics": document["topics"], "length": len(block["ids"])}
