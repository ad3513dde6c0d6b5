"""An index's folder: a card that names its current segments and its own copy of the model.

An update writes new segments beside the old and replaces the card last, so a reader sees one whole index.
"""

import fcntl
import json
import os
import weakref
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from silversmith.errors import SilversmithError
from silversmith.infra import storage
from silversmith.infra.urls import absolute, redact
from silversmith.models.retrieval.index.collection import Collection
from silversmith.models.retrieval.index.segment import Segment
from silversmith.models.retrieval.search.searcher import Index
from silversmith.models.retrieval.text.analysers import BASIC, analyser_named
from silversmith.tasks.common.registry.names import shown_name

CARD = "index.json"
FORMAT_VERSION = 2
BM25, FAST, BEST = "bm25", "fast", "best"


def model_label(name: str, digest: str | None) -> str:
    """A model's name and version, for a page or a summary. Only a registered model has a number."""
    if not digest:
        return "none (BM25 alone)"
    if name.startswith("models:/"):
        return shown_name(name)
    origin = " (adapted to the corpus)" if name in (FAST, BEST) else ""
    return f"{name}{origin} version {digest[:12]}"


@dataclass(frozen=True)
class Listed:
    """A segment's folder, how many documents it was written with, and the numbers of those removed since."""

    name: str
    documents: int
    removed: tuple[int, ...] = ()


@dataclass(frozen=True)
class IndexCard:
    """`model` is what --model resolved to. `unseen` counts the documents added since it was adapted.
    `encoder` is the --encoder that was given for it.

    Format 1 has no segments, but one folder of `data`, in which `parts` are shards: name, digest and rows.
    """

    documents: int
    model: str
    model_folder: str | None
    prune: float
    precision: str
    segments: list[Listed] = field(default_factory=list)
    analyser: str = BASIC
    unseen: int = 0
    encoder: str | None = None
    format_version: int = FORMAT_VERSION
    data: str = ""
    parts: list[tuple[str, str, int]] = field(default_factory=list)

    @property
    def model_label(self) -> str:
        return model_label(self.model, self.model_folder and self.model_folder.removeprefix("model-"))


def stored_card(folder: str) -> IndexCard | None:
    if not storage.exists(url := f"{absolute(folder)}/{CARD}"):
        return None
    try:
        fields: dict[str, Any] = json.loads(storage.read_bytes(url))
        if fields["format_version"] > FORMAT_VERSION:
            raise SilversmithError(
                f"The index in {redact(folder)} has format {fields['format_version']}, "
                f"and this release reads up to {FORMAT_VERSION}. Upgrade Silversmith."
            )
        listed = [] if fields["format_version"] == 1 and fields["parts"] else fields["segments"]
        fields["segments"] = [Listed(one["name"], one["documents"], tuple(one["removed"])) for one in listed]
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


def local_part(folder: str, name: str) -> Path:
    """A segment's or the model's folder on this machine."""
    return storage.local_copy(f"{absolute(folder)}/{name}", "indexes", name)


class Hold:
    """A lock on a folder while this object lives. Readers share one, and an update needs it alone."""

    def __init__(self, folder: Path, alone: bool = False) -> None:
        descriptor = os.open(folder, os.O_RDONLY)
        weakref.finalize(self, os.close, descriptor)
        self.is_refused = False
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB if alone else fcntl.LOCK_SH)
        except OSError as error:
            # Any other error is a file system's that has no locks, and so no holders.
            self.is_refused = isinstance(error, BlockingIOError)


def _opened(folder: str, card: IndexCard, device: str) -> Index:
    model, held = local_part(folder, card.model_folder) if card.model_folder else None, None
    # A model is read only when a search needs it, which may be long after an update has replaced it.
    with suppress(FileNotFoundError):
        held = Hold(model) if model else None
    if card.format_version == 1:
        from silversmith.tasks.retrieval.index.migrations import upgraded_copy

        segments = list(map(Segment, upgraded_copy(folder, card)))
    else:
        segments = [Segment(local_part(folder, one.name), one.removed) for one in card.segments]
    return Index(Collection(segments), analyser_named(card.analyser), model, device, held)


def open_with_card(folder: str, device: str = "auto") -> tuple[Index, IndexCard]:
    """An update that ends meanwhile may delete what its card no longer names, so the opening starts again."""
    while True:
        card = read_card(folder)
        try:
            index = _opened(folder, card, device)
        except (SilversmithError, OSError):
            if read_card(folder) == card:
                raise
        else:
            if read_card(folder) == card:
                return index, card


def open_index(folder: str, device: str = "auto") -> Index:
    return open_with_card(folder, device)[0]
