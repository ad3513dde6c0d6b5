"""The fact checker's demo."""

from dataclasses import asdict
from typing import Any

import silversmith
from silversmith.cli.demos import NEWS, SOURCE, quick_settings
from silversmith.flows import factcheck
from silversmith.tasks.factcheck.evaluate.report import verdict_example

CLAIMS = (
    "After a March storm wrecked the harbour wall, councillors agreed to rebuild it.",
    "Mayor Ilse Brandt said the work would cost 9 million dollars.",
)


def demo() -> list[Any]:
    """Train a checker on news articles, and check one true and one false claim."""
    small: Any = {"per_line": True, "max_articles": 70, "max_minutes": 0.6, **quick_settings("factcheck")}
    outcome: Any = factcheck.train(factcheck.TrainConfig(articles=[str(NEWS)], **small))
    checker = silversmith.load(outcome.model.reference)
    return [
        *(
            verdict_example(SOURCE, {"claim": claim, **asdict(checker.check(SOURCE, claim))})
            for claim in CLAIMS
        ),
        f"\nOpen {outcome.report}\nTry  silversmith factcheck check --model {outcome.model.name}"
        ' --source article.txt --claim "..."',
    ]
