"""An index's manifest, and how an index is opened.

An index is a folder with segments (immutable batches of documents), its citations, a copy of its model, and a
manifest, index.json, that lists them. An update writes new folders beside the old and replaces the manifest
last, so a reader never sees a half-written index.
"""

import fcntl
import json
import os
import weakref
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from silversmith.errors import SilversmithError
from silversmith.infra import storage
from silversmith.infra.urls import absolute, redact
from silversmith.models.retrieval.index.citations import Citations
from silversmith.models.retrieval.index.collection import Collection
from silversmith.models.retrieval.index.segment import Segment
from silversmith.models.retrieval.search.searcher import Index
from silversmith.tasks.common.registry.names import shown_name
from silversmith.tasks.retrieval.index import migrations

# Two special values of --model. Instead of naming an existing model, they ask for a new one to be trained on
# the corpus that is being indexed.
FAST, BEST = "fast", "best"

_FILE = "index.json"


def model_label(name: str, digest: str | None) -> str:
    """Return the name to show for a model in a report.

    A registered model is shown with its version. Any other model is shown with `digest`, the hash of its
    files. No `digest` means that there is no model, and search uses BM25 alone.
    """
    if not digest:
        return "none (BM25 alone)"
    if name.startswith("models:/"):
        return shown_name(name)
    origin = " (adapted to the corpus)" if name in (FAST, BEST) else ""
    return f"{name}{origin} version {digest[:12]}"


def _local_part(folder: str, name: str) -> Path:
    return storage.local_copy(f"{absolute(folder)}/{name}", "indexes", name)


@dataclass(frozen=True)
class ListedSegment:
    """What index.json records about one segment, which is an immutable batch of indexed documents.

    `name` is the segment's folder, `documents` is its document count, and `removed` has the row numbers of
    its deleted documents.
    """

    name: str
    documents: int
    removed: list[int]


@dataclass(frozen=True)
class Manifest:
    """The content of index.json. The defaults are those of a new index.

    Attributes:
        model: What --model resolved to: best, fast, bm25, a registered version or a folder.
        documents: The count of documents, without the deleted ones.
        model_folder: The name of the folder with the index's copy of the model.
        prune: The share of a sparse vector's total weight that the postings keep.
        precision: The precision in which the documents were encoded.
        segments: The current segments, in order.
        unseen: How many documents were added since the model was trained on the corpus.
        encoder: The --encoder that was given when the model was trained on the corpus.
        citations: Whether the index takes in the citations of its corpus.
        citations_folder: The name of the folder with the citations, if the corpus has any.
        segments_folder: The folder that holds the segments. This is not written to index.json.
    """

    model: str
    documents: int = 0
    model_folder: str | None = None
    prune: float = 1.0
    precision: str = "int8"
    segments: list[ListedSegment] = field(default_factory=list)
    unseen: int = 0
    encoder: str | None = None
    citations: bool = True
    citations_folder: str | None = None
    segments_folder: str = field(default="", compare=False)

    @property
    def model_label(self) -> str:
        return model_label(self.model, self.model_folder and self.model_folder.removeprefix("model-"))

    def local_model(self, folder: str) -> Path | None:
        """Return the local path of the encoder model that is stored with the index, or None if there is none.

        `folder` is the index's location. If that location is remote, the model is downloaded first.
        """
        return _local_part(folder, self.model_folder) if self.model_folder else None

    def local_citations(self, folder: str) -> Path | None:
        """Return the local path of the citations of the index in `folder`, or None if there are none."""
        return _local_part(folder, self.citations_folder) if self.citations_folder else None

    def write(self, folder: str) -> None:
        fields = {name: value for name, value in asdict(self).items() if name != "segments_folder"}
        storage.write_json(f"{absolute(folder)}/{_FILE}", fields | migrations.CURRENT)


def _stored_bytes(folder: str) -> bytes | None:
    url = f"{absolute(folder)}/{_FILE}"
    return storage.read_bytes(url) if storage.exists(url) else None


def find_manifest(folder: str) -> Manifest | None:
    """Return the manifest of the index in a folder, or None if the folder has no index."""
    if (content := _stored_bytes(folder)) is None:
        return None
    try:
        fields = migrations.upgrade_manifest(absolute(folder), json.loads(content))
        segments = [ListedSegment(**listed) for listed in fields.pop("segments")]
        return Manifest(**fields, segments=segments)
    except (ValueError, KeyError, TypeError) as error:
        raise SilversmithError(
            f"{redact(absolute(folder))}/{_FILE} is damaged, or is not Silversmith's. Use another folder."
        ) from error


def read_manifest(folder: str) -> Manifest:
    """Return the manifest of the index in a folder, and raise an error if the folder has no index."""
    if manifest := find_manifest(folder):
        return manifest
    raise SilversmithError(
        f"There is no index in {redact(folder)}. `silversmith retrieval index CORPUS --out DIR` makes one."
    )


class FolderLock:
    """A file lock on a folder, held until this object is garbage-collected.

    A search takes a shared lock on its model's folder. An index update requests an exclusive lock before
    deleting a folder. The exclusive request is non-blocking: if a search holds the lock, `is_refused` is set
    to True.
    """

    def __init__(self, folder: Path, exclusive: bool = False) -> None:
        descriptor = os.open(folder, os.O_RDONLY)
        weakref.finalize(self, os.close, descriptor)
        self.is_refused = False
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB if exclusive else fcntl.LOCK_SH)
        except OSError as error:
            # BlockingIOError means that another process holds the lock. Any other error means that the file
            # system does not support locks, so the folder counts as free.
            self.is_refused = isinstance(error, BlockingIOError)


def _open(folder: str, device: str) -> tuple[Index, Manifest]:
    manifest = read_manifest(folder)
    model, lock = manifest.local_model(folder), None
    # The model is loaded lazily, at the first search that needs it. The lock keeps an update of the index
    # from deleting the model's folder before then.
    with suppress(FileNotFoundError):
        lock = FolderLock(model) if model else None
    segments = [
        Segment(_local_part(manifest.segments_folder, listed.name), listed.removed)
        for listed in manifest.segments
    ]
    citations = manifest.local_citations(folder)
    collection = Collection(segments, Citations(citations) if citations else None)
    return Index(collection, model, device, lock), manifest


def open_with_manifest(folder: str, device: str = "auto") -> tuple[Index, Manifest]:
    """Open an index, and return the index and its manifest.

    A concurrent index update may delete files midway. So if the manifest changes while the index is being
    opened, try again.
    """
    while True:
        before = _stored_bytes(folder)
        try:
            opened = _open(folder, device)
        except (SilversmithError, OSError):
            if _stored_bytes(folder) == before:
                raise
        else:
            if _stored_bytes(folder) == before:
                return opened


def open_index(folder: str, device: str = "auto") -> Index:
    """Open the index in a local or remote folder."""
    return open_with_manifest(folder, device)[0]
