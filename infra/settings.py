"""Where Silversmith keeps its state, and which Prefect, MLflow and Dask servers it uses.

Local state lives in one folder, SILVERSMITH_HOME. For each service, a command uses the first available of:

1. a server named in an environment variable;
2. a server that `silversmith up` started;
3. an "embedded" service, which the command runs itself.
"""

import hashlib
import json
import os
import platform
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from platformdirs import user_data_path

from silversmith.errors import SilversmithError
from silversmith.infra.urls import absolute, is_web

SERVICES = "services.json"
# The folders in SILVERSMITH_HOME that `silversmith prune` may clear, because their contents can be downloaded
# or computed again.
COPIES = ("models", "built-in", "indexes", "upgraded-indexes", "outbox", "scratch", "digests")
WORKER_WAIT = 180.0


@contextmanager
def environment(**variables: str) -> Iterator[None]:
    """Set environment variables for the length of a `with` block."""
    previous = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables:
            os.environ.pop(name, None)
        os.environ.update(previous)


def bypass_proxy_for_loopback() -> None:
    """Add this machine to NO_PROXY if a proxy is set, since Prefect's and MLflow's clients would use it."""
    if not any(name.lower() in ("http_proxy", "https_proxy", "all_proxy") for name in os.environ):
        return
    listed = ",".join(os.environ.get(name, "") for name in ("no_proxy", "NO_PROXY"))
    hosts = dict.fromkeys(filter(None, map(str.strip, listed.split(","))))
    if "*" not in hosts:
        os.environ["no_proxy"] = os.environ["NO_PROXY"] = ",".join(
            hosts | dict.fromkeys(["127.0.0.1", "localhost"])
        )


def home() -> Path:
    """Return the folder of all local state: SILVERSMITH_HOME, or else the user's data folder."""
    chosen = os.environ.get("SILVERSMITH_HOME")
    return Path(chosen).expanduser().absolute() if chosen else user_data_path("silversmith")


def home_id() -> str:
    """Return an id for this installation: a hash of the host name and the path of SILVERSMITH_HOME.

    It tells apart the machines or users that share one storage or one MLflow server.
    """
    return hashlib.sha256(f"{platform.node()}{home()}".encode()).hexdigest()[:16]


def home_folder(name: str) -> Path:
    """Return the folder with this name in SILVERSMITH_HOME, creating it if it is missing."""
    try:
        (home() / name).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise SilversmithError(
            f"Cannot write in {home()}: {error.strerror}. Set SILVERSMITH_HOME to a folder of yours."
        ) from error
    return home() / name


def cached_folder(kind: str, name: str, fetch: Callable[[Path], Path]) -> Path:
    """Return the folder SILVERSMITH_HOME/<kind>/<name>, and download it first if it is missing.

    `fetch(temporary_folder)` does the download, and returns the path of the result. That path is then renamed
    into place, so no process ever sees a partial download.
    """
    folder = home_folder(kind) / name
    if not folder.exists():
        from filelock import FileLock

        with (
            FileLock(home_folder("locks") / f"{kind}.lock"),
            tempfile.TemporaryDirectory(dir=folder.parent) as scratch,
        ):
            if not folder.exists():  # Another process may have created it while this one waited.
                fetch(Path(scratch)).rename(folder)
    return folder


def storage_root() -> str:
    """Return the folder or URL that holds cached results, checkpoints and MLflow's artifacts.

    It is SILVERSMITH_STORAGE, or by default the folder "storage" in SILVERSMITH_HOME.
    """
    return absolute(os.environ.get("SILVERSMITH_STORAGE") or str(home_folder("storage")))


def resolved(url: str) -> str:
    """Replace the prefix `storage://` with the location of SILVERSMITH_STORAGE. Other URLs are unchanged."""
    return f"{storage_root()}/{url.removeprefix('storage://')}" if url.startswith("storage://") else url


def portable(url: str) -> str:
    """Rewrite a URL under SILVERSMITH_STORAGE as `storage://...`, which stays valid if the storage moves."""
    inside = url.removeprefix(f"{storage_root()}/")
    return url if inside == url else f"storage://{inside}"


def embedded_database() -> Path:
    """Return the path of the SQLite file in which MLflow records runs when no server is configured."""
    return home_folder("mlflow") / "mlflow.db"


def embedded_store() -> str:
    """Return the `sqlite:///` tracking URI that MLflow uses when no server is configured."""
    return f"sqlite:///{embedded_database()}"


def webhook() -> str | None:
    """Return the URL in SILVERSMITH_WEBHOOK, or None if it is unset. Raise an error if it is not HTTP."""
    if (url := os.environ.get("SILVERSMITH_WEBHOOK")) and not is_web(url):
        raise SilversmithError("SILVERSMITH_WEBHOOK must be an http:// or https:// URL. Mend or unset it.")
    return url or None


def started_services() -> dict[str, Any]:
    """Return the services that `silversmith up` started, by name, each with its `process` and `address`."""
    file = home() / SERVICES
    return json.loads(file.read_bytes())["services"] if file.exists() else {}


def _address(variable: str, service: str) -> str | None:
    """Return the address of a Prefect, MLflow or Dask server, or None if there is no server to use.

    The environment variable named `variable` has priority. Otherwise the address is that of the `service`
    that `silversmith up` started, if it is still running.
    """
    if chosen := os.environ.get(variable):
        return chosen
    if started := started_services().get(service):
        from silversmith.infra.services.processes import running

        return started["address"] if running(started["process"]) else None
    return None


def tracking_uri() -> str:
    """Return the URI of the MLflow server or store in use."""
    return _address("MLFLOW_TRACKING_URI", "mlflow") or embedded_store()


def scheduler_address() -> str | None:
    """Return the address of the Dask scheduler in use, or None if a flow is to start its own cluster."""
    return _address("DASK_SCHEDULER_ADDRESS", "dask-scheduler")


def prefect_api_url() -> str | None:
    """Return the URL of the Prefect server in use, or None if a flow is to use a temporary server."""
    return _address("PREFECT_API_URL", "prefect-server")
