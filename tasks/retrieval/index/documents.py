"""An entry is a document as an index holds it: with its stems, and with a model's vector of each passage."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from silversmith.infra.engine import SPAN, Device, Folder, Row
from silversmith.models.retrieval.encoders.vectors import Scoring
from silversmith.models.retrieval.text.passages import document, without_title
from silversmith.models.text.markup import plain
from silversmith.tasks.common.registry.shared_model import SharedModel

# `fields` is JSON. `digest` has the title's and text's, a space, and the fields'. `length` counts the stems.
ENTRY = pa.schema(
    {
        **dict.fromkeys(("id", "title", "text", "fields", "digest", "stems", "encoded_by"), pa.string()),
        "length": pa.int32(),
        "passages": pa.list_(SPAN),
        "vectors": pa.list_(pa.binary()),
    }
)

# A passage leaves room for its title, and scientific words take several pieces.
_WORDS_A_PIECE = 0.55
_TABLE_PASSAGE_WORDS = 400


def passage_texts(entry: Row) -> list[str]:
    """What a model reads: each passage after the title."""
    title = plain(entry["title"])
    texts = (plain(entry["text"][start:end]) for start, end in entry["passages"])
    return [document(title, without_title(title, text)) for text in texts]


@dataclass(frozen=True)
class DocumentEncoder:
    """`key` names a model's weights and their precision, and each vector that it made carries it.

    The rest of the model's card shapes no vector, so a change of beta or of the mix encodes nothing again.
    A dense model has no `tokens` and no `dimensions`, and one that `is_neural` has a transformer.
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
    return Scoring(**model.card()["scoring"])


def encoder_of(model: SharedModel, precision: str) -> DocumentEncoder:
    card = model.card()
    shape, tokens = card.get("dense") or card["architecture"], card.get("tokens", 0)
    is_neural = shape.get("table_share") != 1
    return DocumentEncoder(
        f"{card['weights']} {precision}",
        tokens,
        tokens and tokens + len(card["concepts"]),
        int(_WORDS_A_PIECE * shape["max_length"]) if is_neural else _TABLE_PASSAGE_WORDS,
        is_neural,
        precision,
        model.loader,
        model.folder,
    )
