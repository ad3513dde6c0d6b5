"""Repair MLflow's local SQLite database after SILVERSMITH_HOME or the storage has been moved or copied.

The database records each artifact's absolute path. MLflow has no call to change those paths, so this module
edits the tables directly.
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
    """Update MLflow's database for the runs whose artifacts have been moved or copied into `folder`.

    Return whether any run was updated. A run is pointed at `folder` even if its old location still exists.
    Otherwise, working in a restored backup could modify the original files.
    """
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
    """Update the artifact paths in the MLflow database to match the current storage root."""
    try:
        root = artifact_root()
    except SilversmithError:
        # The configured storage is of a kind that MLflow cannot use. Ignore that here, because the error is
        # reported when a run starts.
        return
    with closing(sqlite3.connect(database, timeout=30)) as store, store:
        experiments = store.execute("SELECT experiment_id, name, artifact_location FROM experiments")
        for number, name, old in experiments.fetchall():
            if old.endswith(f"/mlflow/{name}"):
                has_moved = _relocate_runs(store, number, new := f"{root}/{name}")
                if old != new and (has_moved or not (is_remote(old) or storage.exists(old))):
                    store.execute("UPDATE experiments SET artifact_location = ? WHERE name = ?", (new, name))
