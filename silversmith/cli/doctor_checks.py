"""The checks of `silversmith doctor`. Each returns a status line, or raises an error that says what to do."""

import platform
import shutil
import uuid
from collections.abc import Callable, Iterator
from importlib import import_module, metadata
from typing import Any

import httpx

from silversmith.errors import SilversmithError
from silversmith.infra import settings, storage
from silversmith.infra.engine import cluster
from silversmith.infra.engine.workers import explain_unusable_gpu
from silversmith.infra.gpus import count_gpus, gpu_fault
from silversmith.infra.services import local, preflight, run_markers
from silversmith.infra.terminal import counted
from silversmith.infra.tracking import registry, runs
from silversmith.infra.tracking.artifacts import artifact_root
from silversmith.infra.urls import is_remote, redact
from silversmith.models.bundle import pipeline_of
from silversmith.pipelines import BUILT_IN_RECIPES

_MUST_MATCH_ON_WORKERS = (
    "silversmith",
    "dask",
    "distributed",
    "torch",
    "transformers",
    "spacy",
    "pyarrow",
    "pandas",
    "numpy",
)
_LEAST_FREE_BYTES = 2 * 10**9


def _storage() -> str:
    storage.check_root(root := settings.storage_root())
    storage.check_writable(f"{root}/doctor")
    free = shutil.disk_usage(settings.home_folder("scratch") if is_remote(root) else root).free
    if free < _LEAST_FREE_BYTES:
        raise SilversmithError(
            f"Only {free / 1e9:.1f} GB is free. Make room, or delete `stages` in {redact(root)}."
        )
    return f"{redact(root)} is writable, and the disk has {free / 1e9:.0f} GB free"


def _services() -> str:
    if ended := [name for name, running in local.states().items() if not running]:
        raise SilversmithError(
            f"{', '.join(ended)} ended. See {settings.home() / 'logs'}, and run `silversmith up`."
        )
    if killed := list(run_markers.orphans().values()).count(False):
        raise SilversmithError(
            f"{counted(killed, 'run')} died, and Prefect has not been told. The next run, of any pipeline, "
            "tells it."
        )
    return "all running" if local.states() else "none started"


def _prefect() -> str:
    preflight.check()
    if not (url := import_module("silversmith.flows").configured_server()):
        return "embedded"
    from prefect import get_client
    from prefect.settings import PREFECT_API_URL, PREFECT_CLIENT_MAX_RETRIES, temporary_settings

    try:
        with (
            temporary_settings({PREFECT_API_URL: url, PREFECT_CLIENT_MAX_RETRIES: 0}),
            get_client({"timeout": 10}, sync_client=True) as client,
        ):
            client.read_flows(limit=1)
    except (httpx.HTTPError, httpx.InvalidURL, RuntimeError, ValueError) as error:
        raise SilversmithError(
            f"No Prefect API answers at {redact(url)}. Start it, end the URL in /api, check PREFECT_API_KEY, "
            "or unset PREFECT_API_URL."
        ) from error
    return redact(url)


def _mlflow() -> str:
    runs.connect()
    if not runs.uses_tracking_server():
        artifact_root()
    return redact(settings.tracking_uri())


def _versions() -> dict[str, str]:
    """Return this process's versions of Python and of the packages that must match on the workers."""
    found = {package.name.lower(): package.version.partition("+")[0] for package in metadata.distributions()}
    return {"python": ".".join(platform.python_version_tuple()[:2])} | {
        name: found.get(name, "missing") for name in _MUST_MATCH_ON_WORKERS
    }


def _dask() -> str:
    """Check that the Dask workers have our package versions, can read the storage, and can use their GPUs."""
    if not (address := settings.scheduler_address()):
        return "embedded"
    with cluster.connect() as client:
        try:
            client.wait_for_workers(1, timeout=5)
        except TimeoutError as error:
            raise SilversmithError(f"{address} has no workers. Start one with `dask worker`.") from error
        try:
            by_worker = client.run(_versions)
        except ImportError as error:
            raise SilversmithError(
                f"A worker lacks {error.name}. Install this release on every worker."
            ) from error
        for worker, versions in by_worker.items():
            if mismatches := [
                f"{name} {versions[name]} (here {ours})"
                for name, ours in _versions().items()
                if versions[name] != ours
            ]:
                raise SilversmithError(
                    f"The worker {worker} has {', '.join(mismatches)}. Install the same versions there."
                )
        storage.write_bytes(probe := f"{settings.storage_root()}/.{uuid.uuid4().hex}", b"probe")
        try:
            without_access = [
                worker for worker, exists in client.run(storage.exists, probe).items() if not exists
            ]
        finally:
            storage.remove(probe)
        if without_access:
            raise SilversmithError(
                f"The worker {without_access[0]} cannot see the storage. Set SILVERSMITH_STORAGE to S3."
            )
        labelled = cluster.workers_with(client, cluster.GPU)
        for worker, gpus in client.run(count_gpus, workers=labelled).items() if labelled else ():
            if not gpus:
                raise SilversmithError(explain_unusable_gpu(client, worker))
    return (
        f"{address}: {counted(len(by_worker), 'worker')} with matching versions, {len(labelled)} with a GPU"
    )


def _gpu() -> str:
    import torch

    if fault := gpu_fault():
        raise SilversmithError(fault)
    names = ", ".join(map(torch.cuda.get_device_name, range(count_gpus())))
    return names or "none here, so neural models run on the CPU"


def _models() -> str:
    from silversmith.tasks.common.registry import built_in

    champions = registry.names_with_champions()
    for name in champions:
        try:
            pipeline_of(registry.bundle_of(registry.find_version(name)))
        except SilversmithError as error:
            raise SilversmithError(
                f"The files of {name} are gone. Train it again, or promote another version."
            ) from error
    findings = [f"champions: {', '.join(champions) or 'none yet'}"]
    if in_use := [
        name if built_in.is_written(name) else f"{name} (downloaded on first use)"
        for name in filter(registry.means_built_in, BUILT_IN_RECIPES)
    ]:
        findings.append(f"built-in: {', '.join(in_use)}")
    return "; ".join(findings)


_CHECKS: dict[str, Callable[[], str]] = {
    "storage": _storage,
    "services": _services,
    "prefect": _prefect,
    "mlflow": _mlflow,
    "dask": _dask,
    "gpu": _gpu,
    "models": _models,
}


def diagnose() -> Iterator[dict[str, Any]]:
    """Run the checks of `silversmith doctor`, and yield a dict for each: name, pass or fail, and message."""
    for name, check in _CHECKS.items():
        try:
            yield {"check": name, "ok": True, "finding": check()}
        except SilversmithError as error:
            yield {"check": name, "ok": False, "finding": str(error)}
