"""The keyphrase extractor's demo."""

from dataclasses import asdict
from typing import Any

import silversmith
from silversmith.cli.demos import NEWS, SOURCE, quick_settings
from silversmith.flows import keyphrases
from silversmith.tasks.common.reports.highlighting import phrase_example


def demo() -> list[Any]:
    """Train an extractor on news articles, and extract the keyphrases of one news item."""
    config = keyphrases.TrainConfig(
        documents=[str(NEWS)], per_line=True, max_documents=60, **quick_settings("keyphrases")
    )
    outcome: Any = keyphrases.train(config)
    phrases = silversmith.load(outcome.model.reference).extract(SOURCE, top_k=5)
    return [
        phrase_example(SOURCE, {"id": "A news item", "keyphrases": list(map(asdict, phrases))}),
        f"\nOpen {outcome.report}",
        f"Try  silversmith keyphrases extract article.txt --model {outcome.model.name}",
    ]
