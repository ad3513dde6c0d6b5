"""The steps that write documents as new segments of an index, and read them back from stored segments."""

from dataclasses import dataclass
from itertools import chain

import numpy as np

from silversmith.infra import settings, storage
from silversmith.infra.engine import (
    Folder,
    Shard,
    Shards,
    count_input,
    keep_folder,
    new_folder,
    run_jobs,
    step,
    write_shards,
)
from silversmith.infra.urls import absolute, is_remote
from silversmith.models.retrieval.index.segment import Segment
from silversmith.tasks.common.dataset.scan import scan
from silversmith.tasks.retrieval.index.documents import DocumentEncoder
from silversmith.tasks.retrieval.index.manifest import Manifest
from silversmith.tasks.retrieval.index.segment_writer import group_into_segments, stem_counts, write_segment


@dataclass(frozen=True)
class StoredSegment:
    """One segment of an index: its files, its document count, and the row numbers of deleted documents."""

    files: Folder
    documents: int
    removed: tuple[int, ...] = ()

    @property
    def live_count(self) -> int:
        return self.documents - len(self.removed)

    def open(self) -> Segment:
        return Segment(
            storage.local_copy(self.files.url, "indexes", f"data-{self.files.digest}"), self.removed
        )


def stored_segments(folder: str, manifest: Manifest | None) -> list[StoredSegment]:
    """Return the segments of the index in `folder`, at URLs that the Dask workers can read.

    The segments of an index that was converted from an older format exist only in this machine's cache. They
    are copied to the shared storage if the workers may be on other machines.
    """
    if not manifest:
        return []
    segments, root = [], settings.storage_root()
    is_only_in_home = manifest.segments_folder != absolute(folder)
    for listed in manifest.segments:
        url, digest = f"{manifest.segments_folder}/{listed.name}", listed.name.removeprefix("data-")
        if is_only_in_home and (is_remote(root) or settings.scheduler_address()):
            storage.copy_folder(url, f"{root}/models/{digest}")
            url = f"{root}/models/{digest}"
        segments.append(StoredSegment(Folder(url, digest), listed.documents, tuple(listed.removed)))
    return segments


def _read_documents(segment: StoredSegment, numbers: tuple[int, ...], rows: int) -> Shards:
    table = segment.open().table
    parts = (np.array(numbers[start : start + rows]) for start in range(0, len(numbers), rows))
    # Arrow's `take` copies every chunk of a table, so the table is first sliced to the wanted range.
    return Shards.concat(write_shards(table[part[0] : part[-1] + 1].take(part - part[0])) for part in parts)


@step.coordinator("read index")
def read_documents(wanted: list[tuple[StoredSegment, tuple[int, ...]]], rows: int) -> Shards:
    """Read stored documents from an index.

    `wanted` is a list of (segment, row indices) pairs. `rows` is the maximum number of documents per output
    shard.
    """
    return Shards.concat(
        run_jobs(_read_documents, [(segment, numbers) for segment, numbers in wanted if numbers], rows)
    )


def _invert(shards: list[Shard], encoder: DocumentEncoder | None, prune: float) -> StoredSegment:
    write_segment(shards, encoder, prune, folder := new_folder())
    return StoredSegment(keep_folder(folder), sum(shard.count for shard in shards))


@step.coordinator()
def invert(entries: Shards, encoder: DocumentEncoder | None, prune: float) -> list[StoredSegment]:
    """Build an inverted index of the documents in `entries`, and return its parts (segments).

    Each segment is written by a separate job.
    """
    count_input(entries.count)
    groups = group_into_segments(entries, chain(*scan(stem_counts, entries)), encoder)
    return run_jobs(_invert, [(shards,) for shards in groups], encoder, prune)
