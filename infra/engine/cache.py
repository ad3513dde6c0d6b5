"""Track when each cached result was last used, so that `silversmith prune` can delete the stale ones.

Reading a file does not change its modification time, so each run writes a list of the results that it reused.
"""

import json
import re
import uuid
from collections import defaultdict
from collections.abc import Sequence

from silversmith.infra import storage

_USED = "_used"
# In the cache, the path of a job's file starts with "STEP/KEY": the name of the pipeline step, and the job's
# cache key. `_JOB` matches that prefix. `_LOOSE` matches the files that belong to no job, such as temporary
# files.
_JOB = re.compile(r"[^/]+/[0-9a-f]{16,}(?=[-./])")
_LOOSE = re.compile(rf"{_USED}/\w+\.json|[^/]+/(?:rejects-[0-9a-f]+\.jsonl|\.[0-9a-f]{{32}}\.tmp)")


def note_use(root: str, jobs: Sequence[str]) -> None:
    """Record that a run has reused these cached job results, so that `silversmith prune` keeps them.

    Each item of `jobs` has the form "<step name>/<cache key>".
    """
    if jobs:
        storage.write_bytes(f"{root}/stages/{_USED}/{uuid.uuid4().hex}.json", json.dumps(jobs).encode())


def unused_since(root: str, moment: float) -> dict[str, int]:
    """Return `{URL: size}` for the files of cached jobs that were last used before the timestamp `moment`.

    Delete the files in the order returned. The JSON files that mark jobs as complete come first, so an
    interrupted deletion never leaves a job that looks complete but lacks some files.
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
