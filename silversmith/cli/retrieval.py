"""`silversmith retrieval`: the commands that are flows."""

from typing import Annotated

from cyclopts import App

from silversmith.cli import searching
from silversmith.cli.options import SETTINGS, AsJson, ConfigFile, DryRun, from_config_file
from silversmith.cli.output import print_settings, run_flow
from silversmith.flows.configs.retrieval import (
    EvaluateConfig,
    IndexConfig,
    MineConfig,
    SampleConfig,
    Sampling,
    TrainConfig,
    VocabConfig,
)
from silversmith.infra.urls import redact

app = App(name="retrieval", config=from_config_file)
for _command in (searching.search, searching.keyphrases, searching.export):
    app.command(_command)


def _run(
    name: str, settings: Sampling | IndexConfig, dry_run: bool, as_json: bool, last_line: str = ""
) -> None:
    if dry_run:
        return print_settings(settings)
    from silversmith.flows.inputs import request_for
    from silversmith.tasks.reading.records import preview
    from silversmith.tasks.retrieval.handover import sort_inputs
    from silversmith.tasks.retrieval.layouts import corpora, papers_of

    inputs = settings.corpus if isinstance(settings, IndexConfig) else settings.papers
    if papers := sort_inputs(inputs, None, None).papers if name == "train" else inputs:
        preview(list(corpora(papers)), papers_of(request_for(settings), settings.title_field))
    return run_flow("retrieval", name, settings, as_json, *filter(None, [redact(last_line)]))


@app.command
def sample(
    settings: Annotated[SampleConfig, SETTINGS],
    *,
    config: ConfigFile = None,
    dry_run: DryRun = False,
    json: AsJson = False,
) -> None:
    """Bring papers of any layout to one schema, and sample them.

    Example: silversmith retrieval sample s2orc --size 100000 --min-year 2015 --out papers
    """
    _run("sample", settings, dry_run, json, f"Papers: {settings.out}")


@app.command
def vocab(
    settings: Annotated[VocabConfig, SETTINGS],
    *,
    config: ConfigFile = None,
    dry_run: DryRun = False,
    json: AsJson = False,
) -> None:
    """Choose the phrases that together cover most papers.

    Example: silversmith retrieval vocab papers --vocabulary-size 5000 --out concepts
    """
    _run("vocab", settings, dry_run, json, f"Phrases: {settings.out}")


@app.command
def mine(
    settings: Annotated[MineConfig, SETTINGS],
    *,
    config: ConfigFile = None,
    dry_run: DryRun = False,
    json: AsJson = False,
) -> None:
    """Mine triplets from titles, citations, authors' keyphrases and searches.

    Example: silversmith retrieval mine papers --exclude scifact --out triplets
    """
    _run("mine", settings, dry_run, json, f"Triplets: {settings.out}")


@app.command
def train(
    settings: Annotated[TrainConfig, SETTINGS],
    *,
    config: ConfigFile = None,
    dry_run: DryRun = False,
    json: AsJson = False,
) -> None:
    """Train a sparse encoder of words and concepts on papers, and register it.

    Example: silversmith retrieval train papers.jsonl --eval scifact
    """
    _run("train", settings, dry_run, json)


@app.command
def index(
    settings: Annotated[IndexConfig, SETTINGS],
    *,
    config: ConfigFile = None,
    dry_run: DryRun = False,
    json: AsJson = False,
) -> None:
    """Index a corpus. An index that exists is brought in line with it, unless --add keeps the rest.

    Example: silversmith retrieval index papers.jsonl --out my-index

    Example: silversmith retrieval index new.jsonl --add --remove 17 42 --out my-index
    """
    _run("index", settings, dry_run, json, f'To search it: silversmith retrieval search {settings.out} "..."')


@app.command
def evaluate(
    settings: Annotated[EvaluateConfig, SETTINGS], *, config: ConfigFile = None, json: AsJson = False
) -> None:
    """Measure BM25, CASPER and CASPER++ on a benchmark, and sweep beta and the pruning.

    Example: silversmith retrieval evaluate scifact
    """
    from silversmith.tasks.retrieval.benchmarks import read_benchmark

    read_benchmark(settings.benchmark, settings.split)
    run_flow("retrieval", "evaluate", settings, json)
