"""Publish an index: copy its new segments and its model into the user's folder, and replace the manifest."""

import re
from dataclasses import replace
from pathlib import Path

from silversmith.errors import SilversmithError
from silversmith.infra import storage
from silversmith.infra.engine import Folder, step
from silversmith.infra.urls import absolute, is_remote, redact
from silversmith.tasks.common.readers.extensions import INDEX_PART
from silversmith.tasks.retrieval.index.manifest import FolderLock, ListedSegment, Manifest, find_manifest
from silversmith.tasks.retrieval.index.segments import StoredSegment

# Matches a path inside an index that starts with a folder such as "data-<hash>" or "model-<hash>".
# Silversmith creates these folders, and an update deletes nothing else, so the user's own files are safe.
_OWN_FOLDER = re.compile(rf"{INDEX_PART}(?=/)")


def _delete_unless_locked(url: str) -> None:
    """Delete an obsolete index folder. If a running search has locked it, leave it for the next update.

    A remote folder needs no lock, because searches read from a local copy.
    """
    lock = None if is_remote(url) else FolderLock(Path(url), exclusive=True)
    if not (lock and lock.is_refused):
        storage.remove_folder(url)


@step.coordinator("publish")
def publish_index(
    folder: str,
    old: Manifest | None,
    new: Manifest,
    segments: list[StoredSegment],
    parts: dict[str, Folder | None],
) -> Manifest:
    """Copy the new files into the index's folder, replace its manifest, and delete the old files.

    `parts` has the "model" and the "citations". Return the manifest that was written, which is `new` with the
    names of the folders.
    """
    folder, by_name = absolute(folder), {f"data-{segment.files.digest}": segment for segment in segments}
    listed = [ListedSegment(name, part.documents, list(part.removed)) for name, part in by_name.items()]
    names = {kind: f"{kind}-{part.digest}" for kind, part in parts.items() if part}
    new = replace(
        new,
        segments=listed,
        model_folder=names.get("model"),
        citations_folder=names.get("citations"),
        segments_folder=folder,
    )
    sources = {name: segment.files for name, segment in by_name.items()}
    sources |= {names[kind]: part for kind, part in parts.items() if part}
    present = storage.sizes(folder)
    missing = [
        (f"{source.url}/{file}", f"{folder}/{name}/{file}")
        for name, source in sources.items()
        for file in storage.sizes(source.url)
        if f"{name}/{file}" not in present
    ]
    storage.map_in_threads(lambda pair: storage.copy(*pair), missing)
    # Runs that share a SILVERSMITH_HOME update an index one at a time. A run on another machine does not
    # wait, so it may have changed the manifest since this run read it.
    if find_manifest(folder) not in (old, new):
        raise SilversmithError(f"Another run has changed {redact(folder)} meanwhile. Run this one again.")
    new.write(folder)
    for stale in {match[0] for path in present if (match := _OWN_FOLDER.match(path))} - sources.keys():
        _delete_unless_locked(f"{folder}/{stale}")
    return new
