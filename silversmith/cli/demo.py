"""`silversmith demo`, which runs the pipelines' demos in `demos/` on one shared cluster."""

from pkgutil import resolve_name
from typing import Annotated, Literal, TypeAlias

from cyclopts import Parameter

from silversmith.cli.output import start_runtime
from silversmith.infra.settings import home_folder
from silversmith.infra.terminal import console, say
from silversmith.pipelines import DEMO_PREFIX, PIPELINES

_Name: TypeAlias = Literal[tuple(PIPELINES)]  # type: ignore[valid-type]


def demo(*pipelines: Annotated[_Name, Parameter(help="The pipelines to show. The default is all.")]) -> None:
    """Show each tool at work on sample data.

    Example: silversmith demo factcheck
    """
    start_runtime()
    from silversmith.flows.runtime.session import shared_cluster
    from silversmith.tasks.common.reports.conclusions import shell_command
    from silversmith.tasks.common.reports.terminal import show

    results = dict.fromkeys(pipelines or PIPELINES, ())
    with shared_cluster():
        for number, name in enumerate(results, 1):
            console(True).rule(f"{name}, {number} of {len(results)}")
            results[name] = resolve_name(f"silversmith.cli.demos.{name}:demo")()
    for name, result in results.items():
        console(False).rule(name)
        show(*result)
    console(False).rule()
    say(f"The trained models are quick ones, used only where you give --model {DEMO_PREFIX}NAME.")
    index = ["--index", str(home_folder("demo") / "index")] if "retrieval" in results else []
    say(f"`{shell_command('serve', *index)}` has a page to try them on your own texts, and an HTTP API.")
    say("`silversmith up` starts the Prefect and MLflow UIs, which have these runs and models.")
