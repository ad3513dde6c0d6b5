"""The steps that work on each document by itself, and the count of their words."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import torch
from transformers import AutoModel

from silversmith.infra.engine import SPAN, Device, Folder, Row, Shards, drop, keep_folder, new_folder, step
from silversmith.infra.english import english
from silversmith.infra.storage.digests import folder_digest
from silversmith.loaded import keep_loaded
from silversmith.models.keyphrases.candidates.constituency_parser import constituent_parser
from silversmith.models.keyphrases.candidates.finder import NOT_ENGLISH, Finder
from silversmith.models.keyphrases.inspect.blocks import Cutter
from silversmith.models.keyphrases.inspect.static_embeddings import TableEncoder, starting_table
from silversmith.models.nn.inference import embed
from silversmith.models.nn.pretrained import POOLER, Pretrained, pick_device
from silversmith.models.text.idf import Idf
from silversmith.models.text.noun_phrases import word_keys
from silversmith.models.text.spans import Span
from silversmith.tasks.common.dataset.holdout import sample, text_key
from silversmith.tasks.common.dataset.scan import FEW_ROWS, thin
from silversmith.tasks.common.dataset.selection import first_of_each, select
from silversmith.tasks.common.training.revisions import pin_encoder

_IDF_WORDS = 500_000
_TABLE_DOCUMENTS = 10_000
_TABLE = "table.npy"

# `prose` is the text as the network reads it, and `candidates` are spans of that.
DOCUMENT = pa.schema(
    {
        **dict.fromkeys(("id", "text", "prose", "topic", "key"), pa.string()),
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
    """The model that an extractor starts from, and how a document is cut into blocks for it.

    With a `table`, that takes the place of the model's layers.
    """

    model: Pretrained
    cutter: Cutter
    table: Folder | None = None

    @classmethod
    def pinned(cls, name: str, max_length: int, overlap: int) -> "BlockEncoder":
        return cls(pin_encoder(name, max_length), Cutter(max_length, overlap))

    def blocks(self, text: str, candidates: list[Span]) -> list[Row]:
        return self.cutter.blocks(self.model.tokenizer(), text, candidates)

    def pieces(self, text: str) -> list[int]:
        options = {"add_special_tokens": False, "split_special_tokens": True, "verbose": False}
        return self.model.tokenizer()(text, **options)["input_ids"]

    def load(self) -> Any:
        if self.table:
            return TableEncoder(torch.from_numpy(np.load(self.table.local() / _TABLE)))
        return self.model.network(AutoModel, unused=POOLER)


def pinned_finder(candidates: str, parser: str) -> Finder:
    """Refuses, before any work, a parser that cannot be loaded."""
    if candidates != "benepar":
        return Finder(candidates, parser)
    return Finder(candidates, parser, folder_digest(constituent_parser(parser, "cpu").files))


@step.per_shard(DOCUMENT, "candidates")
def find_candidates(documents: list[Row], finder: Finder, model: Pretrained, device: Device) -> Iterator[Row]:
    """Find the spans of each English document that could be keyphrases."""
    texts = [document["text"] for document in documents]
    found = finder.find(english(*finder.unneeded), model.tokenizer(), texts, device=device.type)
    for document, one in zip(documents, found, strict=True):
        if one.spans:
            yield document | {"prose": one.read, "candidates": one.spans, "key": text_key(document["text"])}
        else:
            drop("not English" if one is NOT_ENGLISH else "no noun phrase")


@step("table")
def make_table(documents: Shards, encoder: BlockEncoder) -> BlockEncoder:
    """Weigh the model's input embeddings by how rare each piece is in the corpus."""
    tokenizer, seen = encoder.model.tokenizer(), sample(documents.rows(["key", "prose"]), _TABLE_DOCUMENTS)
    counts = np.zeros(len(tokenizer))
    for document in seen:
        counts[list(set(encoder.pieces(document["prose"])))] += 1
    embeddings = encoder.load().get_input_embeddings().weight.detach()
    table = starting_table(embeddings, len(seen), counts, tokenizer.all_special_ids)
    np.save((folder := new_folder()) / _TABLE, table.numpy())
    return replace(encoder, table=keep_folder(folder))


@keep_loaded()
def _network(encoder: BlockEncoder, device: str) -> Any:
    return encoder.load().to(pick_device(device)).eval()


@step.per_shard(DOCUMENT, "embed")
def embed_documents(documents: list[Row], encoder: BlockEncoder, device: Device) -> Iterator[Row]:
    """Give each document a vector. A table reads all of it, and a transformer its first block."""
    network, texts = _network(encoder, device.type), [document["prose"] for document in documents]
    if encoder.table:
        vectors = network.summed(list(map(encoder.pieces, texts)))
    else:
        vectors = embed(network, [encoder.blocks(text, [])[0]["ids"] for text in texts])
    for document, vector in zip(documents, vectors, strict=True):
        yield document | {"vector": vector}


def deduplicate(documents: Shards) -> Shards:
    return select.named("deduplicate")(documents, ("key",), first_of_each, "duplicate document")


def few(documents: Shards) -> Shards:
    """A sample that one process can read, which stands for a larger corpus."""
    return thin(documents, FEW_ROWS, "key")


@step("idf")
def count_words(documents: Shards) -> Folder:
    """Count the documents that have each word."""
    counts = Counter(key for row in documents.rows(["prose"]) for key in sorted(set(word_keys(row["prose"]))))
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
        for block in encoder.blocks(document["prose"], document["candidates"]):
            yield block | {"topics": document["topics"], "length": len(block["ids"])}
