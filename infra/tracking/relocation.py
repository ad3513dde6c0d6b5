"""The embedded store has each artifact's whole path, which goes stale when the home or the storage moves.

MLflow has no call that changes those paths, so this changes its tables.
"""

import sqlite3
from contextlib import closing
from pathlib import Path

from silversmith.errors import SilversmithError
from silversmith.infra import storage
from silversmith.infra.tracking.artifacts import artifact_root
from silversmith.infra.urls import is_remote

_PATHS = (("runs", "artifact_uri"), ("model_versions", "source"), ("model_versions", "storage_location"))
_ELSEWHERE = "SELECT run_uuid, artifact_uri FROM runs WHERE experiment_id = ? AND instr(artifact_uri, ?) != 1"


def _relocate_runs(store: sqlite3.Connection, experiment: int, folder: str) -> bool:
    """A copy wins over its original, so that a restored backup never changes the home that it came from."""
    stale = dict(store.execute(_ELSEWHERE, (experiment, f"{folder}/")))
    if not (stale and storage.exists(folder)):
        return False
    filesystem, path = storage.locate(folder)
    moved = stale.keys() & {name.rpartition("/")[2] for name in filesystem.ls(path, detail=False)}
    for table, column in _PATHS:
        store.executemany(
            f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1) "
            f"WHERE instr({column}, :old) = 1",
            [{"old": stale[run], "new": f"{folder}/{run}/artifacts"} for run in moved],
        )
    return bool(moved)


def relocate_artifacts(database: Path) -> None:
    try:
        root = artifact_root()
    except SilversmithError:  # A storage that MLflow cannot use is refused when a run starts.
        return
    with closing(sqlite3.connect(database, timeout=30)) as store, store:
        experiments = store.execute("SELECT experiment_id, name, artifact_location FROM experiments")
        for number, name, old in experiments.fetchall():
            if old.endswith(f"/mlflow/{name}"):
                has_moved = _relocate_runs(store, number, new := f"{root}/{name}")
                if old != new and (has_moved or not (is_remote(old) or storage.exists(old))):
                    store.execute("UPDATE experiments SET artifact_location = ? WHERE name = ?", (new, name))
