"""`silversmith keyphrases`."""

from typing import Annotated

from cyclopts import App

from silversmith.cli.options import SETTINGS, AsJson, ConfigFile, DryRun, Html, OnCluster, from_config_file
from silversmith.cli.output import print_json, print_phrases, print_settings, run_flow
from silversmith.errors import SilversmithError
from silversmith.flows.configs.keyphrases import EvaluateConfig, ExtractConfig, TrainConfig
from silversmith.infra.urls import redact

app = App(name="keyphrases", config=from_config_file)


@app.command
def train(
    settings: Annotated[TrainConfig, SETTINGS],
    *,
    config: ConfigFile = None,
    dry_run: DryRun = False,
    json: AsJson = False,
) -> None:
    """Train an extractor on documents that have no keyphrases, and register it.

    Example: silversmith keyphrases train abstracts.jsonl --eval gold.jsonl
    """
    if dry_run:
        return print_settings(settings)
    from silversmith.flows.inputs import request_for
    from silversmith.tasks.keyphrases.documents import documents_of
    from silversmith.tasks.reading.records import preview

    preview(settings.documents, documents_of(request_for(settings)))
    return run_flow("keyphrases", "train", settings, json)


@app.command
def extract(
    settings: Annotated[ExtractConfig, SETTINGS],
    *,
    html: Html = None,
    distributed: OnCluster = False,
    config: ConfigFile = None,
    json: AsJson = False,
) -> None:
    """Find each document's keyphrases, and every place where they occur.

    Example: silversmith keyphrases extract abstracts.jsonl --out keyphrases.jsonl --top-k 10
    """
    if distributed:
        if html:
            raise SilversmithError("--distributed writes to --out alone. Leave --html out.")
        return run_flow("keyphrases", "extract", settings, json, f"Keyphrases: {redact(settings.out or '')}")
    from silversmith.flows.inputs import request_for
    from silversmith.tasks.keyphrases.documents import documents_of
    from silversmith.tasks.reading.records import read_for_outputs

    documents = read_for_outputs(settings.documents, documents_of(request_for(settings)), settings.out, html)

    from silversmith.tasks.keyphrases.extracting import extract_rows
    from silversmith.tasks.language import check_english
    from silversmith.tasks.loading import load_model

    check_english([document["text"] for document in documents])
    extractor = load_model(settings.model, settings.device, "keyphrases")
    return print_phrases(
        documents, extract_rows(extractor, documents, settings.top_k), settings.out, html, json
    )


@app.command
def evaluate(
    settings: Annotated[EvaluateConfig, SETTINGS], *, config: ConfigFile = None, json: AsJson = False
) -> None:
    """Measure an extractor against gold phrases or topics, beside all its candidates and TF-IDF.

    Example: silversmith keyphrases evaluate gold.jsonl
    """
    from silversmith.flows.inputs import request_for
    from silversmith.tasks.keyphrases.documents import read_gold

    gold = read_gold(
        settings.documents, request_for(settings), settings.topic_field, settings.keyphrases_field
    )

    from silversmith.tasks import terminal
    from silversmith.tasks.keyphrases import evaluation
    from silversmith.tasks.keyphrases.reporting import evaluation_table
    from silversmith.tasks.loading import load_model

    extractor = load_model(settings.model, settings.device, "keyphrases")
    with terminal.progress_bar("evaluate") as progress:
        result = evaluation.evaluate(extractor, evaluation.analyse(extractor, gold, progress), gold)
    if json:
        print_json(result)
    else:
        terminal.show_table(evaluation_table(f"{settings.model} on {redact(settings.documents[0])}", result))
