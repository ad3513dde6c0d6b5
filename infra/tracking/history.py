"""Find and delete old runs and versions. What Silversmith did not make is left alone."""

from collections import Counter
from typing import Any

from mlflow.entities import ViewType
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

from silversmith.infra.tracking.registry import all_pages, pipeline_models
from silversmith.infra.tracking.runs import connect
from silversmith.pipelines import PIPELINES


def all_versions() -> list[Any]:
    """Newest first."""
    return sorted(all_pages(connect().search_model_versions), key=lambda version: -int(version.version))


def is_source(place: str, versions: list[Any]) -> bool:
    """A version that was copied or registered by hand has no files of its own, but another's."""
    sources = (f"{version.source.removeprefix('file://')}/" for version in versions)
    return any(source.startswith(f"{place.removeprefix('file://')}/") for source in sources)


def old_versions(versions: list[Any], moment: float, keep: int) -> list[Any]:
    """Those from before the moment that have no alias or stage, and are not among a model's `keep` newest."""
    models = {model.name: model for model in pipeline_models()}
    seen, old = Counter[str](), []
    for version in (one for one in versions if one.name in models):
        seen[version.name] += 1
        is_named = str(version.version) in map(str, models[version.name].aliases.values())
        is_kept = is_named or version.current_stage not in (None, "None") or seen[version.name] <= keep
        if not is_kept and "fingerprint" in version.tags and version.creation_timestamp < 1000 * moment:
            old.append(version)
    staying = [version for version in versions if version not in old]
    return [
        one
        for one in old
        if not any(
            is_source(place, staying)
            for place in (one.source, f"runs:/{one.run_id}", f"models:/{one.name}/{one.version}")
        )
    ]


def old_runs(moment: float) -> list[Any]:
    client = connect()
    experiments = [one.experiment_id for one in map(client.get_experiment_by_name, PIPELINES) if one]
    before = f"attributes.start_time < {int(1000 * moment)} and attributes.status != 'RUNNING'"
    options = {"experiment_ids": experiments, "filter_string": before, "run_view_type": ViewType.ACTIVE_ONLY}
    runs = all_pages(client.search_runs, **options) if experiments else ()
    return [run for run in runs if "silversmith.version" in run.data.tags]


def size_of(uri: str, but: str = "") -> int:
    repository = get_artifact_repository(uri)

    def within(folder: str | None) -> int:
        entries = (entry for entry in repository.list_artifacts(folder) if entry.path != but)
        return sum(within(entry.path) if entry.is_dir else entry.file_size or 0 for entry in entries)

    return within(None)


def delete_version(version: Any) -> None:
    """An alias may have been set since the version was chosen."""
    client, number = connect(), str(version.version)
    if not client.get_model_version(version.name, number).aliases:
        client.delete_model_version(version.name, number)
        get_artifact_repository(version.source).delete_artifacts()


def delete_run(run: Any) -> None:
    client = connect()
    if not client.search_model_versions(f"run_id = '{run.info.run_id}'"):
        get_artifact_repository(run.info.artifact_uri).delete_artifacts()
        client.delete_run(run.info.run_id)
