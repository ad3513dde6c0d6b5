"""The fact checker's demo."""

from dataclasses import asdict
from typing import Any

import silversmith
from silversmith.cli.demos import SOURCE
from silversmith.infra.terminal import say
from silversmith.tasks.factcheck.evaluate.report import verdict_example

ANSWERS = (
    "After a March storm wrecked the harbour wall, councillors agreed to rebuild it.",
    "The wall will be rebuilt for 9 million dollars. Fishing crews opposed the decision.",
)


def demo() -> list[Any]:
    """Check one faithful and one unfaithful answer with the built-in checker, which needs no training."""
    say("Loading the built-in checker …", stderr=True)
    checker = silversmith.load("factcheck@built-in")
    return [
        "The built-in checker, on two answers about an invented news item:",
        *(
            verdict_example(SOURCE, {"claim": answer, **asdict(checker.check(SOURCE, answer))})
            for answer in ANSWERS
        ),
        '\nTry  silversmith factcheck check --source article.txt --claim "..."',
    ]
