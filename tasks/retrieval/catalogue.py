"""An index's folder: a card that names its current data and its own copy of the model.

An update writes new data beside the old and replaces the card last, so a reader sees one whole index.
"""

import json
import re
from dataclasses import asdict, dataclass
from typing import Any

from silversmith.errors import SilversmithError
from silversmith.infra import storage
from silversmith.infra.engine import Folder, Shard, Shards, step
from silversmith.infra.engine.hashing import fingerprint
from silversmith.infra.urls import absolute, redact
from silversmith.models.retrieval.index import Index
from silversmith.tasks.common.promotion.loading import pinned, share_model
from silversmith.tasks.common.promotion.sharing import SharedModel

CARD = "index.json"
FORMAT_VERSION = 1

_OWN = re.compile(r"(?:data|model)-[0-9a-f]{24}(?=/)")


@dataclass(frozen=True)
class IndexCard:
    """`model` is what --model resolved to.

    `parts` are the documents with their vectors: name, digest and rows.
    """

    documents: int
    data: str
    parts: list[tuple[str, str, int]]
    model: str
    model_folder: str | None
    prune: float
    precision: str
    format_version: int = FORMAT_VERSION

    def shards(self, folder: str) -> Shards:
        place = f"{absolute(folder)}/{self.data}"
        return Shards(tuple(Shard(f"{place}/{name}", digest, rows) for name, digest, rows in self.parts))


def stored_card(folder: str) -> IndexCard | None:
    if not storage.exists(url := f"{absolute(folder)}/{CARD}"):
        return None
    try:
        fields: dict[str, Any] = json.loads(storage.read_bytes(url))
        if fields["format_version"] > FORMAT_VERSION:
            raise SilversmithError(
                f"The index in {redact(folder)} has format {fields['format_version']}, "
                "and this release reads "
                f"up to {FORMAT_VERSION}. Upgrade Silversmith."
            )
        return IndexCard(**fields)
    except (ValueError, KeyError, TypeError) as error:
        raise SilversmithError(
            f"{redact(url)} is damaged, or is not Silversmith's. Use another folder."
        ) from error


def read_card(folder: str) -> IndexCard:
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


def choose_model(wanted: str | None, old: IndexCard | None, folder: str) -> tuple[str, SharedModel | None]:
    """The model's name for the card, and its files. An index keeps its own unless it is told otherwise."""
    if wanted is None and old:
        if not old.model_folder:
            return old.model, None
        own = storage.local_copy(f"{absolute(folder)}/{old.model_folder}", "indexes", old.model_folder)
        return old.model, share_model(str(own), "retrieval")
    if wanted == "bm25":
        return wanted, None
    name, _ = pinned(wanted or "retrieval")
    return name, share_model(name, "retrieval")


@step.coordinator("publish")
def publish_index(
    folder: str,
    entries: Shards,
    postings: Folder,
    name: str,
    model: SharedModel | None,
    prune: float,
    precision: str,
) -> IndexCard:
    """Copy the index into the user's folder, and replace its card last."""
    folder, data = absolute(folder), f"data-{fingerprint(entries, postings)}"
    own = f"model-{model.folder.digest}" if model else None
    parts = {f"part-{number:05}.parquet": shard for number, shard in enumerate(entries.parts)}
    sources = {f"{data}/{file}": shard.url for file, shard in parts.items()}
    for target, source in [(data, postings), *([(str(own), model.folder)] if model else [])]:
        sources |= {f"{target}/{file}": f"{source.url}/{file}" for file in storage.sizes(source.url)}
    present = storage.sizes(folder)
    for path in sources.keys() - present.keys():
        storage.copy(sources[path], f"{folder}/{path}")
    listed = [(file, shard.digest, shard.count) for file, shard in parts.items()]
    card = IndexCard(entries.count, data, listed, name, own, prune, precision)
    storage.write_json(f"{folder}/{CARD}", asdict(card))
    for stale in {match[0] for path in present if (match := _OWN.match(path))} - {data, own}:
        storage.remove_folder(f"{folder}/{stale}")
    return card
