"""`silversmith treebank`."""

from typing import Annotated

from cyclopts import App, Parameter

from silversmith.cli.options import SETTINGS, AsJson, ConfigFile, DryRun, from_config_file
from silversmith.cli.output import print_json, print_settings, run_flow
from silversmith.flows.configs.treebank import ApplyConfig, AuditConfig
from silversmith.infra.urls import redact

app = App(name="treebank", config=from_config_file)


@app.command
def audit(
    settings: Annotated[AuditConfig, SETTINGS],
    *,
    config: ConfigFile = None,
    dry_run: DryRun = False,
    json: AsJson = False,
) -> None:
    """Rank the words by how likely their annotation is to be wrong, and write a page to review them.

    Example: silversmith treebank audit train.conllu dev.conllu --out audit
    """
    if dry_run:
        return print_settings(settings)
    from silversmith.tasks.treebank.decisions import read_decisions
    from silversmith.tasks.treebank.reading import find_treebanks

    find_treebanks(settings.files)
    read_decisions(settings.decisions)
    return run_flow(
        "treebank",
        "audit",
        settings,
        json,
        f"To review the candidates, open {redact(settings.out).rstrip('/')}/report.html",
    )


@app.command
def apply(
    settings: Annotated[ApplyConfig, SETTINGS], *, config: ConfigFile = None, json: AsJson = False
) -> None:
    """Write copies of the files with the accepted and edited arcs changed, and nothing else.

    Example: silversmith treebank apply train.conllu --decisions decisions.jsonl --out corrected
    """
    from silversmith.tasks import terminal
    from silversmith.tasks.reports import Table
    from silversmith.tasks.treebank.applying import apply_decisions
    from silversmith.tasks.treebank.decisions import read_decisions
    from silversmith.tasks.treebank.reading import find_treebanks

    files, decisions = find_treebanks(settings.files), read_decisions(settings.decisions)
    changed = apply_decisions(files, decisions, settings.out, settings.encoding)
    if json:
        print_json({"changed": changed})
    else:
        rows = [[name, f"{count:,}"] for name, count in changed.items()]
        terminal.show_table(Table(f"Copies in {redact(settings.out)}", ["File", "Words changed"], rows))


@app.command
def evaluate(
    folder: Annotated[str, Parameter(help="An audit's --out folder.")],
    /,
    *,
    corrections: Annotated[
        str, Parameter(help="Known errors: rows of sent_id, token_id and kind (label, head or both).")
    ],
    json: AsJson = False,
) -> None:
    """Measure an audit against errors that are known.

    Example: silversmith treebank evaluate audit --corrections corrections.tsv
    """
    from silversmith.tasks import terminal
    from silversmith.tasks.treebank import evaluation

    result = evaluation.evaluate(folder, corrections)
    if json:
        print_json(result)
    else:
        terminal.show_table(evaluation.evaluation_table(result))
