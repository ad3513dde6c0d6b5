"""Run a job on a worker and store its receipt, or find the receipts of earlier runs.

A receipt is a JSON file that holds a job's return value, row counts and output file names. The receipt is
written last, so it marks the job as complete. A job that has a receipt is not run again.
"""

import inspect
import json
import shutil
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, get_type_hints

from pydantic import TypeAdapter

from silversmith.errors import SilversmithError, StepFailed
from silversmith.infra import storage
from silversmith.infra.engine.jobs import COUNTS, Counts, checkpoint_url, outbox, set_context
from silversmith.infra.engine.keys import read_module

Receipt = dict[str, Any]


@cache
def result_adapter(function: Callable[..., Any]) -> TypeAdapter[Any]:
    """Return the pydantic adapter that converts a function's result to and from JSON values."""
    return TypeAdapter(get_type_hints(inspect.unwrap(function))["return"])


def as_failure(error: Exception, subject: str) -> SilversmithError:
    """Convert any exception into a `SilversmithError` whose message is short enough to show to the user.

    For a storage or network fault, the message says what to check. Any unexpected exception becomes a
    `StepFailed`, with the traceback attached as a note. `subject` says what failed, as in "The read stage".
    """
    if known := storage.failure(error, "use the storage"):
        return known
    failed = StepFailed(f"{subject} failed: {traceback.format_exception_only(error)[0].strip()[:500]}")
    failed.add_note("".join(traceback.format_exception(error)))
    return failed


def _check_code(digests: Mapping[str, str]) -> None:
    """Raise an error if this worker's source code differs from that of the process that submitted the job.

    `digests` holds that process's hash of each module. They differ when a module is edited while the worker
    is running. The worker would then run the old code, and its result would be cached as the new code's.
    """
    if changed := [module for module, digest in digests.items() if read_module(module)[0] != digest]:
        raise SilversmithError(
            f"The workers run another version of {changed[0]} than this process does. Start both again, "
            "with the same code. For the local services: `silversmith down`, then `silversmith up`."
        )


def _run(function: Callable[..., Any], arguments: Sequence[Any], job: Counts, outbox_folder: Path) -> Receipt:
    """Call a job's function, and return a dict of the return value, row counts and output file names.

    The job writes its files to the local `outbox_folder`, and the caller uploads them afterwards. The folder
    is deleted before the call, and again if the call fails.
    """
    shutil.rmtree(outbox_folder, ignore_errors=True)
    try:
        result = inspect.unwrap(function)(*arguments)
    except BaseException:
        shutil.rmtree(outbox_folder, ignore_errors=True)
        raise
    return {
        "prefix": job.prefix,
        "result": result_adapter(function).dump_python(result),
        "rows_in": job.rows_in,
        "dropped": job.dropped,
        "shards": [vars(shard) for shard in job.written],
        "files": list(storage.sizes(f"{outbox_folder}/files")) if outbox_folder.exists() else [],
    }


def run_job(
    function: Callable[..., Any], arguments: Sequence[Any], job: Counts, digests: Mapping[str, str]
) -> Receipt:
    """Run a job on this Dask worker, upload the output files, and return a JSON record of the result.

    This record, the "receipt", is also stored in the cache to mark the job as complete. If an earlier attempt
    failed only at the upload, just the upload is retried.
    """
    _check_code(digests)
    with set_context(COUNTS, job):
        outbox_folder = outbox()
        waiting = outbox_folder / "receipt.json"
        receipt = (
            json.loads(waiting.read_bytes())
            if waiting.exists()
            else _run(function, arguments, job, outbox_folder)
        )
        if receipt["files"]:
            storage.write_json(str(waiting), receipt)
            storage.copy_folder(f"{outbox_folder}/files", job.prefix)
        storage.write_bytes(f"{job.prefix}.json", stored := json.dumps(receipt).encode())
        if receipt["files"]:
            storage.remove(checkpoint_url())
            shutil.rmtree(outbox_folder, ignore_errors=True)
    return json.loads(stored)


def _urls_in(result: Any) -> Iterator[str]:
    """Yield the URL of every Parquet file and folder that a job's JSON result refers to."""
    if isinstance(result, dict) and {"url", "digest"} <= result.keys():
        yield result["url"]
    elif isinstance(result, dict | list):
        for inner in result.values() if isinstance(result, dict) else result:
            yield from _urls_in(inner)


def _relocated(content: bytes, prefix: str) -> Receipt:
    """Parse the JSON record of a cached job, and correct its URLs if the storage folder has been moved.

    The record holds absolute URLs from the time when the job ran. `prefix` is where the job's files are now.
    """
    roots = (url.rpartition("/stages/")[0] for url in (json.loads(content)["prefix"], prefix))
    old_root, new_root = (json.dumps(f"{root}/")[:-1] for root in roots)
    return json.loads(content.decode().replace(old_root, new_root))


def stored_receipts(folder: str, keys: Sequence[str]) -> dict[str, Receipt]:
    """Look up cache keys in a step's cache `folder`, and return `{key: record of the result}` for the hits.

    A finished job counts as a miss if any of its output files has since been deleted.
    """
    present, receipts, exists = storage.sizes(folder), {}, cache(storage.exists)
    done = [key for key in keys if f"{key}.json" in present]
    for key, content in zip(done, storage.read_many([f"{folder}/{key}.json" for key in done]), strict=True):
        with suppress(ValueError):
            receipt = _relocated(content, prefix := f"{folder}/{key}")
            shards = [shard["url"].removeprefix(f"{folder}/") for shard in receipt["shards"]]
            # A cached result can point at files that another job wrote. Check that they still exist too,
            # because `silversmith prune` may have deleted them.
            other_jobs_urls = (url for url in _urls_in(receipt["result"]) if not url.startswith(prefix))
            files = (f"{key}/{name}" for name in receipt["files"])
            if present.keys() >= {*shards, *files} and all(map(exists, other_jobs_urls)):
                receipts[key] = receipt
    return receipts
