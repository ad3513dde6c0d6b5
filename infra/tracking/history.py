"""Find and delete old MLflow runs and model versions. Only what Silversmith made is ever deleted."""

from collections import Counter
from typing import Any

from mlflow.entities import ViewType
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

from silversmith.infra import storage
from silversmith.infra.tracking.registry import all_pages, pipeline_models
from silversmith.infra.tracking.runs import connect, pipeline_experiments


def all_versions() -> list[Any]:
    """Return every version of every registered model, with the highest version numbers first."""
    return sorted(all_pages(connect().search_model_versions), key=lambda version: -int(version.version))


def is_source(place: str, versions: list[Any]) -> bool:
    """Return whether any of these MLflow model versions has its source files at or under the URI `place`.

    If so, `place` must not be deleted. Versions can share files: a version that a user copied or registered
    by hand in MLflow points at another version's files.
    """
    sources = (f"{version.source.removeprefix('file://')}/" for version in versions)
    return any(source.startswith(f"{place.removeprefix('file://')}/") for source in sources)


def old_versions(versions: list[Any], moment: float, keep: int) -> list[Any]:
    """Return the model versions that `silversmith prune` may delete. `versions` must be sorted newest first.

    These are the versions that Silversmith registered before the timestamp `moment`, with three exceptions. A
    version stays if it has an MLflow alias or stage, or if a remaining version uses its files. Each model's
    newest versions stay too, and the argument `keep` says how many.
    """
    models = {model.name: model for model in pipeline_models()}
    seen, old = Counter[str](), []
    for version in (candidate for candidate in versions if candidate.name in models):
        seen[version.name] += 1
        is_named = str(version.version) in map(str, models[version.name].aliases.values())
        is_kept = is_named or version.current_stage not in (None, "None") or seen[version.name] <= keep
        if not is_kept and "fingerprint" in version.tags and version.creation_timestamp < 1000 * moment:
            old.append(version)
    staying = [version for version in versions if version not in old]
    return [
        candidate
        for candidate in old
        if not any(
            is_source(place, staying)
            for place in (
                candidate.source,
                f"runs:/{candidate.run_id}",
                f"models:/{candidate.name}/{candidate.version}",
            )
        )
    ]


def old_runs(moment: float) -> list[Any]:
    """Return the pipelines' MLflow runs that started before the timestamp `moment` and have ended."""
    experiments = pipeline_experiments(client := connect())
    before = f"attributes.start_time < {int(1000 * moment)} and attributes.status != 'RUNNING'"
    options = {"experiment_ids": experiments, "filter_string": before, "run_view_type": ViewType.ACTIVE_ONLY}
    runs = all_pages(client.search_runs, **options) if experiments else ()
    return [run for run in runs if "silversmith.version" in run.data.tags]


def size_of(uri: str, excluding: str = "") -> int:
    """Return the total bytes of the MLflow artifacts under `uri`. `excluding` names a path to skip."""
    repository = get_artifact_repository(uri)

    def size_under(folder: str | None) -> int:
        entries = (entry for entry in repository.list_artifacts(folder) if entry.path != excluding)
        return sum(size_under(entry.path) if entry.is_dir else entry.file_size or 0 for entry in entries)

    return size_under(None)


def _delete_artifacts(uri: str) -> None:
    # MLflow cannot delete from Azure Data Lake or FTP, and fsspec can.
    if uri.startswith(("abfss://", "ftp://")):
        storage.remove_folder(uri)
    else:
        get_artifact_repository(uri).delete_artifacts()


def delete_version(version: Any) -> None:
    """Delete an MLflow model version and its files, unless it now has an alias.

    The aliases are read again here, because a user may have added one since the version was found to be old.
    """
    client, number = connect(), str(version.version)
    if not client.get_model_version(version.name, number).aliases:
        client.delete_model_version(version.name, number)
        _delete_artifacts(version.source)


def delete_run(run: Any) -> None:
    """Delete an MLflow run and its artifacts, unless a registered model version was made by that run."""
    client = connect()
    if not client.search_model_versions(f"run_id = '{run.info.run_id}'"):
        _delete_artifacts(run.info.artifact_uri)
        client.delete_run(run.info.run_id)
