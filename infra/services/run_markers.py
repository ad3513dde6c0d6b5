"""Mark the flow runs that this home's processes are running, so that one whose process died can be found.

A marker is a file named after the run's id in Prefect, beside a lock that the system frees with the process.
"""

from pathlib import Path

from filelock import FileLock, Timeout

from silversmith.infra import settings

DONE_UNSEEN = "It ended while Prefect was away."
_DONE = "done"
_held: dict[str, FileLock] = {}


def _file(flow_run_id: str, suffix: str = "run") -> Path:
    return settings.home_folder("running") / f"{flow_run_id}.{suffix}"


def add(flow_run_id: str) -> None:
    """Mark a run as this process's, until `remove`."""
    _held.setdefault(flow_run_id, FileLock(_file(flow_run_id, "lock"), thread_local=False)).acquire()
    _file(flow_run_id).write_text("")


def note_done(flow_run_id: str) -> None:
    """Record that a run's work is complete, in case Prefect cannot be told."""
    _file(flow_run_id).write_text(_DONE)


def exists(flow_run_id: str) -> bool:
    return _file(flow_run_id).exists()


def is_done(flow_run_id: str) -> bool:
    return exists(flow_run_id) and _file(flow_run_id).read_text() == _DONE


def remove(flow_run_id: str) -> None:
    _file(flow_run_id).unlink(missing_ok=True)
    if lock := _held.pop(flow_run_id, None):
        lock.release(force=True)
    _file(flow_run_id, "lock").unlink(missing_ok=True)


def orphans(seconds: float = 0) -> dict[str, bool]:
    """Map the id of each marked run whose process has ended to whether its work was complete.

    A dying process looks dead a little before its lock is freed, so `seconds` allows a wait for each lock.
    """
    found = {}
    for file in settings.home_folder("running").glob("*.run"):
        try:
            with FileLock(file.with_suffix(".lock"), timeout=seconds):
                found[file.stem] = file.read_text() == _DONE
        except (Timeout, FileNotFoundError):
            continue
    return found
