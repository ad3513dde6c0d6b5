"""Measure how much a first review improves the ranking of the remaining candidates.

    python -m benchmarks.treebank.feedback DATA AUDITS [fr_gsd ko_ksl en_ewt upos xpos]

AUDITS is the folder that quality.py wrote. A simulated reviewer accepts the known errors among the top
candidates, and rejects all the others. A real reviewer would also accept errors that nobody has corrected
yet.
"""

import argparse
from pathlib import Path

from benchmarks.harness import show
from benchmarks.treebank.quality import TREEBANKS, corrections
from silversmith.models.treebank.columns import TREE
from silversmith.tasks.treebank.audit.feedback import rerank
from silversmith.tasks.treebank.evaluate.evaluation import measure, read_scores
from silversmith.tasks.treebank.evaluate.known_errors import match_corrections
from silversmith.tasks.treebank.review.decisions import Decision

REVIEWED = 300


def decision(word):
    arc = (word.head, word.suggested_label) if word.is_error else None
    place = (word.file, word.sent_id, word.token_id, word.line)
    return Decision("", *place, word.form, word.head, word.label, arc, getattr(word, "column", TREE))


def before_and_after(part, data, audits):
    """Yield "P@500 / AP" of the unreviewed words, first as the audit ranked them and then re-ranked."""
    scores = read_scores(str(audits / part))
    known, _ = match_corrections(scores, str(corrections(part, data, audits)[0][0]))
    found = scores.assign(is_error=scores.index.isin(known.index), predicate=0, head=scores.get("head", 0))
    found = found.sort_values("score", ascending=False, kind="stable")
    again = rerank(found, [decision(word) for word in found[:REVIEWED].itertuples()])
    for order in (found["score"], again):
        result = measure(found["is_error"].to_numpy()[REVIEWED:], order[REVIEWED:], 0)
        yield f"{result['precision_at_500']:.3f} / {result['average_precision']:.3f}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("audits", type=Path)
    parser.add_argument("parts", nargs="*", default=[*TREEBANKS, "upos", "xpos"])
    arguments = parser.parse_args()
    rows = [[part, *before_and_after(part, arguments.data, arguments.audits)] for part in arguments.parts]
    show(f"P@500 / AP after the first {REVIEWED}", ["Set", "As it was", "Ranked again"], rows)
