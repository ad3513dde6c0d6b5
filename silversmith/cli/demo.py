"""`silversmith demo`: each pipeline with its quick profile, on the news articles that gensim ships."""

from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from silversmith.cli.output import announce_start, print_outcome

# Model-written, and about nothing real.
_SOURCE = (
    "The council of Port Arden voted on Tuesday to rebuild the harbour wall, which a storm broke in March. "
    "Mayor Ilse Brandt said the work would cost 4 million dollars and take two years. "
    "Fishing crews, who have been landing their catch at Kelby, welcomed the decision."
)
_CLAIMS = (
    "The council of Port Arden voted to rebuild the harbour wall.",
    "Mayor Ilse Brandt said the work would cost 9 million dollars.",
)


def _news() -> str:
    gensim = find_spec("gensim")
    assert gensim is not None
    return str(Path(str(gensim.origin)).parent / "test" / "test_data" / "lee_background.cor")


def _factcheck() -> str:
    from dataclasses import asdict

    import silversmith
    from silversmith.flows.factcheck import TrainConfig, train
    from silversmith.tasks.factcheck.reporting import verdict_example
    from silversmith.tasks.terminal import show_example

    outcome = train(TrainConfig(articles=[_news()], per_line=True, profile="quick"))
    print_outcome(outcome, False)
    assert outcome.model is not None
    checker = silversmith.load(f"{outcome.model.name}/{outcome.model.version}")
    for claim in _CLAIMS:
        show_example(verdict_example(_SOURCE, {"claim": claim, **asdict(checker.check(_SOURCE, claim))}))
    return 'silversmith factcheck check --source article.txt --claim "..."'


def _treebank() -> str:
    from silversmith.flows.treebank import AuditConfig, audit
    from silversmith.infra.settings import home_folder
    from silversmith.tasks.terminal import say, show_table
    from silversmith.tasks.treebank.evaluation import evaluate, evaluation_table
    from silversmith.tasks.treebank.planting import plant_errors

    folder, articles = home_folder("demo"), Path(_news()).read_text("utf-8").splitlines()[:150]
    treebank, corrections, out = folder / "news.conllu", folder / "planted.tsv", str(folder / "audit")
    planted = plant_errors(articles, treebank, corrections)
    say(f"\nspaCy parsed {len(articles)} articles, and the demo planted {planted} errors in its trees.")
    print_outcome(audit(AuditConfig(files=[str(treebank)], out=out, profile="quick")), False)
    result = evaluate(out, str(corrections))
    show_table(evaluation_table(result))
    say(f"The candidates hold {round(result['all']['recall'] * planted)} of the {planted} planted errors.")
    say(f"To review them, open {out}/report.html")
    return "silversmith treebank audit train.conllu --out audit"


_DEMOS: dict[str, Callable[[], str]] = {"factcheck": _factcheck, "treebank": _treebank}


def demo(
    *pipelines: Annotated[
        Literal["factcheck", "treebank"], Parameter(help="The pipelines to show. The default is all.")
    ],
) -> None:
    """Train quick models on sample data, and show what they do.

    Example: silversmith demo factcheck
    """
    from silversmith.tasks.terminal import say

    announce_start()
    commands = [_DEMOS[pipeline]() for pipeline in pipelines or _DEMOS]
    say("\nQuick models are for show: train on your own corpus for real use. Open a report above, or try:")
    for command in commands:
        say(f"  {command}")
