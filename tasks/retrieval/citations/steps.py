"""The step that writes an index's citations, once its segments are known."""

from dataclasses import dataclass
from pathlib import Path

from silversmith.infra.engine import Device, Folder, Shards, keep_folder, new_folder, step
from silversmith.models.retrieval.encoders.vectors import Scoring
from silversmith.models.retrieval.index.citations import CitationWeights
from silversmith.models.retrieval.index.collection import Collection
from silversmith.tasks.retrieval.citations.weights import learn_weights
from silversmith.tasks.retrieval.citations.writer import links_of, write_citations
from silversmith.tasks.retrieval.index.documents import DocumentEncoder
from silversmith.tasks.retrieval.index.segments import StoredSegment

# An update learns the weights again if the number of citing sentences has changed by more than this share.
_RELEARNING_SHARE = 0.1


@dataclass(frozen=True)
class Ranker:
    """The model of an index, if any, and the citations' weights that were last learned with that model."""

    encoder: DocumentEncoder | None
    scoring: Scoring
    weights: CitationWeights | None = None


@dataclass(frozen=True)
class CitationSummary:
    """How many sentences and reference lists cite an indexed paper, and how many papers they cite."""

    sentences: int
    reference_lists: int
    cited: int
    weights: CitationWeights


@dataclass(frozen=True)
class LinkedCitations:
    """The folder of an index's citations, and their summary."""

    folder: Folder
    summary: CitationSummary


def write_with_weights(
    citations: Shards, collection: Collection, ranker: Ranker, device: Device, folder: Path
) -> CitationSummary:
    """Write the citations of a collection into a folder, with the weights that they get in a search."""
    table = citations.table().combine_chunks()
    links, sentences = links_of(table, collection), len(table) - table["text"].null_count
    write_citations(table, links, collection, folder)
    weights = ranker.weights
    if not (weights and weights.queries and abs(sentences / weights.sentences - 1) <= _RELEARNING_SHARE):
        encoder = ranker.encoder.load(device) if ranker.encoder else None
        weights = learn_weights(table, links, collection, encoder, ranker.scoring)
    weights.write(folder)
    rows = set(links.rows.tolist())
    linked_sentences = sum(row < sentences for row in rows)
    return CitationSummary(linked_sentences, len(rows) - linked_sentences, len(set(links.documents)), weights)


@step("link citations")
def link_citations(
    citations: Shards, segments: list[StoredSegment], ranker: Ranker, device: Device
) -> LinkedCitations:
    """Link the citations to the documents of these segments, and learn their weights."""
    collection = Collection([segment.open() for segment in segments])
    summary = write_with_weights(citations, collection, ranker, device, folder := new_folder())
    return LinkedCitations(keep_folder(folder), summary)
