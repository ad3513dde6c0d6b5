"""Prepare the training corpus: find candidate phrases, embed documents, count words, and tokenise."""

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
from silversmith.models.keyphrases.candidates.constituency_parser import load_parser
from silversmith.models.keyphrases.candidates.finder import NOT_ENGLISH, CandidateFinder
from silversmith.models.keyphrases.inspect.blocks import BlockSplitter
from silversmith.models.keyphrases.inspect.static_embeddings import StaticEncoder, idf_weighted_embeddings
from silversmith.models.nn.inference import embed
from silversmith.models.nn.pretrained import POOLER, Pretrained, pick_device
from silversmith.models.text.idf import Idf
from silversmith.models.text.noun_phrases import word_keys
from silversmith.models.text.spans import Span
from silversmith.network_cache import keep_loaded
from silversmith.tasks.common.dataset.holdout import sample, text_key
from silversmith.tasks.common.dataset.scan import FEW_ROWS, thin
from silversmith.tasks.common.dataset.selection import first_of_each, select
from silversmith.tasks.common.training.hub_revisions import pin_encoder

_IDF_WORDS = 500_000
_TOKEN_IDF_DOCUMENTS = 10_000
_EMBEDDINGS_FILE = "table.npy"

# The schema of a training document. The less obvious columns are:
# - "prose": the text without markup.
# - "candidates": the character spans of the candidate keyphrases in "prose".
# - "topic": the topic label that came with the input, if any.
# - "topics": the topic indices that are the classifier's training targets.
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
    """The pretrained encoder that training starts from, and a splitter that cuts texts to its input length.

    If `static` is set, it is a folder of static token embeddings, which are used in place of the transformer.
    """

    model: Pretrained
    splitter: BlockSplitter
    static: Folder | None = None

    @classmethod
    def pinned(cls, name: str, max_length: int, overlap: int) -> "BlockEncoder":
        """Build a `BlockEncoder` whose pretrained model is pinned to one exact revision.

        Raises an error if `max_length` is more tokens than the model can read.
        """
        return cls(pin_encoder(name, max_length), BlockSplitter(max_length, overlap))

    def blocks(self, text: str, candidates: list[Span]) -> list[Row]:
        """Split a text into overlapping blocks of token ids, and assign each candidate phrase to one."""
        return self.splitter.split(self.model.tokenizer(), text, candidates)

    def token_ids(self, text: str) -> list[int]:
        """Return the token ids of a whole text, without special tokens."""
        options = {"add_special_tokens": False, "split_special_tokens": True, "verbose": False}
        return self.model.tokenizer()(text, **options)["input_ids"]

    def load(self) -> Any:
        """Load the static embeddings if there are any, and otherwise the transformer."""
        if self.static:
            return StaticEncoder(torch.from_numpy(np.load(self.static.local() / _EMBEDDINGS_FILE)))
        return self.model.network(AutoModel, unused=POOLER)


def pinned_finder(candidates: str, parser: str) -> CandidateFinder:
    """Return a finder of candidate phrases that uses the method named by `candidates`.

    For the method "benepar", the parser is loaded now, so that a missing or broken model is reported before
    training starts. The finder also records a hash of the parser's files, so that cached steps run again if
    they change.
    """
    if candidates != "benepar":
        return CandidateFinder(candidates, parser)
    return CandidateFinder(candidates, parser, folder_digest(load_parser(parser, "cpu").files))


@step.per_shard(DOCUMENT, "candidates")
def find_candidates(
    documents: list[Row], finder: CandidateFinder, model: Pretrained, device: Device
) -> Iterator[Row]:
    """Add to each document the spans of its text that could be keyphrases.

    A document is dropped if it is not English or has no noun phrase.
    """
    texts = [document["text"] for document in documents]
    found = finder.find(english(*finder.unused_components), model.tokenizer(), texts, device=device.type)
    for document, candidates in zip(documents, found, strict=True):
        if candidates.spans:
            yield document | {
                "prose": candidates.text,
                "candidates": candidates.spans,
                "key": text_key(document["text"]),
            }
        else:
            drop("not English" if candidates is NOT_ENGLISH else "no noun phrase")


@step("table")
def make_static_embeddings(documents: Shards, encoder: BlockEncoder) -> BlockEncoder:
    """Return a copy of `encoder` that uses static token embeddings in place of its transformer.

    They are the transformer's input embeddings, weighted by each token's IDF in `documents`.
    """
    tokenizer, sampled = (
        encoder.model.tokenizer(),
        sample(documents.rows(["key", "prose"]), _TOKEN_IDF_DOCUMENTS),
    )
    counts = np.zeros(len(tokenizer))
    for document in sampled:
        counts[list(set(encoder.token_ids(document["prose"])))] += 1
    embeddings = encoder.load().get_input_embeddings().weight.detach()
    table = idf_weighted_embeddings(embeddings, len(sampled), counts, tokenizer.all_special_ids)
    np.save((folder := new_folder()) / _EMBEDDINGS_FILE, table.numpy())
    return replace(encoder, static=keep_folder(folder))


@keep_loaded()
def _loaded_encoder(encoder: BlockEncoder, device: str) -> Any:
    return encoder.load().to(pick_device(device)).eval()


@step.per_shard(DOCUMENT, "embed")
def embed_documents(documents: list[Row], encoder: BlockEncoder, device: Device) -> Iterator[Row]:
    """Add each document's embedding, as the column "vector".

    An encoder of static embeddings reads the whole text. A transformer reads only as much of the start as
    fits in its input.
    """
    network, texts = _loaded_encoder(encoder, device.type), [document["prose"] for document in documents]
    if encoder.static:
        vectors = network.embed(list(map(encoder.token_ids, texts)))
    else:
        vectors = embed(network, [encoder.blocks(text, [])[0]["ids"] for text in texts])
    for document, vector in zip(documents, vectors, strict=True):
        yield document | {"vector": vector}


def deduplicate(documents: Shards) -> Shards:
    """Remove duplicate documents, ignoring case, spacing and punctuation. The first copy is kept."""
    return select.named("deduplicate")(documents, ("key",), first_of_each, "duplicate document")


def subsample(documents: Shards) -> Shards:
    """Return all the documents, or a random sample if there are too many for one process to read."""
    return thin(documents, FEW_ROWS, "key")


@step("idf")
def count_words(documents: Shards) -> Folder:
    """Count the documents that contain each word, and save the counts as an `Idf`."""
    counts = Counter(key for row in documents.rows(["prose"]) for key in sorted(set(word_keys(row["prose"]))))
    idf = Idf(documents.count, {key: count for key, count in counts.most_common(_IDF_WORDS) if count > 1})
    idf.save(folder := new_folder())
    return keep_folder(folder)


@step.per_shard(_BLOCK, "blocks")
def split_into_blocks(documents: list[Row], encoder: BlockEncoder) -> Iterator[Row]:
    """Split the training documents into blocks of tokens, each labelled with its document's topics."""
    for document in documents:
        if document["split"] == "validation":
            drop("held out")
            continue
        for block in encoder.blocks(document["prose"], document["candidates"]):
            yield block | {"topics": document["topics"], "length": len(block["ids"])}
