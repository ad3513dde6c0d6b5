"""Results go to stdout, as tables or as JSON."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from importlib import import_module
from typing import TYPE_CHECKING, Any

from silversmith.infra.urls import redact

if TYPE_CHECKING:
    from silversmith.flows.configs.base import Config
    from silversmith.flows.session import Outcome

Row = dict[str, Any]


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2))


def print_settings(config: "Config") -> None:
    print_json(config.model_dump(mode="json"))


def announce_start() -> None:
    from silversmith.infra import settings
    from silversmith.infra.processes import guard_embedded_server
    from silversmith.tasks.terminal import say

    if not settings.prefect_api_url():
        guard_embedded_server()
    say("Starting the flow …", stderr=True)


def run_flow(pipeline: str, name: str, settings: "Config", as_json: bool, *last_lines: str) -> None:
    announce_start()
    print_outcome(
        getattr(import_module(f"silversmith.flows.{pipeline}"), name)(settings), as_json, *last_lines
    )


def print_outcome(outcome: "Outcome", as_json: bool, *last_lines: str) -> None:
    from silversmith.tasks.terminal import say, show_table

    if as_json:
        print_json({name: value for name, value in asdict(outcome).items() if not name.startswith("_")})
        return
    for table in outcome._tables:
        show_table(table)
    if not outcome.report:
        return
    say(f"\nReport: {outcome.report}")
    if model := outcome.model:
        if not model.is_new:
            say(f"Nothing changed since {model.name} version {model.version}.")
        else:
            role = "champion" if model.champion == model.version else "challenger"
            say(f"Registered {model.name} version {model.version} as the {role}: {model.reason}.")
        if model.champion != model.version:
            say(
                f"To use it in place of version {model.champion}: "
                f"silversmith models promote {model.name} {model.version}"
            )
    for line in last_lines:
        say(line)


def write_phrases(
    documents: Sequence[Row], found: Iterable[Row], out: str | None, html: str | None
) -> list[Row]:
    from silversmith.infra import storage
    from silversmith.tasks import terminal
    from silversmith.tasks.jobs import watched
    from silversmith.tasks.reports import Report, phrase_example

    with terminal.progress_bar("keyphrases") as progress:
        results = list(watched(found, len(documents), progress))
    if out:
        storage.write_bytes(out, b"".join(map(storage.json_line, results)))
    if html:
        examples = list(map(phrase_example, (document["text"] for document in documents), results))
        storage.write_bytes(html, Report("Keyphrases", examples={"Documents": examples}).html().encode())
    return results


def print_phrases(
    documents: Sequence[Row], found: Iterable[Row], out: str | None, html: str | None, as_json: bool
) -> None:
    """Each document's keyphrases go to the files that were named, or else to the terminal."""
    from silversmith.tasks import terminal
    from silversmith.tasks.reports import phrase_example

    results = write_phrases(documents, found, out, html)
    counts = {"documents": len(results), "keyphrases": sum(len(result["keyphrases"]) for result in results)}
    if as_json:
        print_json(counts if out else results)
    elif out:
        terminal.say(f"{counts['keyphrases']:,} keyphrases of {len(results):,} documents: {redact(out)}")
    else:
        for document, result in zip(documents, results, strict=True):
            terminal.show_example(phrase_example(document["text"], result))
