"""The stages that work on each document by itself, and the count of their words."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import pyarrow as pa
from transformers import AutoModel

from silversmith.infra.english import english
from silversmith.models.batching import embed
from silversmith.models.idf import Idf
from silversmith.models.keyphrases.blocks import Cutter
from silversmith.models.keyphrases.candidates import Finder
from silversmith.models.phrases import word_keys
from silversmith.models.runtime import pick_device, pretrained
from silversmith.tasks.holdout import rows_of, text_key
from silversmith.tasks.jobs import Desk, Job
from silversmith.tasks.language import is_english
from silversmith.tasks.loading import Pretrained
from silversmith.tasks.selection import Selection, first_of_each
from silversmith.tasks.shards import SPAN, Output, Row, Shard
from silversmith.tasks.stages import RowStage, Runner, Stage

_IDF_WORDS = 500_000


@dataclass(frozen=True)
class Encoding:
    encoder: Pretrained
    cutter: Cutter


def find_candidates(documents: list[Row], finder: Finder, dropped: Counter[str]) -> Iterator[Row]:
    kept = [document for document in documents if is_english(document["text"])]
    dropped.update(["not English"] * (len(documents) - len(kept)))
    found = finder.find(english(*finder.unneeded), [document["text"] for document in kept])
    for document, candidates in zip(kept, found, strict=True):
        if candidates:
            yield document | {"candidates": candidates, "key": text_key(document["text"])}
        else:
            dropped["no noun phrase"] += 1


@lru_cache(maxsize=1)
def _encoder(encoder: Pretrained) -> Any:
    return pretrained(AutoModel, encoder.name).to(pick_device(encoder.device)).eval()


def embed_documents(documents: list[Row], encoding: Encoding, dropped: Counter[str]) -> Iterator[Row]:
    """A document's first block stands for it."""
    tokenizer = encoding.encoder.tokenizer()
    openings = [encoding.cutter.blocks(tokenizer, document["text"], [])[0]["ids"] for document in documents]
    for document, vector in zip(documents, embed(_encoder(encoding.encoder), openings), strict=True):
        yield document | {"vector": vector}


def cut_blocks(documents: list[Row], encoding: Encoding, dropped: Counter[str]) -> Iterator[Row]:
    for document in documents:
        if document["split"] == "validation":
            dropped["held back"] += 1
            continue
        for block in encoding.cutter.blocks(
            encoding.encoder.tokenizer(), document["text"], document["candidates"]
        ):
            yield block | {"topics": document["topics"], "length": len(block["ids"])}


def _count_words(desk: Desk, shards: list[Shard]) -> None:
    counts = Counter[str]()
    for document in rows_of(shards):
        desk.rows_in += 1
        counts.update(sorted(set(word_keys(document["text"]))))
    with desk.scratch() as folder:
        Idf(desk.rows_in, {key: n for key, n in counts.most_common(_IDF_WORDS) if n > 1}).save(folder)


def count_words(runner: Runner, documents: Output) -> Output:
    return runner.run(Stage("idf", 1), [Job(documents.digests, _count_words, (documents.shards,))])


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

CANDIDATES = RowStage("candidates", 1, find_candidates, DOCUMENT)
EMBED = RowStage("embed-documents", 1, embed_documents, DOCUMENT)
DEDUPLICATE = Selection("deduplicate", 1, ("key",), first_of_each, "duplicate document")
BLOCKS = RowStage("blocks", 1, cut_blocks, _BLOCK)
