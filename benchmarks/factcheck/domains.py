"""Measure how well a checker generalises, on seven development sets other than RAGTruth.

    python -m benchmarks.factcheck.domains DATA [--model factcheck] [--no-start]

Balanced accuracy is taken at the checker's one default threshold.
"""

import argparse
from pathlib import Path
from statistics import fmean

import silversmith
from benchmarks.factcheck.data import DOMAINS, labelled
from benchmarks.harness import show
from silversmith.tasks.factcheck.evaluate.evaluation import evaluate


def figures(checker, claims, with_start):
    """Return the figures of one set of labelled claims, by their columns' titles."""
    result = evaluate(checker, claims, start=with_start)
    start = {"ROC-AUC of the pretrained model": result.start["auc"]} if result.start else {}
    return {"ROC-AUC": result.model["auc"], **start, "Balanced accuracy": result.model["balanced_accuracy"]}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", default="factcheck")
    parser.add_argument("--no-start", action="store_true", help="Skip the pretrained baseline.")
    arguments = parser.parse_args()
    checker = silversmith.load(arguments.model)
    table = {
        title: figures(checker, labelled(arguments.data, name), not arguments.no_start)
        for title, name in DOMAINS.items()
    }
    columns = list(table["LFQA"])
    table["Mean"] = {column: fmean(row[column] for row in table.values()) for column in columns}
    rows = [[title, *(f"{100 * figure:.1f}" for figure in row.values())] for title, row in table.items()]
    show("Other domains", ["", *columns], rows)
