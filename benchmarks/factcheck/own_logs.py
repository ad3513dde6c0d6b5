"""Measure what a user's own unlabelled logs add to a short training on news articles.

    python -m benchmarks.factcheck.own_logs DATA

LFQA and ExpertQA are each split in two by question. One half, without its labels, is the log, and the checker
is measured on the other half.
"""

import argparse
import json
import tempfile
from pathlib import Path

import silversmith
from benchmarks.factcheck.data import DOMAINS, labelled
from benchmarks.harness import platform
from silversmith.infra.engine.hashing import draw
from silversmith.tasks.factcheck.data.pairs import Labelled
from silversmith.tasks.factcheck.evaluate.evaluation import evaluate

NEWS = "news/cnn_train.jsonl.gz"
SHORT = {"max_articles": 600, "max_restatements": 600, "max_examples": 3000, "weighing_claims": 600}


def halves(data, title):
    rows = labelled(data, DOMAINS[title]).rows
    return [[row for row in rows if (draw(0, row["question"]) < 0.5) == is_log] for is_log in (True, False)]


def trained(files):
    from silversmith.flows.factcheck import TrainConfig, train

    config = TrainConfig(articles=list(map(str, files)), name="own-logs", validation_claims=60, **SHORT)
    return silversmith.load(train(config).model.reference)


def report(title, checker, rows):
    result = evaluate(checker, Labelled(rows), start=False).model
    names = ("auc", "auc_low", "auc_high", "balanced_accuracy")
    print(title, *(f"{name} {100 * result[name]:.1f}" for name in names), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    with platform(keep_home=True), tempfile.TemporaryDirectory() as scratch:
        without = trained([data / NEWS])
        for title in ("LFQA", "ExpertQA"):
            (log, test), file = halves(data, title), Path(scratch, f"{title}.jsonl")
            unlabelled = ({name: row[name] for name in ("text", "question", "claim")} for row in log)
            file.write_text("\n".join(map(json.dumps, unlabelled)))
            report(f"{title}, articles alone:", without, test)
            report(f"{title}, with {len(log)} logged sentences:", trained([data / NEWS, file]), test)
