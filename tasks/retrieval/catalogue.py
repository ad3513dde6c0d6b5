"""An index's folder: a card that names its current data and its own copy of the model.

An update writes new data beside the old and replaces the card last, so a reader sees one whole index.
"""

import json
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from silversmith.errors import SilversmithError
from silversmith.infra import storage
from silversmith.infra.urls import absolute, redact
from silversmith.models.retrieval.index import Index
from silversmith.tasks.shards import Shard

CARD = "index.json"
FORMAT_VERSION = 1

_OWN = re.compile(r"(?:data|model)-[0-9a-f]{24}(?=/)")


@dataclass(frozen=True)
class Card:
    """`model` is what --model resolved to. `parts` are the documents with their vectors: name, digest and rows."""

    documents: int
    data: str
    parts: list[tuple[str, str, int]]
    model: str
    model_folder: str | None
    prune: float
    format_version: int = FORMAT_VERSION

    def shards(self, folder: str) -> list[Shard]:
        return [Shard(f"{absolute(folder)}/{self.data}/{name}", digest, rows) for name, digest, rows in self.parts]


def stored_card(folder: str) -> Card | None:
    if not storage.exists(url := f"{absolute(folder)}/{CARD}"):
        return None
    try:
        fields: dict[str, Any] = json.loads(storage.read_bytes(url))
        if fields["format_version"] > FORMAT_VERSION:
            raise SilversmithError(
                f"The index in {redact(folder)} has format {fields['format_version']}, and this release reads "
                f"up to {FORMAT_VERSION}. Upgrade Silversmith."
            )
        return Card(**fields)
    except (ValueError, KeyError, TypeError) as error:
        raise SilversmithError(f"{redact(url)} is damaged, or is not Silversmith's. Use another folder.") from error


def read_card(folder: str) -> Card:
    if card := stored_card(folder):
        return card
    raise SilversmithError(
        f"There is no index in {redact(folder)}. `silversmith retrieval index CORPUS --out DIR` makes one."
    )


def open_index(folder: str, device: str = "auto") -> Index:
    card = read_card(folder)
    data, model = (
        storage.local_copy(f"{absolute(folder)}/{name}", "indexes", name) if name else None
        for name in (card.data, card.model_folder)
    )
    assert data is not None
    return Index(data, model, device)


def publish_index(folder: str, card: Card, files: Mapping[str, str]) -> None:
    """`files` gives the source of each path in the folder."""
    for name, url in files.items():
        storage.copy(url, f"{folder}/{name}")
    storage.write_json(f"{folder}/{CARD}", asdict(card))
    present = {match[0] for name in storage.sizes(folder) if (match := _OWN.match(name))}
    for name in present - {card.data, card.model_folder}:
        storage.remove_folder(f"{folder}/{name}")
