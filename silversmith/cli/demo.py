"""`silversmith demo`: each pipeline with its quick profile, on gensim's news or on invented papers."""

from collections.abc import Callable
from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter

import silversmith
from silversmith.cli.output import announce_start
from silversmith.infra.settings import home_folder

if TYPE_CHECKING:
    from silversmith.flows.session import Outcome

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
_QUERY = "tired nurses on night duty"

# A demo trains, and gives what shows its result once all have trained.
Show = Callable[[], None]


def _news() -> str:
    gensim = find_spec("gensim")
    assert gensim is not None
    return str(Path(str(gensim.origin)).parent / "test" / "test_data" / "lee_background.cor")


def _version(outcome: "Outcome") -> str:
    assert outcome.model is not None
    return f"{outcome.model.name}/{outcome.model.version}"


def _factcheck() -> Show:
    from silversmith.flows.factcheck import TrainConfig, train
    from silversmith.tasks.factcheck.reporting import verdict_example
    from silversmith.tasks.terminal import say, show_example

    outcome = train(
        TrainConfig(articles=[_news()], per_line=True, profile="quick", max_articles=100, max_minutes=0.6)
    )

    def show() -> None:
        checker = silversmith.load(_version(outcome))
        for claim in _CLAIMS:
            show_example(verdict_example(_SOURCE, {"claim": claim, **asdict(checker.check(_SOURCE, claim))}))
        say(f'\nOpen {outcome.report}\nTry  silversmith factcheck check --source article.txt --claim "..."')

    return show


def _treebank() -> Show:
    from silversmith.flows.treebank import AuditConfig, audit
    from silversmith.tasks.terminal import say, show_table
    from silversmith.tasks.treebank.evaluation import evaluate, evaluation_table
    from silversmith.tasks.treebank.planting import plant_errors

    folder, articles = home_folder("demo"), Path(_news()).read_text("utf-8").splitlines()[:70]
    treebank, corrections, out = folder / "news.conllu", folder / "planted.tsv", str(folder / "audit")
    planted = plant_errors(articles, treebank, corrections)
    audit(AuditConfig(files=[str(treebank)], out=out, profile="quick"))

    def show() -> None:
        say(f"spaCy parsed {len(articles)} articles, and the demo planted {planted} errors in its trees.")
        show_table(evaluation_table(result := evaluate(out, str(corrections))))
        say(
            f"The candidates hold {round(result['all']['recall'] * planted)} of the {planted} planted errors."
        )
        say(f"\nOpen {out}/report.html\nTry  silversmith treebank audit train.conllu --out audit")

    return show


def _keyphrases() -> Show:
    from silversmith.flows.keyphrases import TrainConfig, train
    from silversmith.tasks.reports import phrase_example
    from silversmith.tasks.terminal import say, show_example

    outcome = train(TrainConfig(documents=[_news()], per_line=True, profile="quick", max_documents=100))

    def show() -> None:
        phrases = silversmith.load(_version(outcome)).extract(_SOURCE, top_k=5)
        show_example(phrase_example(_SOURCE, {"id": "A news item", "keyphrases": list(map(asdict, phrases))}))
        say(f"\nOpen {outcome.report}\nTry  silversmith keyphrases extract article.txt")

    return show


def _retrieval() -> Show:
    from silversmith.flows.retrieval import IndexConfig, TrainConfig, index, train
    from silversmith.tasks.retrieval.invented import write_papers
    from silversmith.tasks.retrieval.reporting import hit_example
    from silversmith.tasks.terminal import say, show_example

    papers, out = home_folder("demo") / "invented-papers", str(home_folder("demo") / "index")
    count = write_papers(papers)
    outcome = train(TrainConfig(papers=[str(papers)], profile="quick"))
    index(IndexConfig(corpus=[str(papers / "metadata.jsonl")], out=out, model=_version(outcome)))

    def show() -> None:
        say(f'A search of {count} invented, model-written papers for "{_QUERY}":')
        for rank, hit in enumerate(silversmith.open_index(out).search(_QUERY, 2), 1):
            show_example(hit_example(rank, asdict(hit)))
        say(f'\nOpen {outcome.report}\nTry  silversmith retrieval search {out} "dying reefs"')

    return show


_DEMOS = {"factcheck": _factcheck, "treebank": _treebank, "keyphrases": _keyphrases, "retrieval": _retrieval}


def demo(
    *pipelines: Annotated[
        Literal["factcheck", "treebank", "keyphrases", "retrieval"],
        Parameter(help="The pipelines to show. The default is all."),
    ],
) -> None:
    """Train quick models on sample data, and show what they do.

    Example: silversmith demo factcheck
    """
    announce_start()
    from silversmith.flows.session import one_cluster
    from silversmith.tasks.terminal import console, say

    shows, chosen = {}, dict.fromkeys(pipelines or _DEMOS)
    with one_cluster():
        for number, pipeline in enumerate(chosen, 1):
            console(stderr=True).rule(f"{pipeline}, {number} of {len(chosen)}")
            shows[pipeline] = _DEMOS[pipeline]()
    for pipeline, show in shows.items():
        console().rule(pipeline)
        show()
    console().rule()
    say("These are quick models, for show. They never replace one that you have trained on your own corpus.")
    say("`silversmith up` starts the Prefect and MLflow UIs, which have these runs and models.")
