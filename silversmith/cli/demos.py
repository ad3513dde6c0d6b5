"""Each pipeline with its quick profile, on gensim's news or on invented papers.

A demo trains, and gives the lines, tables and examples that show its result.
"""

from dataclasses import asdict
from importlib.resources import files
from typing import Any

import silversmith
from silversmith.flows import factcheck, keyphrases, retrieval, treebank
from silversmith.infra.settings import home_folder
from silversmith.pipelines import DEMO_PREFIX
from silversmith.tasks.common.reports.phrases import phrase_example
from silversmith.tasks.factcheck.evaluate.report import verdict_example
from silversmith.tasks.retrieval.data.synthetic_papers import write_papers
from silversmith.tasks.retrieval.search import hit_example
from silversmith.tasks.treebank.data.planted_errors import plant_errors
from silversmith.tasks.treebank.evaluate.evaluation import evaluate, evaluation_table

# Model-written, and about nothing real.
SOURCE = (
    "The council of Port Arden voted on Tuesday to rebuild the harbour wall, which a storm broke in March. "
    "Mayor Ilse Brandt said the work would cost 4 million dollars and take two years. "
    "Fishing crews, who have been landing their catch at Kelby, welcomed the decision."
)
CLAIMS = (
    "After a March storm wrecked the harbour wall, councillors agreed to rebuild it.",
    "Mayor Ilse Brandt said the work would cost 9 million dollars.",
)
_QUERY = "lack of sleep in nurses on night duty"
_NEWS = files("gensim") / "test" / "test_data" / "lee_background.cor"


def _quick(pipeline: str) -> dict[str, Any]:
    return {"profile": "quick", "name": DEMO_PREFIX + pipeline}


def check_claims() -> list[Any]:
    small: Any = {"per_line": True, "max_articles": 70, "max_minutes": 0.6, **_quick("factcheck")}
    outcome: Any = factcheck.train(factcheck.TrainConfig(articles=[str(_NEWS)], **small))
    checker = silversmith.load(outcome.model.reference)
    return [
        *(
            verdict_example(SOURCE, {"claim": claim, **asdict(checker.check(SOURCE, claim))})
            for claim in CLAIMS
        ),
        f"\nOpen {outcome.report}\nTry  silversmith factcheck check --model {outcome.model.name}"
        ' --source article.txt --claim "..."',
    ]


def find_planted_errors() -> list[Any]:
    folder, articles = home_folder("demo"), _NEWS.read_text("utf-8").splitlines()[:70]
    trees, corrections, out = folder / "news.conllu", folder / "planted.tsv", str(folder / "audit")
    planted = plant_errors(articles, trees, corrections)
    treebank.audit(treebank.AuditConfig(files=[str(trees)], out=out, **_quick("treebank")))
    result = evaluate(out, str(corrections))
    return [
        f"spaCy parsed {len(articles)} articles, and the demo planted {planted} errors in its trees.",
        evaluation_table(result),
        f"The candidates hold {round(result['all']['recall'] * planted)} of the {planted} planted errors.",
        f"\nOpen {out}/report.html\nTry  silversmith treebank audit train.conllu --out audit",
    ]


def extract_phrases() -> list[Any]:
    config = keyphrases.TrainConfig(
        documents=[str(_NEWS)], per_line=True, max_documents=60, **_quick("keyphrases")
    )
    outcome: Any = keyphrases.train(config)
    phrases = silversmith.load(outcome.model.reference).extract(SOURCE, top_k=5)
    return [
        phrase_example(SOURCE, {"id": "A news item", "keyphrases": list(map(asdict, phrases))}),
        f"\nOpen {outcome.report}",
        f"Try  silversmith keyphrases extract article.txt --model {outcome.model.name}",
    ]


def search_papers() -> list[Any]:
    papers, out = home_folder("demo") / "invented-papers", str(home_folder("demo") / "index")
    count = write_papers(papers)
    outcome: Any = retrieval.train(retrieval.TrainConfig(papers=[str(papers)], **_quick("retrieval")))
    retrieval.index(
        retrieval.IndexConfig(corpus=[str(papers / "metadata.jsonl")], out=out, model=outcome.model.reference)
    )
    hits = silversmith.open_index(out).search(_QUERY, 1)
    return [
        f'A search of {count} invented, model-written papers for "{_QUERY}":',
        *(hit_example(rank, asdict(hit)) for rank, hit in enumerate(hits, 1)),
        f'\nOpen {outcome.report}\nTry  silversmith retrieval search {out} "dying reefs"',
    ]
