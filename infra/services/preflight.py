"""Refuse, before a flow starts, a machine on which the embedded services would be unsafe or unexpected."""

import os
import tomllib
from pathlib import Path
from urllib.parse import urlsplit

import psutil

from silversmith.errors import SilversmithError
from silversmith.infra import settings
from silversmith.infra.urls import redact

_NETWORK_FILE_SYSTEMS = set("afs beegfs ceph cifs glusterfs gpfs lustre nfs nfs4 smb3 smbfs sshfs".split())


def _file_system(folder: Path) -> str:
    """Return the type of the file system that holds a folder, such as "ext4"."""
    path = folder.resolve()
    # Of two mounts at one place, such as autofs and then NFS, the later one is in use.
    types = {Path(mount.mountpoint): mount.fstype for mount in psutil.disk_partitions(all=True)}
    return next((types[place].removeprefix("fuse.") for place in (path, *path.parents) if place in types), "")


def check_home() -> None:
    """Raise an error if the home is on a network file system, where SQLite's databases can be corrupted."""
    if (kind := _file_system(settings.home())) in _NETWORK_FILE_SYSTEMS:
        raise SilversmithError(
            f"The home {settings.home()} is on a network file system ({kind}), where the databases of "
            "Prefect and MLflow can be corrupted. Set SILVERSMITH_HOME to a local disk, and move the home "
            "there; SILVERSMITH_STORAGE may be on the network. Or set PREFECT_API_URL and "
            "MLFLOW_TRACKING_URI to servers of your own."
        )


def _check_prefect_profile() -> None:
    """Raise an error if the user's Prefect profile, as after `prefect cloud login`, names another machine.

    That profile is not read, since Prefect's home is in ours. Using it unasked would send the user's texts
    to that server, and ignoring it would hide the runs from someone who expects them there.
    """
    file = Path.home() / ".prefect" / "profiles.toml"
    if not file.is_file():
        return
    try:
        stored = tomllib.loads(file.read_text("utf-8"))
    except ValueError as error:
        raise SilversmithError(f"Prefect's {file} is not TOML: {error}. Mend or remove it.") from None
    name = os.environ.get("PREFECT_PROFILE") or stored.get("active")
    url = stored.get("profiles", {}).get(name, {}).get("PREFECT_API_URL")
    if url and urlsplit(url).hostname not in ("127.0.0.1", "localhost", "::1", "0.0.0.0"):
        raise SilversmithError(
            f"Your Prefect profile {name!r} names a server. To record runs and their reports there, set "
            f"PREFECT_API_URL={redact(url)}. To keep them on this machine, set PREFECT_PROFILE=ephemeral."
        )


def check() -> None:
    """Run the checks that apply, given the servers that the user has named or started."""
    settings.webhook()
    if not (os.environ.get("PREFECT_API_URL") and os.environ.get("MLFLOW_TRACKING_URI")):
        check_home()
    if not settings.prefect_api_url():
        _check_prefect_profile()
