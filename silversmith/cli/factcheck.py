"""`silversmith factcheck`."""

from typing import Annotated

from cyclopts import App, Parameter

from silversmith.cli.commands import LazyModule, command
from silversmith.cli.output import Result, run_flow
from silversmith.errors import SilversmithError
from silversmith.flows.configs.factcheck import CheckConfig, SynthesizeConfig, TrainConfig
from silversmith.tasks.common.settings import setting
from silversmith.tasks.factcheck.settings import LabelledCheck, LocalCheck

app, here = App(name="factcheck"), LazyModule("silversmith.tasks.factcheck.commands")


class CheckCommand(LocalCheck, CheckConfig):
    claim: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = setting(
        None, "The claim or summary to check against it."
    )


@command(app, Input="articles text-field", Recipe="profile max-articles", Output="out")
def synthesize(config: SynthesizeConfig) -> Result:
    """Make labelled claims from articles.

    Example: silversmith factcheck synthesize articles.jsonl --out claims
    """
    here.preview_inputs(config.articles, None, config)
    return run_flow("factcheck:synthesize", config, f"Claims: {config.out}")


@command(app, Input="articles eval", Training="profile max-minutes device", Output="name")
def train(config: TrainConfig) -> Result:
    """Train a checker on claims made from articles, and register it.

    Example: silversmith factcheck train articles.jsonl --eval labelled.jsonl
    """
    here.preview_inputs(config.articles, config.eval, config)
    return run_flow("factcheck:train", config)


@command(app, Input="pairs source claim model", Output="out html json")
def check(config: CheckCommand, as_json: bool) -> Result:
    """Judge claims against their sources, and point to the evidence and the error.

    Example: silversmith factcheck check --source article.txt --claim "It rained."

    Example: silversmith factcheck check pairs.jsonl --out verdicts.jsonl
    """
    if not config.distributed:
        return here.check(config, as_json)
    if config.html or config.source or config.claim:
        raise SilversmithError(
            "--distributed takes files of pairs and --out, but not --source, --claim or --html."
        )
    return run_flow("factcheck:check", config, f"Verdicts: {config.out}")


@command(app, Input="file model", Output="json")
def evaluate(config: LabelledCheck) -> Result:
    """Measure a checker on labelled claims, beside the bigram baseline.

    Example: silversmith factcheck evaluate labelled.jsonl
    """
    return here.evaluate(config)
