"""Add, find, tag and export versions in the MLflow model registry.

Each version is an MLflow pyfunc model whose artifacts include a folder called `bundle`. That folder holds the
model's own files, such as its weights, and Silversmith can load it without MLflow.
"""

import json
import re
import tempfile
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from importlib import import_module, metadata
from pathlib import Path
from typing import Any

import mlflow
from mlflow import MlflowClient
from mlflow.exceptions import MlflowException

from silversmith.errors import SilversmithError
from silversmith.infra import settings
from silversmith.infra.engine.hashing import fingerprint
from silversmith.infra.tracking.runs import RUN, Run, connect
from silversmith.infra.tracking.signatures import signature_of
from silversmith.infra.urls import absolute, is_remote, redact
from silversmith.pipelines import BUILT_IN_RECIPES, PIPELINES

CHAMPION, CHALLENGER = "champion", "challenger"

_BUNDLE, _MAX_DESCRIPTION = "bundle", 5000
# The paragraphs of a run's summary that stop being true when another version is promoted.
_ABOUT_THE_ROLE = re.compile(
    r"(?:It is|It was|Registered .* as|.* compared again, and is) the (?:champion|challenger)"
    r"|To use it in place of| +silversmith models promote"
)

# A function that writes a model's files into the given folder. It returns the names of any pip packages that
# this model needs in addition to its pipeline's usual ones.
Build = Callable[[Path], Sequence[str]]


def requirements(packages: tuple[str, ...]) -> list[str]:
    """Return the pip requirements to store with an MLflow model: MLflow, `packages` and Silversmith.

    Silversmith is pinned to the URL that it was installed from. The project is not on PyPI, so a plain
    `silversmith` requirement could install a stranger's package.
    """
    pins = [f"{name}=={metadata.version(name).partition('+')[0]}" for name in ("mlflow", *packages)]
    records = (found.read_text("direct_url.json") for found in metadata.distributions(name="silversmith"))
    if not (record := next(filter(None, records), None)):
        return pins
    origin = json.loads(record)
    url = origin["url"]
    if control := origin.get("vcs_info"):
        url = f"{control['vcs']}+{url}@{control['commit_id']}"
    return [*pins, f"silversmith @ {url}"]


def all_pages(search: Callable[..., Any], **options: Any) -> Iterator[Any]:
    """Yield every result of one of MLflow's paginated search methods."""
    token = None
    while True:
        yield from (page := search(page_token=token, **options))
        if not (token := page.token):
            return


def _registered(client: MlflowClient, name: str) -> Any:
    """Return the registered model with this name, or None if there is no such model."""
    try:
        return client.get_registered_model(name)
    except MlflowException as error:
        if error.error_code == "RESOURCE_DOES_NOT_EXIST":
            return None
        raise SilversmithError(f"Cannot look up the model {name!r}: {error.message}") from error


def _versions(client: MlflowClient, name: str) -> list[Any]:
    found = all_pages(client.search_model_versions, filter_string=f'name = "{name}"')
    return sorted(found, key=lambda version: -int(version.version))


def _log_model(run: Run, build: Build) -> str:
    """Log a model to the run in MLflow's pyfunc format, and return its URI. `build` writes its files."""
    with (
        tempfile.TemporaryDirectory(dir=settings.home_folder("scratch")) as scratch,
        warnings.catch_warnings(),
    ):
        warnings.simplefilter("ignore")
        own_packages = build(Path(scratch, _BUNDLE))
        pyfunc = import_module(f"silversmith.tasks.{run.pipeline}.pyfunc")
        mlflow.pyfunc.save_model(
            f"{scratch}/model",
            python_model=pyfunc.__file__,
            artifacts={_BUNDLE: f"{scratch}/{_BUNDLE}"},
            signature=signature_of(pyfunc.ANSWER),
            input_example=pyfunc.EXAMPLE,
            pip_requirements=requirements((*PIPELINES[run.pipeline].packages, *own_packages)),
        )
        run.client.log_artifacts(run.id, f"{scratch}/model", "model")
    return f"{run.client.get_run(run.id).info.artifact_uri}/model"


def check_name(name: str) -> None:
    """Raise an error if the registry already uses this model name for another pipeline's models.

    For example, a keyphrase extractor cannot be registered as a new version of a fact checker.
    """
    model = _registered(connect(), name)
    if model and (owner := model.tags.get("pipeline", "other")) != RUN.get().pipeline:
        raise SilversmithError(f"The name {name!r} holds {owner} models. Choose another --name.")


def add_version(run: Run, name: str, build: Build, tags: Mapping[str, str]) -> tuple[Any, bool]:
    """Register a new version of the MLflow model `name`. The callback `build` writes the version's files.

    `tags["fingerprint"]` is a hash that identifies the model. If an existing version has the same hash,
    nothing is registered. Return the new or existing version, and whether it is new.
    """
    client = run.client
    if not _registered(client, name):
        client.create_registered_model(name, {"pipeline": run.pipeline})
    for version in _versions(client, name):
        if version.tags.get("fingerprint") == tags["fingerprint"]:
            return version, False
    return client.create_model_version(name, _log_model(run, build), run.id, dict(tags)), True


def is_registered(name: str) -> bool:
    return _registered(connect(), name) is not None


def pipeline_models() -> list[Any]:
    """Return the registered models that a pipeline made. The registry may hold other people's models too."""
    tagged = all_pages(connect().search_registered_models, filter_string="tags.pipeline LIKE '%'")
    return [model for model in tagged if model.tags["pipeline"] in PIPELINES]


def names_with_champions() -> dict[str, str]:
    """Map the name of each registered model that has a version with the alias `champion` to its pipeline."""
    return {model.name: model.tags["pipeline"] for model in pipeline_models() if CHAMPION in model.aliases}


def means_built_in(name: str) -> bool:
    """Return whether a name now loads a built-in model: it is a pipeline's that has one, and has no champion.

    Raise an error if the registry does not answer, since the name may then have a champion.
    """
    if name not in BUILT_IN_RECIPES:
        return False
    model = _registered(connect(), name)
    return model is None or CHAMPION not in model.aliases


def champion_of(name: str) -> Any:
    """Return the version of a registered model that has the MLflow alias `champion`, or None if none has."""
    client = connect()
    number = _registered(client, name).aliases.get(CHAMPION)
    return client.get_model_version(name, str(number)) if number else None


def set_tag(version: Any, name: str, value: str) -> None:
    connect().set_model_version_tag(version.name, str(version.version), name, value)


def model_tag(name: str, tag: str) -> str | None:
    """Return an MLflow tag of a registered model (not of one of its versions), or None if it is unset."""
    return model.tags.get(tag) if (model := _registered(connect(), name)) else None


def set_model_tag(name: str, tag: str, value: str | None) -> None:
    """Set an MLflow tag on a registered model (not on one of its versions). None deletes the tag."""
    if value is not None:
        connect().set_registered_model_tag(name, tag, value)
    elif model_tag(name, tag):
        connect().delete_registered_model_tag(name, tag)


def describe(name: str, number: int, markdown: str) -> None:
    """Set the description of a model version in MLflow, unless a user has edited it by hand.

    To detect an edit, a hash of the text that Silversmith last wrote is kept in the tag `description`.
    """
    client = connect()
    version = client.get_model_version(name, str(number))
    if not version.description or fingerprint(version.description) == version.tags.get("description"):
        client.update_model_version(name, str(number), markdown := markdown[:_MAX_DESCRIPTION])
        set_tag(version, "description", fingerprint(markdown))


def _restate(name: str, number: int | str, role: str) -> None:
    """Open a version's description with its present role, in place of what it said of an earlier one."""
    if description := connect().get_model_version(name, str(number)).description:
        kept = [paragraph for paragraph in description.split("\n\n") if not _ABOUT_THE_ROLE.match(paragraph)]
        describe(name, int(number), "\n\n".join([role, *kept]))


def set_alias(version: Any, alias: str, reason: str) -> None:
    """Give a model version an MLflow alias, and store the explanation, `reason`, in a tag.

    The alias is "champion" for the default version, or "challenger" for a version that failed to beat the
    champion.

    The tag is written last, because its presence tells later runs that the promotion decision is complete. If
    this call is interrupted, the next run repeats the decision.
    """
    client, number = connect(), str(version.version)
    former = _registered(client, version.name).aliases.get(alias)
    client.set_registered_model_alias(version.name, alias, number)
    _restate(version.name, number, f"It is the {alias}: {reason}.")
    if former and str(former) != number:
        _restate(version.name, former, f"It was the {alias}, until version {number} took its place.")
    if alias == CHAMPION and str(_registered(client, version.name).aliases.get(CHALLENGER)) == number:
        client.delete_registered_model_alias(version.name, CHALLENGER)
    set_tag(version, "reason", reason)


def return_to_built_in(name: str) -> None:
    """Make a name load its built-in model again. Its champion becomes the challenger, which `prune` keeps."""
    if name not in BUILT_IN_RECIPES:
        raise SilversmithError(
            f"{name!r} has no built-in model. Only {' and '.join(BUILT_IN_RECIPES)} have one."
        )
    if not means_built_in(name):
        set_alias(champion_of(name), CHALLENGER, "the built-in model was promoted in its place")
        connect().delete_registered_model_alias(name, CHAMPION)


def find_version(reference: str) -> Any:
    """Return the MLflow model version that `reference` names, or raise an error if there is none.

    A reference looks like "factcheck@alias", "factcheck/3" or "factcheck/latest", and may start with
    "models:/". A bare name means the version with the alias "champion".
    """
    client, wanted = connect(), reference.removeprefix("models:/")
    name, _, choice = wanted.replace("@", "/").partition("/")
    model = _registered(client, name) if name else None
    if model is None:
        known = ", ".join(other.name for other in pipeline_models())
        raise SilversmithError(
            f"There is no registered model or exported folder {reference!r}. "
            + (f"The registered models are: {known}." if known else "Nothing has been trained here yet.")
            + " A pipeline's `train` command makes one."
            + f" These names need no training: {', '.join(BUILT_IN_RECIPES)}."
        )
    versions = {str(version.version): version for version in _versions(client, name)}
    choice = choice or CHAMPION
    number = next(iter(versions), "") if choice == "latest" else str(model.aliases.get(choice, choice))
    if number not in versions:
        choices = ", ".join([*model.aliases, *versions]) or "none"
        raise SilversmithError(f"The model {name!r} has no version or alias {choice!r}. It has: {choices}.")
    return versions[number]


def bundle_of(version: Any) -> Path:
    """Return a local folder with the files of an MLflow model version. Remote files are downloaded once."""
    source = f"{version.source}/artifacts/{_BUNDLE}"
    if not is_remote(source) and not source.startswith(("mlflow-artifacts:", "runs:", "models:")):
        return Path(absolute(source))
    name = f"{version.run_id}-{version.version}"
    try:
        return settings.cached_folder(
            "models",
            name,
            lambda scratch: Path(mlflow.artifacts.download_artifacts(source, dst_path=str(scratch))),
        )
    except MlflowException as error:
        raise SilversmithError(
            f"Cannot fetch the model from {redact(source)}. Check its store and your keys."
        ) from error


def list_versions() -> list[dict[str, Any]]:
    """Return a JSON record for each version of the pipelines' models, for `silversmith models list`."""
    client = connect()
    return [
        {
            "name": model.name,
            "version": int(version.version),
            "aliases": [
                alias for alias, number in model.aliases.items() if int(number) == int(version.version)
            ],
            "pipeline": model.tags["pipeline"],
            "profile": version.tags.get("profile"),
            "created": datetime.fromtimestamp(version.creation_timestamp / 1000, UTC).isoformat(
                timespec="seconds"
            ),
            "run_id": version.run_id,
        }
        for model in pipeline_models()
        for version in _versions(client, model.name)
    ]
