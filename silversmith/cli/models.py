"""`silversmith models`, which lists, promotes and exports registered models."""

from importlib import import_module
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import App, Parameter

from silversmith.cli.commands import AsJson, LazyModule
from silversmith.cli.output import print_result
from silversmith.infra import settings, storage
from silversmith.infra.terminal import say, warn_once
from silversmith.infra.urls import redact
from silversmith.pipelines import BUILT_IN_RECIPES
from silversmith.tasks.common.registry.names import BUILT_IN, shown_name

app, registry = App(name="models"), LazyModule("silversmith.infra.tracking.registry")


@app.command(name="list")
def list_models(*, json: AsJson = False) -> None:
    """List every registered version, and the built-in models that are in use.

    Example: silversmith models list --json
    """
    from silversmith.tasks.common.reports.report import Table

    versions = registry.list_versions()
    rows = [
        [
            version["name"],
            str(version["version"]),
            ", ".join(version["aliases"]),
            version["pipeline"],
            version["profile"] or "",
            version["created"][:16],
        ]
        for version in versions
    ]
    columns = ["Name", "Version", "Aliases", "Pipeline", "Profile", "Created (UTC)"]
    empty_message = (
        "No model is registered. A pipeline's `train` command makes one, as does `silversmith demo`."
    )
    print_result(
        (
            versions,
            Table("Registered models", columns, rows, words=(0, 2, 3, 4, 5)) if rows else empty_message,
        ),
        json,
    )
    # With --json, stdout has only the registered versions.
    for name in filter(registry.means_built_in, BUILT_IN_RECIPES):
        say(f"{name} has no champion, so it loads the built-in model ({name}@{BUILT_IN}).", stderr=json)


@app.command
def promote(
    name: Annotated[str, Parameter(help="The registered model.")],
    version: Annotated[
        int | Literal["built-in"],
        Parameter(help="The version to make champion. An older one, or built-in, rolls back."),
    ],
    /,
) -> None:
    """Make a version the champion: the version that the model's bare name loads.

    Example: silversmith models promote factcheck 2
    """
    from silversmith.tasks.common.registry import run_outputs

    if version == BUILT_IN:
        registry.return_to_built_in(name)
        print(f"{name} has no champion, so it loads the built-in model.")
        return
    promoted, old_champion = registry.find_version(f"{name}/{version}"), registry.champion_of(name)
    # The run that trained this version may have saved output files in OUT/runs/<run>. If so, copy them up to
    # OUT, which holds the default version's outputs. Copy before promoting: the copy fails rather than
    # overwrite a file that the user has edited, and the version should then not be promoted.
    if (folder := run_outputs.folder_of(promoted)) and storage.exists(folder):
        out = run_outputs.make_latest(folder, name)
        say(f"The latest outputs in {redact(out)} are now those of {redact(folder)}.")
    elif folder:
        warn_once(f"{redact(folder)} is gone, so the latest outputs stay as they are until the next run.")
    is_new = not (old_champion and old_champion.version == promoted.version)
    is_announced = is_new and (settings.webhook() or import_module("silversmith.flows").configured_server())
    # A champion keeps the reason that it won, unless it was made one in MLflow's UI or only halfway.
    if is_new or registry.CHALLENGER in old_champion.aliases or "reason" not in promoted.tags:
        registry.set_alias(promoted, registry.CHAMPION, "it was promoted")
    print(message := f"Version {promoted.version} of {promoted.name} is the champion.")
    if is_announced:
        from silversmith.flows.runtime.notifications import announce_promotion

        announce_promotion(promoted.name, int(promoted.version), message)


@app.command
def export(
    model: Annotated[str, Parameter(help="A registered name, a models:/ URI or NAME@built-in.")],
    /,
    *,
    out: Annotated[Path, Parameter(help="A new or empty folder.")],
) -> None:
    """Write a model as a folder, which --model loads with no MLflow.

    Example: silversmith models export factcheck --out my-checker
    """
    from silversmith.tasks.common.registry.lookup import export_model

    print(f"Exported {shown_name(export_model(model, out))} to {out}")
