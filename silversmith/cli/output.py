"""Results go to stdout, as tables or as JSON."""

import json
from dataclasses import asdict
from pkgutil import resolve_name
from typing import Any, get_type_hints

from silversmith.infra import settings
from silversmith.infra.terminal import say
from silversmith.infra.urls import redact
from silversmith.tasks.common.config import Settings

# A value for --json, and then the lines, tables and examples that show it.
Result = tuple[Any, ...] | None


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2))


def print_result(result: Result, as_json: bool) -> None:
    if result and as_json:
        print_json(result[0])
    elif result:
        from silversmith.tasks.common.reports.terminal import show

        show(*result[1:])


def start_runtime() -> None:
    say("Starting the flow …", stderr=True)
    settings.webhook()  # A wrong one is refused now.
    from silversmith.flows.runtime.prefect_server import fork_server

    fork_server()


def run_flow(name: str, config: Settings, *last_lines: str) -> Result:
    """Run the flow `silversmith.flows.<name>`, with those of the command's settings that it takes."""
    start_runtime()
    flow = resolve_name(f"silversmith.flows.{name}")
    outcome = flow(config.narrowed(get_type_hints(flow.fn)["config"]))
    lines = [f"\n{outcome.summary}".rstrip(), f"Report: {outcome.report}"]
    fields = {name: value for name, value in asdict(outcome).items() if name != "tables"}
    return fields, *outcome.tables, *([*lines, *map(redact, last_lines)] if outcome.report else [])
