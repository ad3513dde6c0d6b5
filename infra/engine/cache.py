"""Track when each cached job was last used, so that `prune` can remove the stale jobs.

Reading a file does not change its modification time, so each run writes a list of the jobs that it reused.
"""

import json
import re
import uuid
from collections import defaultdict
from collections.abc import Sequence

from silversmith.infra import storage

_USED = "_used"
# Every file that a cached job writes has a path that starts with STEP/KEY: the name of the job's step, and
# the job's cache key. `_JOB` matches that prefix, and `_LOOSE` matches the cache's other files.
_JOB = re.compile(r"[^/]+/[0-9a-f]{16,}(?=[-./])")
_LOOSE = re.compile(rf"{_USED}/\w+\.json|[^/]+/(?:rejects-[0-9a-f]+\.jsonl|\.[0-9a-f]{{32}}\.tmp)")


def note_use(root: str, jobs: Sequence[str]) -> None:
    """Record that a run has reused these cached jobs, so that `silversmith prune` keeps them.

    Each job is given as `STEP/KEY`: the name of its step, and its cache key.
    """
    if jobs:
        storage.write_bytes(f"{root}/stages/{_USED}/{uuid.uuid4().hex}.json", json.dumps(jobs).encode())


def unused_since(root: str, moment: float) -> dict[str, int]:
    """Return the URL and size of each cache file whose job has not been run or reused since `moment`.

    The receipts, which are the JSON files that mark jobs as complete, are listed first. If deleting the files
    in this order is interrupted, no job is left marked as complete with some of its files missing.
    """
    folder, jobs = f"{root}/stages", defaultdict[str, list[str]](list)
    files = storage.dated_sizes(folder)
    for name in files:
        if match := _JOB.match(name) or _LOOSE.fullmatch(name):
            jobs[match[0]].append(name)
    fresh = {name for name, (changed, _) in files.items() if changed >= moment}
    notes = [f"{folder}/{name}" for name in fresh if re.fullmatch(rf"{_USED}/\w+\.json", name)]
    reused = {job for note in storage.read_many(notes) for job in json.loads(note)}
    old = (
        name for job, names in jobs.items() if job not in reused and fresh.isdisjoint(names) for name in names
    )
    in_order = sorted(old, key=lambda name: name.removesuffix(".json") not in jobs)
    return {f"{folder}/{name}": files[name][1] for name in in_order}
