"""Put an index's new segments and its card into the user's folder."""

import re
from dataclasses import asdict, replace
from pathlib import Path

from silversmith.errors import SilversmithError
from silversmith.infra import storage
from silversmith.infra.engine import Folder, step
from silversmith.infra.urls import absolute, is_remote, redact
from silversmith.tasks.retrieval.index.manifest import (
    CARD,
    FORMAT_VERSION,
    Hold,
    IndexCard,
    Listed,
    stored_card,
)
from silversmith.tasks.retrieval.index.segments import StoredSegment

_OWN = re.compile(r"(?:data|model)-[0-9a-f]{24}(?=/)")


def _delete_unless_held(url: str) -> None:
    """A reader of a remote index has its own copy. A held folder is left for the next update."""
    hold = None if is_remote(url) else Hold(Path(url), alone=True)
    if not (hold and hold.is_refused):
        storage.remove_folder(url)


@step.coordinator("publish")
def publish_index(
    folder: str, old: IndexCard | None, card: IndexCard, segments: list[StoredSegment], model: Folder | None
) -> IndexCard:
    """Copy what the user's folder lacks, and replace its card last."""
    folder, own = absolute(folder), f"model-{model.digest}" if model else None
    named = {f"data-{one.files.digest}": one for one in segments}
    listed = [Listed(name, one.documents, one.removed) for name, one in named.items()]
    card = replace(card, segments=listed, model_folder=own, format_version=FORMAT_VERSION, data="", parts=[])
    sources = {name: one.files for name, one in named.items()} | ({own: model} if own and model else {})
    present = storage.sizes(folder)
    missing = [
        (f"{source.url}/{file}", f"{folder}/{name}/{file}")
        for name, source in sources.items()
        for file in storage.sizes(source.url)
        if f"{name}/{file}" not in present
    ]
    storage.side_by_side(lambda pair: storage.copy(*pair), missing)
    # Runs in one home take turns, but those of two machines may not.
    if stored_card(folder) not in (old, card):
        raise SilversmithError(f"Another run has changed {redact(folder)} meanwhile. Run this one again.")
    fields = {name: value for name, value in asdict(card).items() if name not in ("data", "parts")}
    storage.write_json(f"{folder}/{CARD}", fields)
    for stale in {match[0] for path in present if (match := _OWN.match(path))} - sources.keys():
        _delete_unless_held(f"{folder}/{stale}")
    return card
