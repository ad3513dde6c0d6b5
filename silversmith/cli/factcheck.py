"""The `silversmith factcheck` commands."""

import sys
from typing import Annotated

from cyclopts import App, Parameter

from silversmith.cli.commands import LazyModule, command
from silversmith.cli.output import Result, print_result, run_flow
from silversmith.errors import SilversmithError
from silversmith.flows.configs.factcheck import (
    CalibrateConfig,
    CheckConfig,
    MonitorConfig,
    SynthesizeConfig,
    TrainConfig,
)
from silversmith.infra.terminal import say
from silversmith.infra.urls import redact
from silversmith.tasks.common.settings import setting
from silversmith.tasks.factcheck.config import LabelledCheck, LocalCheck

app, here = App(name="factcheck"), LazyModule("silversmith.tasks.factcheck.commands")


class CheckCommand(LocalCheck, CheckConfig):
    """The flags of `silversmith factcheck check`.

    The field `claim` is declared again here to allow a leading hyphen. Otherwise a claim such as "-5 degrees
    was the low" would be mistaken for a flag.
    """

    claim: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = setting(
        None, "The claim or summary to check against the source."
    )


@command(app, Input="articles text-field", ArticleRecipe="profile max-articles", Output="out")
def synthesize(config: SynthesizeConfig) -> Result:
    """Make labelled claims from articles and responses.

    Example: silversmith factcheck synthesize articles.jsonl --out claims
    """
    here.preview_inputs(config.articles, config)
    return run_flow("factcheck:synthesize", config, f"Claims: {config.out}")


@command(app, Input="articles eval labelled", Training="profile max-minutes device", Output="name")
def train(config: TrainConfig) -> Result:
    """Train a checker on articles and unlabelled responses, and register it.

    Example: silversmith factcheck train articles.jsonl logs.jsonl
    """
    here.preview_inputs(config.articles, config, config.eval, config.labelled)
    return run_flow("factcheck:train", config)


def _fail_under(wanted: float, share: float) -> None:
    if share < wanted:
        say(f"{share:.1%} of the claims are CORRECT, and --fail-under asks for {wanted:.1%}.", stderr=True)
        sys.exit(1)


@command(app, Input="pairs source claim model", Output="out html by keep fail-under json")
def check(config: CheckCommand, as_json: bool) -> Result:
    """Judge claims against their sources, and point to the evidence and the error.

    Example: silversmith factcheck check --source article.txt --claim "It rained."

    Example: silversmith factcheck check pairs.jsonl --html review.html
    """
    if not config.distributed:
        report = here.check(config, as_json)
        counts = report.metrics
        say(report.conclusion.plain(), stderr=True)
        print_result(
            (counts, *report.tables, f"\nVerdicts: {redact(config.out)}") if config.out else None, as_json
        )
    elif config.html or config.source or config.claim or config.question:
        raise SilversmithError(
            "--distributed takes files of pairs and --out, but not --source, --claim, --question or --html."
        )
    else:
        print_result(result := run_flow("factcheck:check", config, f"Verdicts: {config.out}"), as_json)
        counts = result[0]["metrics"] if result else {}
    if counts and config.fail_under:
        _fail_under(config.fail_under, (counts["claims"] - counts["inconsistent"]) / counts["claims"])
    return None


@command(app, Input="logs model", Output="out by keep")
def monitor(config: MonitorConfig) -> Result:
    """Check the answers that are new in the logs, and tell if more fail than before.

    Example: silversmith factcheck monitor logs --out monitor --by model
    """
    return run_flow("factcheck:monitor", config)


@command(app, Input="file model", Output="by json")
def evaluate(config: LabelledCheck) -> Result:
    """Measure a checker on labelled claims, beside three baselines.

    Example: silversmith factcheck evaluate labelled.jsonl --by model
    """
    return here.evaluate(config)


@command(app, Input="file model", Output="name")
def calibrate(config: CalibrateConfig) -> Result:
    """Fit a checker's scores and threshold to your labels, as a new version.

    Example: silversmith factcheck calibrate labelled.jsonl
    """
    here.labelled_claims(config)
    return run_flow("factcheck:calibrate", config)
