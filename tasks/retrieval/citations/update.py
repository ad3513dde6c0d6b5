"""Merge a corpus's citations with those that an index has, and give each citing sentence its vector."""

from collections.abc import Sequence
from dataclasses import dataclass

import pyarrow as pa

from silversmith.errors import SilversmithError
from silversmith.infra.engine import Device, Folder, Row, Shards, drop, step, write_shards
from silversmith.models.retrieval.index.citations import TABLE_FILE, CitationWeights
from silversmith.models.retrieval.index.embeddings import Embeddings
from silversmith.models.retrieval.index.segment import open_table
from silversmith.tasks.retrieval.citations.extraction import CITATION
from silversmith.tasks.retrieval.index.documents import DocumentEncoder

# One worker holds all the citations of an index in memory.
MAX_CITATIONS = 3_000_000


@dataclass(frozen=True)
class StoredCitations:
    """The citations that an index has before an update.

    Attributes:
        folder: Their folder, or None if the index has none.
        lost: The ids of the papers that the update drops or overwrites, whose stored citations go with them.
        removed: The ids given to --remove, whose citations in the corpus are left out too.
        stay: Whether a paper keeps its citations if the corpus has none for it.
        are_extended: Whether a paper keeps them beside those that the corpus has for it.
    """

    folder: Folder | None = None
    lost: Sequence[str] = ()
    removed: Sequence[str] = ()
    stay: bool = True
    are_extended: bool = False

    def removed_papers(self) -> list[str]:
        """Return those of the `removed` ids that have citations here, and perhaps no document."""
        citing = (
            open_table(self.folder.local() / TABLE_FILE)["citing"] if self.folder and self.removed else None
        )
        return sorted(set(citing.unique().to_pylist()) & set(self.removed)) if citing else []

    @property
    def weights(self) -> CitationWeights | None:
        return CitationWeights.read(self.folder.local()) if self.folder else None


def check_size(citations: Shards) -> None:
    """Refuse more citations than one worker can hold."""
    if citations.count > MAX_CITATIONS:
        raise SilversmithError(
            f"There are {citations.count:,} citing sentences and reference lists, and an index holds at most "
            f"{MAX_CITATIONS:,}. Give --no-citations, or index fewer papers."
        )


def _source(row: Row) -> tuple[str, bool]:
    """A paper's sentences and its reference list often come in different files, and are replaced apart."""
    return row["citing"], row["text"] is None


def _merged(rows: Sequence[Row]) -> list[Row]:
    """Join the rows that have the same citing paper and sentence, and put the sentences first.

    Semantic Scholar has a row for each cited paper, and S2ORC lists the references in two files.
    """
    links, first_rows = dict[tuple[str, str], dict[str, str]](), dict[tuple[str, str], Row]()
    for row in rows:
        first_rows.setdefault(key := (row["citing"], row["text"] or ""), row)
        links.setdefault(key, {}).update(zip(row["cited"], row["anchors"], strict=True))
    merged = []
    for key in sorted(links, key=lambda key: (not key[1], key)):
        cited = sorted(links[key])
        merged.append(first_rows[key] | {"cited": cited, "anchors": [links[key][paper] for paper in cited]})
    return merged


@step("merge citations")
def merge_citations(fresh: Shards, stored: StoredCitations, shard_rows: int) -> Shards:
    """Return the citations of the updated index. A sentence that the index has keeps its vector."""
    old = open_table(stored.folder.local() / TABLE_FILE).to_pylist() if stored.folder else []
    encoded = {row["text"]: {name: row[name] for name in ("vector", "encoded_by")} for row in old}
    new = [row | encoded.get(row["text"], {}) for row in fresh.rows()]
    replaced, lost, removed = (
        set() if stored.are_extended else set(map(_source, new)),
        set(stored.lost),
        set(stored.removed),
    )
    staying = (
        row for row in old if stored.stay and _source(row) not in replaced and row["citing"] not in lost
    )
    rows = [*new, *staying]
    kept = [row for row in rows if row["citing"] not in removed]
    drop("from a removed paper", len(rows) - len(kept))
    table = pa.Table.from_pylist(_merged(kept), CITATION)
    drop("listed twice", len(kept) - len(table))
    return Shards.concat(write_shards(table[at : at + shard_rows]) for at in range(0, len(table), shard_rows))


@step.per_shard(CITATION, "encode citations")
def encode_citations(rows: list[Row], encoder: DocumentEncoder, device: Device) -> list[Row]:
    """Give each citing sentence a vector of a dense model. It is encoded as a query, which it resembles."""
    if pending := [row for row in rows if row["text"] and row["encoded_by"] != encoder.key]:
        vectors = encoder.load(device).vectors([row["text"] for row in pending], encoder.precision, "query")
        for row, vector in zip(pending, Embeddings.of(vectors).packed(), strict=True):
            row.update(vector=vector, encoded_by=encoder.key)
    return rows


def updated_citations(
    fresh: Shards, stored: StoredCitations, encoder: DocumentEncoder | None, device: Device
) -> Shards:
    """Return all the citations that an index is to have, with vectors if its model is dense."""
    if not (fresh.count or stored.folder):
        return Shards()
    check_size(fresh)
    citations = merge_citations(fresh, stored, 1000 if encoder and encoder.is_neural else 10_000)
    check_size(citations)
    if encoder and not encoder.tokens and citations.count:
        return encode_citations(citations, encoder, device)
    return citations
