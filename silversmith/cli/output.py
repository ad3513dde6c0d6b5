"""Run a flow from a command, and print a command's result to stdout as tables or as JSON."""

import json
from dataclasses import asdict
from pkgutil import resolve_name
from typing import Any, get_type_hints

from silversmith.infra.terminal import say
from silversmith.infra.urls import redact
from silversmith.tasks.common.settings import Settings

# What a command returns, as a tuple. With --json, only the first element is printed. Without it, the other
# elements are printed: lines of text, tables and highlighted examples.
Result = tuple[Any, ...] | None


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2))


def print_result(result: Result, as_json: bool) -> None:
    """Print a command's result: its first element as JSON if `as_json`, and otherwise its other elements."""
    if result and as_json:
        print_json(result[0])
    elif result:
        from silversmith.tasks.common.reports.terminal import show

        show(*result[1:])


def start_runtime() -> None:
    """Tell the user that a flow is starting, and fork a temporary Prefect server if one is needed."""
    say("Starting the flow …", stderr=True)
    from silversmith.flows.runtime.prefect_server import fork_server

    fork_server()


def run_flow(name: str, config: Settings, *last_lines: str) -> Result:
    """Run the flow with this name, such as "factcheck:train", and return its outcome ready for printing.

    `config` may have extra fields that only the command line uses, and these are not passed to the flow.
    `last_lines` are extra lines to print after the flow's summary.
    """
    start_runtime()
    flow = resolve_name(f"silversmith.flows.{name}")
    outcome = flow(config.narrowed(get_type_hints(flow.fn)["config"]))
    lines = [f"\n{outcome.summary}".rstrip(), f"Report: {outcome.report}"]
    fields = {name: value for name, value in asdict(outcome).items() if name != "tables"}
    return fields, *outcome.tables, *([*lines, *map(redact, last_lines)] if outcome.report else [])
