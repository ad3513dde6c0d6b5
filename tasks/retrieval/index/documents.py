"""Entries, and how a model encodes them.

An entry is a document as an index stores it: with its stems, and with a model's vector of each passage.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import pyarrow as pa

from silversmith.infra.engine import SPAN, Device, Folder, Row, Shards, step
from silversmith.models.retrieval.encoders.vectors import Scoring
from silversmith.models.retrieval.index.embeddings import Embeddings
from silversmith.models.retrieval.text import analyser
from silversmith.models.retrieval.text.passages import split_passages, with_title, without_title
from silversmith.models.text.markup import plain
from silversmith.tasks.common.registry.shared_model import SharedModel

# `fields` has the record's other columns as JSON. `digest` is a hash of the title and text, a space, and a
# hash of the fields. `encoded_by` is a `DocumentEncoder`'s key, and `length` counts the stems.
ENTRY = pa.schema(
    {
        **dict.fromkeys(("id", "title", "text", "fields", "digest", "stems", "encoded_by"), pa.string()),
        "length": pa.int32(),
        "passages": pa.list_(SPAN),
        "vectors": pa.list_(pa.binary()),
    }
)

# A passage's words per token of the model's limit. Scientific words take several tokens, as does the title.
_WORDS_PER_TOKEN = 0.55
_STATIC_PASSAGE_WORDS = 400


def stemmed(entry: Row) -> Row:
    """Return the entry with the stems of its title and text, and their count."""
    stems = analyser.stems(with_title(entry["title"], entry["text"]))
    return entry | {"stems": stems, "length": stems.count(" ") + bool(stems)}


def passage_texts(entry: Row) -> list[str]:
    """Return the texts that a model encodes for an entry: each passage, preceded by the title."""
    title = plain(entry["title"])
    texts = (plain(entry["text"][start:end]) for start, end in entry["passages"])
    return [with_title(title, without_title(title, text)) for text in texts]


@dataclass(frozen=True)
class DocumentEncoder:
    """The part of a model that determines its documents' vectors.

    The model's beta and mix are left out, so that a change of either encodes nothing again.

    Attributes:
        key: Identifies the model's weights and the precision. Each entry records the key that encoded it.
        tokens: The count of a sparse model's token dimensions, or 0 for a dense model.
        dimensions: The count of a sparse model's token and concept dimensions, or 0 for a dense model.
        passage_words: The most words in a passage.
        is_neural: Whether the model has a transformer, and not only static embeddings.
    """

    key: str
    tokens: int
    dimensions: int
    passage_words: int
    is_neural: bool
    precision: str
    loader: Callable[..., Any]
    folder: Folder = field(compare=False)

    def load(self, device: Device) -> Any:
        return SharedModel(self.folder, self.loader).load(device)


def scoring_of(model: SharedModel) -> Scoring:
    """Read a model's beta, mix and kind of fusion, without loading the model."""
    return Scoring(**model.card()["scoring"])


def encoder_of(model: SharedModel, precision: str) -> DocumentEncoder:
    """Describe how a model encodes documents in this precision, without loading the model."""
    card = model.card()
    architecture, tokens = card.get("dense") or card["architecture"], card.get("tokens", 0)
    is_neural = architecture.get("table_share") != 1
    return DocumentEncoder(
        f"{card['weights']} {precision}",
        tokens,
        tokens and tokens + len(card["concepts"]),
        int(_WORDS_PER_TOKEN * architecture["max_length"]) if is_neural else _STATIC_PASSAGE_WORDS,
        is_neural,
        precision,
        model.loader,
        model.folder,
    )


def _passage_stems(entry: Row) -> list[str]:
    """Return each passage's stems. Most documents are one passage, and can reuse their stems for BM25."""
    if len(entry["passages"]) == 1 and without_title(entry["title"], entry["text"]) == entry["text"]:
        return [entry["stems"]]
    return list(map(analyser.stems, passage_texts(entry)))


def _passage_vectors(entries: list[Row], encoder: DocumentEncoder, device: Device) -> list[bytes]:
    model = encoder.load(device)
    if encoder.is_neural:
        texts = [text for entry in entries for text in passage_texts(entry)]
        return model.passage_vectors(texts, encoder.precision)
    passages = [stems for entry in entries for stems in _passage_stems(entry)]
    return Embeddings.of(model.static_vectors_of_stems(passages)).packed()


@step.per_shard(ENTRY)
def encode_documents(entries: list[Row], encoder: DocumentEncoder, device: Device) -> list[Row]:
    """Split each entry into passages and encode them, unless this model has already encoded the entry."""
    if pending := [entry for entry in entries if entry["encoded_by"] != encoder.key]:
        for entry in pending:
            entry["passages"] = split_passages(entry["text"], encoder.passage_words)
        vectors = iter(_passage_vectors(pending, encoder, device))
        for entry in pending:
            entry.update(vectors=list(islice(vectors, len(entry["passages"]))), encoded_by=encoder.key)
    return entries


def encode(entries: Shards, encoder: DocumentEncoder | None, device: Device) -> Shards:
    """Run `encode_documents`, unless there is no model or nothing to encode."""
    return encode_documents(entries, encoder, device) if encoder and entries.count else entries
