"""`silversmith models`."""

from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter

from silversmith.cli.commands import AsJson, LazyModule
from silversmith.cli.output import print_result

app, registry = App(name="models"), LazyModule("silversmith.infra.tracking.registry")


@app.command(name="list")
def list_models(*, json: AsJson = False) -> None:
    """List every registered version.

    Example: silversmith models list --json
    """
    from silversmith.tasks.common.reporting.reports import Table

    versions = registry.list_versions()
    rows = [
        [
            v["name"],
            str(v["version"]),
            ", ".join(v["aliases"]),
            v["pipeline"],
            v["profile"] or "",
            v["created"][:16],
        ]
        for v in versions
    ]
    columns = ["Name", "Version", "Aliases", "Pipeline", "Profile", "Created (UTC)"]
    none = "There are no models yet. A pipeline's `train` command makes one, as does `silversmith demo`."
    print_result(
        (versions, Table("Registered models", columns, rows, words=(0, 2, 3, 4, 5)) if rows else none), json
    )


@app.command
def promote(
    name: Annotated[str, Parameter(help="The registered model.")],
    version: Annotated[int, Parameter(help="The version to make champion; an older one rolls back.")],
    /,
) -> None:
    """Make a version the champion, which is what the model's bare name means.

    Example: silversmith models promote factcheck 2
    """
    promoted = registry.find_version(f"{name}/{version}")
    registry.set_alias(promoted, registry.CHAMPION, "it was promoted")
    print(f"Version {promoted.version} of {promoted.name} is the champion.")


@app.command
def export(
    model: Annotated[str, Parameter(help="A registered name or a models:/ URI.")],
    /,
    *,
    out: Annotated[Path, Parameter(help="A new or empty folder.")],
) -> None:
    """Write a model as a folder, which --model loads with no MLflow.

    Example: silversmith models export factcheck --out my-checker
    """
    exported = registry.export(model, out)
    print(f"Exported version {exported.version} of {exported.name} to {out}")
