"""Define the row that an index stores for each document, and encode those rows with a model.

The row is called an entry. An entry has the document's text, the word stems, and a vector for each passage.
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

# The row that an index stores for a document. `fields` has the input's other columns as JSON. `digest` is
# "<hash of title and text> <hash of fields>". `encoded_by` identifies the model weights and precision that
# made the `vectors`, and `length` is the number of stems.
ENTRY = pa.schema(
    {
        **dict.fromkeys(("id", "title", "text", "fields", "digest", "stems", "encoded_by"), pa.string()),
        "length": pa.int32(),
        "passages": pa.list_(SPAN),
        "vectors": pa.list_(pa.binary()),
    }
)

# This factor converts a model's token limit to a passage length in words. It is low because a scientific word
# takes several tokens. The title is put before each passage, and needs room too.
_WORDS_PER_TOKEN = 0.55
_STATIC_PASSAGE_WORDS = 400


def stemmed(entry: Row) -> Row:
    """Return a document (`entry`) with two more columns, for BM25.

    `stems` has the word stems of its title and text, joined by spaces. `length` is the number of stems.
    """
    stems = analyser.stems(with_title(entry["title"], entry["text"]))
    return entry | {"stems": stems, "length": stems.count(" ") + bool(stems)}


def passage_texts(entry: Row) -> list[str]:
    """Return the texts that a model encodes for a document: each of its passages, preceded by the title."""
    title = plain(entry["title"])
    texts = (plain(entry["text"][start:end]) for start, end in entry["passages"])
    return [with_title(title, without_title(title, text)) for text in texts]


@dataclass(frozen=True)
class DocumentEncoder:
    """The properties of a model that determine its documents' vectors.

    Weights that apply only at search time are left out, so that changing them does not re-encode documents.

    Attributes:
        key: Identifies the model's weights and the precision. It is stored with each encoded document.
        tokens: The count of a sparse model's token dimensions, or 0 for a dense model.
        dimensions: The count of a sparse model's token and keyphrase dimensions, or 0 for a dense model.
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
    """Read a model's scoring settings, such as its weight when fused with BM25, without loading the model."""
    return Scoring(**model.card()["scoring"])


def encoder_of(model: SharedModel, precision: str) -> DocumentEncoder:
    """Describe how a model encodes documents, without loading it. `precision` is, for example, "int8"."""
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
    """Return a string of word stems for each passage of a document (`entry`).

    A document with only one passage reuses the stems that were already computed for BM25.
    """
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
    """Split each document in `entries` into passages, and add a vector for each passage.

    A document that already has vectors from this encoder is left as it is.
    """
    if pending := [entry for entry in entries if entry["encoded_by"] != encoder.key]:
        for entry in pending:
            entry["passages"] = split_passages(entry["text"], encoder.passage_words)
        vectors = iter(_passage_vectors(pending, encoder, device))
        for entry in pending:
            entry.update(vectors=list(islice(vectors, len(entry["passages"]))), encoded_by=encoder.key)
    return entries


def encode(entries: Shards, encoder: DocumentEncoder | None, device: Device) -> Shards:
    """Add passage vectors to the documents in `entries`. If `encoder` is None, return them unchanged."""
    return encode_documents(entries, encoder, device) if encoder and entries.count else entries
