"""Measure the disk space that SILVERSMITH_STORAGE and SILVERSMITH_HOME take, for `silversmith status`."""

import os
import re
from collections import Counter

from silversmith.infra import settings, storage

# The categories of disk usage, each with a pattern for the start of a file's path in the storage. A file
# belongs to the first category that matches.
_IN_STORAGE = {
    "cache": r"stages/",
    "versions": r"mlflow/[^/]+/[^/]+/artifacts/model/",
    "runs": r"mlflow/",
    "copies": r"models/",
    "inputs": r"inputs/",
    "outputs": r"outputs/",
    "other": r"",
}
_IN_HOME = {"prefect": "databases", "mlflow": "databases", "spacy": "spacy", "logs": "logs"}


def disk_usage() -> dict[str, int]:
    """Return the bytes used by each category, such as `cache` or `versions`, with the largest first."""
    root, usage = settings.storage_root(), Counter[str]()
    for name, size in storage.sizes(root).items():
        usage[next(part for part, start in _IN_STORAGE.items() if re.match(start, name))] += size
    for entry in os.scandir(settings.home()):
        if entry.is_dir(follow_symlinks=False) and entry.path != root:
            part = "copies" if entry.name in settings.COPIES else _IN_HOME.get(entry.name, "other")
            usage[part] += sum(storage.sizes(entry.path).values())
    return dict((+usage).most_common())
