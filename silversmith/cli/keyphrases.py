"""The `silversmith keyphrases` commands: train, extract, table and evaluate."""

from cyclopts import App

from silversmith.cli.commands import LazyModule, command
from silversmith.cli.output import Result, run_flow
from silversmith.errors import SilversmithError
from silversmith.flows.configs.keyphrases import ExtractConfig, TrainConfig
from silversmith.tasks.keyphrases.config import GoldExtraction, LocalExtraction, Tabulation

app, here = App(name="keyphrases"), LazyModule("silversmith.tasks.keyphrases.commands")


class ExtractCommand(LocalExtraction, ExtractConfig):
    """The flags of `silversmith keyphrases extract`, for both local and `--distributed` runs."""


@command(app, Input="documents eval labelled", Training="profile topics", Output="name")
def train(config: TrainConfig) -> Result:
    """Train an extractor on documents that have no keyphrases, and register it.

    Example: silversmith keyphrases train abstracts.jsonl --eval gold.jsonl
    """
    here.preview_documents(config.documents, config)
    return run_flow("keyphrases:train", config)


@command(app, Input="documents model", Output="top-k out keep html json")
def extract(config: ExtractCommand, as_json: bool) -> Result:
    """Find each document's keyphrases, and every place where they occur.

    Example: silversmith keyphrases extract abstracts.jsonl --out keyphrases.jsonl
    """
    if not config.distributed:
        return here.extract(config, as_json)
    if config.html:
        raise SilversmithError("--distributed writes to --out alone. Leave --html out.")
    return run_flow("keyphrases:extract", config, f"Keyphrases: {config.out}")


@command(app, Input="documents by model", Output="out html json")
def table(config: Tabulation) -> Result:
    """List a whole corpus's keyphrases, and what sets its groups or years apart.

    Example: silversmith keyphrases table abstracts.csv --by year --out phrases.csv --html phrases.html
    """
    return here.table(config)


@command(app, Input="documents model", Output="json")
def evaluate(config: GoldExtraction) -> Result:
    """Measure an extractor against gold phrases or topics, beside two baselines.

    Example: silversmith keyphrases evaluate gold.jsonl
    """
    return here.evaluate(config)
