"""Where state lives. Each environment variable swaps an embedded part for a real service."""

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
# The home's folders of what can be fetched or made again.
COPIES = ("models", "indexes", "upgraded-indexes", "outbox", "scratch", "digests")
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


def home() -> Path:
    chosen = os.environ.get("SILVERSMITH_HOME")
    return Path(chosen).expanduser().absolute() if chosen else user_data_path("silversmith")


def home_id() -> str:
    """Tells this home from the others that share a storage or an MLflow server."""
    return hashlib.sha256(f"{platform.node()}{home()}".encode()).hexdigest()[:16]


def home_folder(name: str) -> Path:
    """A folder in the home, made if need be."""
    try:
        (home() / name).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise SilversmithError(
            f"Cannot write in {home()}: {error.strerror}. Set SILVERSMITH_HOME to a folder of yours."
        ) from error
    return home() / name


def cached_folder(kind: str, name: str, fetch: Callable[[Path], Path]) -> Path:
    """A folder in the home, which `fetch` makes somewhere in a scratch folder if it is not there yet."""
    folder = home_folder(kind) / name
    if not folder.exists():
        from filelock import FileLock

        with (
            FileLock(home_folder("locks") / f"{kind}.lock"),
            tempfile.TemporaryDirectory(dir=folder.parent) as scratch,
        ):
            if not folder.exists():  # Another process may have been quicker.
                fetch(Path(scratch)).rename(folder)
    return folder


def storage_root() -> str:
    return absolute(os.environ.get("SILVERSMITH_STORAGE") or str(home_folder("storage")))


def resolved(url: str) -> str:
    """`storage://inputs` is a folder in the storage, wherever that is when the run starts."""
    return f"{storage_root()}/{url.removeprefix('storage://')}" if url.startswith("storage://") else url


def portable(url: str) -> str:
    """The reverse of `resolved`, for what is stored and must outlast a move."""
    inside = url.removeprefix(f"{storage_root()}/")
    return url if inside == url else f"storage://{inside}"


def embedded_database() -> Path:
    return home_folder("mlflow") / "mlflow.db"


def embedded_store() -> str:
    return f"sqlite:///{embedded_database()}"


def webhook() -> str | None:
    if (url := os.environ.get("SILVERSMITH_WEBHOOK")) and not is_web(url):
        raise SilversmithError("SILVERSMITH_WEBHOOK must be an http:// or https:// URL. Mend or unset it.")
    return url or None


def started_services() -> dict[str, Any]:
    """What `silversmith up` started: each service's `process`, and its `address` if it has one."""
    file = home() / SERVICES
    return json.loads(file.read_bytes())["services"] if file.exists() else {}


def _address(variable: str, service: str) -> str | None:
    """The user's own choice, or else the service that `up` started, while it runs."""
    if chosen := os.environ.get(variable):
        return chosen
    if started := started_services().get(service):
        from silversmith.infra.services.processes import running

        return started["address"] if running(started["process"]) else None
    return None


def tracking_uri() -> str:
    return _address("MLFLOW_TRACKING_URI", "mlflow") or embedded_store()


def scheduler_address() -> str | None:
    return _address("DASK_SCHEDULER_ADDRESS", "dask-scheduler")


def prefect_api_url() -> str | None:
    return _address("PREFECT_API_URL", "prefect-server")
