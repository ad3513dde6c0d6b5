"""`silversmith factcheck`."""

from dataclasses import replace
from typing import Annotated, Any

from cyclopts import App, Parameter

from silversmith.cli.options import SETTINGS, AsJson, ConfigFile, DryRun, Html, OnCluster, from_config_file
from silversmith.cli.output import print_json, print_settings, run_flow
from silversmith.errors import SilversmithError
from silversmith.flows.configs.factcheck import (
    CheckConfig,
    EvaluateConfig,
    Synthesis,
    SynthesizeConfig,
    TrainConfig,
)
from silversmith.infra.urls import redact

app = App(name="factcheck", config=from_config_file)


def _preview(config: Synthesis) -> None:
    from silversmith.flows.inputs import read_eval, request_for
    from silversmith.tasks.factcheck.pairs import read_labelled
    from silversmith.tasks.reading.records import preview

    preview(config.articles, request_for(config))
    if isinstance(config, TrainConfig) and config.eval:
        read_eval(config.eval, config, read_labelled)


@app.command
def synthesize(
    settings: Annotated[SynthesizeConfig, SETTINGS],
    *,
    config: ConfigFile = None,
    dry_run: DryRun = False,
    json: AsJson = False,
) -> None:
    """Make labelled claims from articles.

    Example: silversmith factcheck synthesize articles.jsonl --out claims
    """
    if dry_run:
        return print_settings(settings)
    _preview(settings)
    return run_flow("factcheck", "synthesize", settings, json, f"Claims: {redact(settings.out)}")


@app.command
def train(
    settings: Annotated[TrainConfig, SETTINGS],
    *,
    config: ConfigFile = None,
    dry_run: DryRun = False,
    json: AsJson = False,
) -> None:
    """Train a checker on claims made from articles, and register it.

    Example: silversmith factcheck train articles.jsonl --eval labelled.jsonl
    """
    if dry_run:
        return print_settings(settings)
    _preview(settings)
    return run_flow("factcheck", "train", settings, json)


def _pairs(settings: CheckConfig, source: str | None, claim: str | None) -> list[dict[str, Any]]:
    from silversmith.flows.inputs import request_for
    from silversmith.tasks.factcheck.pairs import CLAIM
    from silversmith.tasks.reading.fields import as_text
    from silversmith.tasks.reading.records import read_all

    if settings.pairs and source is None and claim is None:
        return read_all(settings.pairs, request_for(settings, replace(CLAIM, column=settings.claim_field)))
    if settings.pairs or source is None or claim is None:
        raise SilversmithError("Give either a file of pairs, or both --source FILE and --claim TEXT.")
    if not claim.strip():
        raise SilversmithError("--claim is empty. Give the sentence or summary to check.")
    documents = read_all([source], request_for(settings))
    if len(documents) > 1:
        raise SilversmithError(
            f"--source {redact(source)} holds {len(documents):,} documents. Give a file with one."
        )
    return [documents[0] | {"claim": as_text(claim)}]


@app.command
def check(
    settings: Annotated[CheckConfig | None, SETTINGS] = None,
    *,
    source: Annotated[str | None, Parameter(help="The file that holds one source.")] = None,
    claim: Annotated[
        str | None, Parameter(help="The claim or summary to check against it.", allow_leading_hyphen=True)
    ] = None,
    html: Html = None,
    distributed: OnCluster = False,
    config: ConfigFile = None,
    json: AsJson = False,
) -> None:
    """Judge claims against their sources, and point to the evidence and the error.

    Example: silversmith factcheck check --source article.txt --claim "The ferry left at noon."

    Example: silversmith factcheck check pairs.jsonl --out verdicts.jsonl
    """
    from silversmith.tasks.reading.files import check_outputs, find_files
    from silversmith.tasks.reading.records import SUFFIXES

    settings = settings or CheckConfig()
    if not distributed:
        pairs = _pairs(settings, source, claim)
        inputs = find_files(settings.pairs or [str(source)], SUFFIXES)
        check_outputs([url for url in (settings.out, html) if url], inputs)
        return _check_here(settings, pairs, html, json)
    if html or source or claim:
        raise SilversmithError(
            "--distributed takes files of pairs and --out, but not --source, --claim or --html."
        )
    return run_flow("factcheck", "check", settings, json, f"Verdicts: {redact(settings.out or '')}")


def _check_here(settings: CheckConfig, pairs: list[dict[str, Any]], html: str | None, as_json: bool) -> None:
    from silversmith.infra import storage
    from silversmith.tasks import terminal
    from silversmith.tasks.factcheck.evaluation import result_rows
    from silversmith.tasks.factcheck.reporting import count_table, count_verdicts, verdict_example
    from silversmith.tasks.language import check_english
    from silversmith.tasks.loading import load_model
    from silversmith.tasks.reports import Report

    check_english([pair["text"] for pair in pairs])
    checker = load_model(settings.model, settings.device, "factcheck")
    with terminal.progress_bar("check") as progress:
        results = result_rows(checker, pairs, progress)
    counts = count_verdicts(results)
    examples = [verdict_example(pair["text"], result) for pair, result in zip(pairs, results, strict=True)]
    if settings.out:
        storage.write_bytes(settings.out, b"".join(map(storage.json_line, results)))
    if html:
        storage.write_bytes(
            html, Report("Fact check", [count_table(counts)], examples={"Claims": examples}).html().encode()
        )
    if as_json:
        print_json(counts if settings.out else results if settings.pairs else results[0])
    elif settings.out:
        terminal.show_table(count_table(counts))
        terminal.say(f"\nVerdicts: {redact(settings.out)}")
    else:
        for example in examples:
            terminal.show_example(example)


@app.command
def evaluate(
    settings: Annotated[EvaluateConfig, SETTINGS], *, config: ConfigFile = None, json: AsJson = False
) -> None:
    """Measure a checker on labelled claims, beside the bigram baseline, with its stored threshold.

    Example: silversmith factcheck evaluate labelled.jsonl
    """
    from silversmith.flows.inputs import request_for
    from silversmith.tasks.factcheck.pairs import read_labelled

    labelled = read_labelled(settings.file, request_for(settings), settings.claim_field, settings.label_field)

    from silversmith.tasks import terminal
    from silversmith.tasks.factcheck import evaluation
    from silversmith.tasks.factcheck.reporting import evaluation_table
    from silversmith.tasks.loading import load_model

    checker = load_model(settings.model, settings.device, "factcheck")
    with terminal.progress_bar("evaluate") as progress:
        result = evaluation.evaluate(checker, labelled, progress=progress)
    if json:
        print_json({name: value for name, value in result.items() if name != "examples"})
    else:
        terminal.show_table(evaluation_table(f"{settings.model} on {redact(settings.file)}", result))
