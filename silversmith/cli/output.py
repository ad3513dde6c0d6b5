"""Run a flow from a command, and print a command's result to stdout as tables or as JSON."""

import json
from dataclasses import asdict
from pkgutil import resolve_name
from typing import Any, get_type_hints

from silversmith.infra import settings
from silversmith.infra.terminal import say
from silversmith.infra.urls import redact
from silversmith.tasks.common.settings import Settings

# What a command returns: the value that --json prints, followed by the lines, tables and examples that are
# printed otherwise.
Result = tuple[Any, ...] | None


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2))


def print_result(result: Result, as_json: bool) -> None:
    """Print a command's result, either as JSON or as its lines, tables and examples."""
    if result and as_json:
        print_json(result[0])
    elif result:
        from silversmith.tasks.common.reports.terminal import show

        show(*result[1:])


def start_runtime() -> None:
    """Tell the user that a flow is starting, and fork a temporary Prefect server if one is needed."""
    say("Starting the flow …", stderr=True)
    settings.webhook()  # Refuse an invalid SILVERSMITH_WEBHOOK before anything starts.
    from silversmith.flows.runtime.prefect_server import fork_server

    fork_server()


def run_flow(name: str, config: Settings, *last_lines: str) -> Result:
    """Run the flow `silversmith.flows.<name>`, and return its outcome as a command's result.

    The flow gets only the fields of `config` that its own config has. `last_lines` are printed after its
    summary.
    """
    start_runtime()
    flow = resolve_name(f"silversmith.flows.{name}")
    outcome = flow(config.narrowed(get_type_hints(flow.fn)["config"]))
    lines = [f"\n{outcome.summary}".rstrip(), f"Report: {outcome.report}"]
    fields = {name: value for name, value in asdict(outcome).items() if name != "tables"}
    return fields, *outcome.tables, *([*lines, *map(redact, last_lines)] if outcome.report else [])
