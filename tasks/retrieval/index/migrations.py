"""Read what earlier releases stored. Format 1's shards become entries with the same stems and vectors."""

from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import pyarrow as pa

from silversmith.infra.engine import Folder, Row, Shard, Shards, step
from silversmith.infra.engine.hashing import fingerprint
from silversmith.infra.engine.shards import write_shard
from silversmith.infra.settings import cached_folder
from silversmith.infra.urls import absolute
from silversmith.models.retrieval.encoders.loading import load_encoder
from silversmith.models.retrieval.encoders.vectors import Vector
from silversmith.models.retrieval.text.analysers import BASIC, analyser_named
from silversmith.models.retrieval.text.passages import without_title
from silversmith.tasks.common.registry.shared_model import SharedModel
from silversmith.tasks.retrieval.index.documents import ENTRY, encoder_of
from silversmith.tasks.retrieval.index.manifest import FORMAT_VERSION, IndexCard
from silversmith.tasks.retrieval.index.segments import in_segments, stem_counts, write_segment

# Releases 0.1.0 and 0.2.0 made an id of a file's name with a line or a BibTeX key, and kept a DOI's case.
EARLIER_MADE_ID = r"^.+:\d+$|^.+\.\w+:.+$"


def earlier_texts(text: str, fields: Mapping[str, Any]) -> list[str]:
    """What may be a stored document's text. Release 0.2.0 left one of an unknown column among the fields."""
    return [text] if text else ["", *(value for value in fields.values() if isinstance(value, str))]


def shards_of(folder: str, card: IndexCard) -> Shards:
    place = f"{absolute(folder)}/{card.data}"
    return Shards(tuple(Shard(f"{place}/{name}", digest, rows) for name, digest, rows in card.parts))


def _stems(row: Row) -> list[str]:
    """Format 1 has counts. Their order, which a phrase needs, is the text's."""
    left, ordered = Counter(dict(zip(row["stems"], row["counts"], strict=True))), []
    for stem in analyser_named(BASIC).stems(row["text"]).split():
        ordered += [stem] * (left[stem] > 0)
        left[stem] -= 1
    return [*ordered, *left.elements()]


@step.per_shard(ENTRY)
def upgrade(rows: list[Row]) -> Iterator[Row]:
    """There, a text starts with its title, and one that has no title lends it its first words."""
    for row in rows:
        title = row["title"] if row["text"].startswith(row["title"]) else ""
        text, stems = without_title(title, row["text"]), _stems(row)
        entry = {"id": row["id"], "title": title, "text": text, "fields": "{}", "digest": ""}
        entry |= {"stems": " ".join(stems), "length": len(stems), "encoded_by": row["encoded_by"]}
        if row["encoded_by"]:
            entry |= {
                "passages": [(0, len(text))],
                "vectors": [Vector(row["dimensions"], row["weights"]).packed()],
            }
        yield entry


def upgraded_copy(folder: str, card: IndexCard) -> list[Path]:
    """The segments, which are made once in the home. The index's own folder is left as it is."""

    def write(scratch: Path) -> Path:
        model = SharedModel(Folder(f"{absolute(folder)}/{card.model_folder}", ""), load_encoder)
        encoder, parts = encoder_of(model, card.precision) if card.model_folder else None, []
        for number, shard in enumerate(shards_of(folder, card).parts):
            table = pa.Table.from_pylist(list(upgrade.function(shard.table().to_pylist())), ENTRY)
            parts.append(write_shard(f"{scratch}/{number}.parquet", table))
        entries = Shards(tuple(parts))
        for number, shards in enumerate(in_segments(entries, stem_counts(entries), encoder)):
            write_segment(shards, encoder, card.prune, scratch / "segments" / f"{number:05}")
        return scratch / "segments"

    return sorted(cached_folder("upgraded-indexes", fingerprint(card, FORMAT_VERSION), write).iterdir())
