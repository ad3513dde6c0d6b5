"""Start and stop the local Prefect, MLflow and Dask servers, for `silversmith up` and `silversmith down`.

With no server running, commands record their runs in local SQLite databases. The Prefect and MLflow servers
open those same databases, so their UIs also show the earlier runs.
"""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from filelock import FileLock

from silversmith.errors import LOG, SilversmithError
from silversmith.infra import settings, storage
from silversmith.infra.deploy.schedules import POOL, project_file
from silversmith.infra.services import preflight, processes
from silversmith.infra.services.migrations import deployed_names
from silversmith.infra.tracking.artifacts import artifact_root
from silversmith.pipelines import DEPLOYMENTS

_HOST = "127.0.0.1"
# The variable by which `down` finds what a service started, even if that service has died.
_OWNER = "_SILVERSMITH_SERVICE"
_ORPHANS = "silversmith.flows.runtime.orphans"
_START_SECONDS = 240
_SERVERS = {"prefect": "prefect-server", "mlflow": "mlflow", "dask": "dask-scheduler"}
_VARIABLES = ("PREFECT_API_URL", "MLFLOW_TRACKING_URI", "DASK_SCHEDULER_ADDRESS")


@dataclass(frozen=True)
class Ports:
    prefect: int = 4200
    mlflow: int = 5000
    dask: int = 8786


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((_HOST, port)) == 0


def _check_free(ports: Ports) -> None:
    """Raise an error if a port for the local Prefect, MLflow or Dask server is invalid or taken.

    Also raise one if a variable such as PREFECT_API_URL names another server, because commands would then
    ignore the local one.
    """
    if chosen := [name for name in _VARIABLES if os.environ.get(name)]:
        raise SilversmithError(
            f"{chosen[0]} names a service of your own, which would be used in place of ours. Unset it."
        )
    for name, port in vars(ports).items():
        is_taken = 0 < port < 65536 and _is_listening(port) and not states().get(_SERVERS[name])
        if not 0 < port < 65536 or is_taken or list(vars(ports).values()).count(port) > 1:
            raise SilversmithError(
                f"Port {port} is in use, or is no port. Choose another with --{name}-port."
            )


def _owner(service: str) -> str:
    return f"{service} of {settings.home()}"


class _Starter:
    """Starts Python modules as background processes, each with a log file in SILVERSMITH_HOME/logs."""

    def __init__(self) -> None:
        settings.bypass_proxy_for_loopback()
        self.services = settings.started_services()
        self.logs = settings.home_folder("logs")
        self.environment = os.environ | {
            "SILVERSMITH_HOME": str(settings.home()),
            "PREFECT_HOME": str(settings.home_folder("prefect")),
            "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ.get('PATH', '')}",
        }
        if os.environ.get("SILVERSMITH_STORAGE"):
            self.environment["SILVERSMITH_STORAGE"] = settings.storage_root()
        self.environment.pop("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", None)

    def _spawn(self, name: str, command: list[Any]) -> subprocess.Popen[bytes]:
        with (self.logs / f"{name}.log").open("wb") as log:
            return subprocess.Popen(
                [sys.executable, "-m", *map(str, command)],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=self.environment | {_OWNER: _owner(name)},
                cwd=self.logs,
                start_new_session=True,
            )

    def _failed(self, name: str) -> SilversmithError:
        last = (self.logs / f"{name}.log").read_text(errors="replace").strip().rpartition("\n")[2]
        return SilversmithError(f"{name} did not start: {last[:200]}\nIts log is {self.logs / name}.log")

    def start(self, name: str, command: list[Any], address: str | None = None) -> None:
        """Start a service unless it is running, and save its process id to disk at once.

        `silversmith down` can then stop the service even if the rest of `silversmith up` fails.
        """
        if states().get(name):
            return
        self.services[name] = {
            "process": processes.identity(self._spawn(name, command).pid),
            "address": address,
        }
        storage.write_json(
            str(settings.home() / settings.SERVICES), {"format_version": 1, "services": self.services}
        )

    def wait(self, name: str, ready: Callable[[], bool]) -> None:
        """Block until `ready()` is true. Raise an error if the service dies or takes too long to start."""
        deadline = time.monotonic() + _START_SECONDS
        while not ready():
            if not processes.running(self.services[name]["process"]) or time.monotonic() > deadline:
                raise self._failed(name)
            time.sleep(0.3)

    def run(self, name: str, command: list[Any]) -> None:
        """Run a set-up command to its end, and raise an error if it fails."""
        if self._spawn(name, command).wait():
            raise self._failed(name)


def _deploy_new(starter: _Starter) -> None:
    """Create the deployments that this home has never had.

    Deploying one again would overwrite the user's edits in Prefect's UI, or bring back one that was deleted.
    """
    record = settings.home_folder("prefect") / "deployed"
    known = deployed_names(record.read_text()) if record.exists() else []
    if new := [name for name in DEPLOYMENTS if name not in known]:
        (file := record.with_name("prefect.yaml")).write_text(project_file(new))
        starter.run("deploy", ["prefect", "--no-prompt", "deploy", "--all", "--prefect-file", file])
        record.write_text("\n".join([*known, *new]))


def _start_all(ports: Ports, workers: int | None) -> None:
    from silversmith.infra.tracking.runs import connect

    artifacts = artifact_root()
    settings.webhook()  # Refuse an invalid SILVERSMITH_WEBHOOK before anything starts.
    starter, api = _Starter(), f"http://{_HOST}:{ports.prefect}/api"
    starter.environment |= {"PREFECT_API_URL": api}
    starter.start(
        "prefect-server", ["prefect", "server", "start", "--host", _HOST, "--port", ports.prefect], api
    )
    connect()  # Create MLflow's tables now, or the server and a command could race to create them.
    store = ["--backend-store-uri", settings.embedded_store(), "--default-artifact-root", artifacts]
    serving = ["--no-serve-artifacts", "--workers", 1, "--host", _HOST, "--port", ports.mlflow]
    starter.start("mlflow", ["mlflow", "server", *store, *serving], f"http://{_HOST}:{ports.mlflow}")
    starter.start(
        "dask-scheduler",
        ["silversmith.infra.engine.cluster", ports.dask, workers or 0],
        f"tcp://{_HOST}:{ports.dask}",
    )
    starter.wait("prefect-server", lambda: _is_listening(ports.prefect))
    starter.run(
        "work-pool",
        ["prefect", "--no-prompt", "work-pool", "create", POOL, "--type", "process", "--overwrite"],
    )
    _deploy_new(starter)
    starter.run("refresh", ["silversmith.flows.runtime.deployments"])
    starter.wait("mlflow", lambda: _is_listening(ports.mlflow))
    starter.wait("dask-scheduler", lambda: _is_listening(ports.dask))
    starter.run("orphans", [_ORPHANS, *["--no-worker"] * (not states().get("prefect-worker"))])
    starter.start(
        "prefect-worker",
        ["prefect", "worker", "start", "--pool", POOL, "--limit", 1, "--install-policy", "never"],
    )
    starter.wait(
        "prefect-worker",
        lambda: "started" in (starter.logs / "prefect-worker.log").read_text(errors="replace"),
    )


def states() -> dict[str, bool]:
    """Return, for each service that `silversmith up` started, whether it is still running."""
    return {
        name: bool(processes.running(service["process"]))
        for name, service in settings.started_services().items()
    }


def _former_ports(asked: Mapping[str, int]) -> Ports:
    """Return the ports of the services that were started, and raise an error if another is asked for."""
    started = settings.started_services()
    former = {name: urlsplit(started[server]["address"]).port or 0 for name, server in _SERVERS.items()}
    for name, port in asked.items():
        if port != former[name]:
            raise SilversmithError(
                f"The services are running with --{name}-port {former[name]}. To move to port {port}, run "
                "`silversmith down` first."
            )
    return Ports(**former)


def up(asked_ports: Mapping[str, int], workers: int | None) -> bool:
    """Start Prefect, MLflow and Dask, and create the folder from which each nightly run reads.

    If some of the services are running, only the others are started, on their former ports, so that a
    training goes on. Return False, and do nothing, if all are running.
    """
    with FileLock(settings.home_folder("locks") / "services.lock"):
        if is_repair := "prefect-worker" in states() and any(states().values()):
            ports = _former_ports(asked_ports)
            if all(states().values()):
                return False
        else:
            ports = Ports(**asked_ports)
            _end_all()
        preflight.check_home()
        _check_free(ports)
        try:
            _start_all(ports, workers)
        except BaseException:
            if not is_repair:
                _end_all()
            raise
        for deployment in DEPLOYMENTS.values():
            storage.make_folder(settings.resolved(deployment.inbox))
        return True


def _end(running: Iterable[Any]) -> None:
    if left := processes.end(list(filter(None, running))):
        raise SilversmithError(
            f"Process {left[0].pid} would not end. Kill it, and run `silversmith down` again."
        )


def _close_runs() -> None:
    """Close the runs that died with the worker, and wait for the notices that Prefect has yet to send.

    If Prefect does not answer, nothing is waited for, and the next `up` closes those runs.
    """
    import httpx

    starter = _Starter()
    try:
        httpx.get(f"{starter.services['prefect-server']['address']}/health", timeout=10)
    except httpx.TransportError:
        return
    try:
        starter.run("orphans", [_ORPHANS, "--no-worker", "--stopping"])
    except SilversmithError as error:
        LOG.warning(f"The next `silversmith up` will close the runs that were stopped. {error}")
    else:
        for warning in (starter.logs / "orphans.log").read_text(errors="replace").splitlines():
            LOG.warning(warning)


def _end_all() -> list[str]:
    running = {
        name: processes.running(service["process"]) for name, service in settings.started_services().items()
    }
    _end([running.get("prefect-worker")])
    _end(processes.with_variable(_OWNER, _owner("prefect-worker")))
    if running.get("prefect-server"):
        _close_runs()
    _end(running.values())
    _end(stray for name in running for stray in processes.with_variable(_OWNER, _owner(name)))
    (settings.home() / settings.SERVICES).unlink(missing_ok=True)
    return [name for name, process in running.items() if process]


def down() -> list[str]:
    """Stop the services that `up` started, and return the names of those that were running."""
    with FileLock(settings.home_folder("locks") / "services.lock"):
        return _end_all()
