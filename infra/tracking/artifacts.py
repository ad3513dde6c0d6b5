"""Choose and check the location of MLflow's artifacts.

MLflow supports fewer URL schemes than fsspec, and knows some of them by other names.
"""

import re

from silversmith.errors import SilversmithError
from silversmith.infra import settings
from silversmith.infra.urls import is_remote, redact

_RENAMED = {"s3a": "s3", "gcs": "gs", "abfs": "abfss"}
_SHARED = ("s3", "gs", "abfss", "hdfs", "sftp", "ftp")
_AZURE = re.compile(r"[^/@]+@[^/.]+\.dfs\.")
_PACKAGES = {"gs": "google-cloud-storage", "abfss": "azure-storage-file-datalake azure-identity"}


def artifact_root() -> str:
    """Return the storage's `mlflow` folder, as a URL with a scheme that MLflow understands."""
    if not is_remote(root := settings.storage_root()):
        return f"{root}/mlflow"
    given, _, path = root.partition("://")
    scheme = _RENAMED.get(given, given)
    if scheme == "az" or (scheme == "abfss" and not _AZURE.match(path)):
        fix = "Write it as abfs://CONTAINER@ACCOUNT.dfs.core.windows.net/PATH"
    elif scheme not in _SHARED:
        fix = "Use a local folder, or an s3://, gs:// or abfs:// URL"
    else:
        return f"{scheme}://{path}/mlflow"
    raise SilversmithError(
        f"SILVERSMITH_STORAGE is {redact(root)}, where MLflow cannot keep models. {fix}, "
        "or set MLFLOW_TRACKING_URI to a server that has a store of its own."
    )


def check_artifacts(uri: str, experiment: str) -> None:
    """Raise an error if MLflow cannot open an artifact store, so that a run fails before it trains."""
    from mlflow.exceptions import MlflowException
    from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

    try:
        get_artifact_repository(uri)
    except ImportError as error:
        packages = _PACKAGES.get(uri.partition("://")[0], error.name)
        raise SilversmithError(
            f"MLflow needs more to keep models in {redact(uri)}. Run: pip install {packages}"
        ) from error
    except MlflowException as error:
        raise SilversmithError(
            f"MLflow's experiment {experiment!r} keeps its artifacts in {redact(uri)}, which MLflow "
            "cannot open. Rename that experiment, and the next run will make a new one."
        ) from error
