"""Results go to stdout, as tables or as JSON."""

import json
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from silversmith.flows.configs.base import Config
    from silversmith.flows.session import Outcome


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2))


def print_settings(config: "Config") -> None:
    print_json(config.model_dump(mode="json"))


def announce_start() -> None:
    from silversmith.tasks.terminal import say

    say("Starting the flow …", stderr=True)


def print_outcome(outcome: "Outcome", as_json: bool, *last_lines: str) -> None:
    from silversmith.tasks.terminal import say, show_table

    if as_json:
        print_json({name: value for name, value in asdict(outcome).items() if not name.startswith("_")})
        return
    for table in outcome._tables:
        show_table(table)
    say(f"\nReport: {outcome.report}")
    if model := outcome.model:
        state = "Registered" if model.is_new else "Nothing changed since"
        role = "the champion."
        if model.champion != model.version:
            promote = f"silversmith models promote {model.name} {model.version}"
            role = f"but version {model.champion} stays the champion. To change that: {promote}"
        say(f"{state} {model.name} version {model.version}, {role}")
    for line in last_lines:
        say(line)
