"""Where state lives. Each environment variable swaps an embedded part for a real service."""

import os
import tempfile
from collections.abc import Callable
from pathlib import Path

from platformdirs import user_data_path

from silversmith.errors import SilversmithError
from silversmith.infra.urls import absolute


def home() -> Path:
    chosen = os.environ.get("SILVERSMITH_HOME")
    return Path(chosen).expanduser().absolute() if chosen else user_data_path("silversmith")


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
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            fetched = fetch(Path(scratch))
            try:
                fetched.rename(folder)
            except OSError:
                if not folder.exists():  # Otherwise another process was quicker.
                    raise
    return folder


def storage_root() -> str:
    return absolute(os.environ.get("SILVERSMITH_STORAGE") or str(home_folder("storage")))


def tracking_uri() -> str:
    return os.environ.get("MLFLOW_TRACKING_URI") or f"sqlite:///{home_folder('mlflow') / 'mlflow.db'}"


def scheduler_address() -> str | None:
    return os.environ.get("DASK_SCHEDULER_ADDRESS") or None
