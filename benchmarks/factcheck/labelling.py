"""Measure what a reviewer's labels add through `calibrate`, for each way of choosing the rows to label.

    python -m benchmarks.factcheck.labelling DATA [SET ...] [--model factcheck@built-in]

A set's own labels stand in for the reviewer. Its sources are split in two at random, 100 times: one half is
the review page, and the other is measured. Labels that `calibrate` would not accept leave the checker as it
was. A plain file has the same labels, without the columns that the page's export adds.
"""

import argparse
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

import silversmith
from benchmarks.factcheck.data import labelled
from benchmarks.harness import show
from silversmith.tasks.factcheck.data.pairs import Labelled
from silversmith.tasks.factcheck.data.user_labels import LabelSets, UserLabels
from silversmith.tasks.factcheck.evaluate.evaluation import _fit_and_judge, assess_rows
from silversmith.tasks.factcheck.review import sampling
from silversmith.tasks.factcheck.train.logistic_regression import calibrate_on_labels

SIZES, SPLITS = (20, 50, 100, 200), 100


def scores_of(checker, assessed):
    """Return each claim's score, which is the lowest of its sentences'. Whole verdicts would be slow."""

    def score(sentence):
        return (
            checker.scoring.score(sentence.features) if sentence.features else float(not sentence.error_type)
        )

    return np.array([min(map(score, found)) for _, found in assessed])


def calibrated(checker, rows, assessed):
    """Return a calibrated copy of the checker, or the checker itself if the labels are not accepted."""
    if len({row["label"] for row in rows}) < 2:
        return checker
    verdicts = _fit_and_judge(copy := replace(checker), assessed, rows, True, calibrate_on_labels)
    labels = UserLabels("", LabelSets(Labelled(rows)), LabelSets())
    try:
        return checker if labels.doubt(Labelled(rows), [verdict.score for verdict in verdicts]) else copy
    except silversmith.SilversmithError:
        return checker


def one_split(checker, rows, assessed, rng):
    """Yield each order and number of labels, with the balanced accuracy on the other half of the sources."""
    sources = np.unique([str(row["text"]) for row in rows], return_inverse=True)[1]
    is_on_page = rng.permutation(sources.max() + 1)[sources] % 2 == 0
    page, others = np.flatnonzero(is_on_page), np.flatnonzero(~is_on_page)
    truth = np.array([rows[at]["label"] for at in others])

    def accuracy(model):
        passed = scores_of(model, [assessed[at] for at in others]) >= model.threshold
        return (passed[truth].mean() + (~passed[~truth]).mean()) / 2

    scores = scores_of(checker, [assessed[at] for at in page])
    orders = sampling.orders(scores, checker.threshold) | {"random": rng.permutation(len(page))}
    plain = {"random, a plain file": orders["random"], "worst, a plain file": orders["worst"]}
    for name, order in (orders | plain).items():
        yield name, 0, accuracy(checker)
        for size in SIZES:
            given = [rows[at] for at in page[order[:size]]]
            if name not in plain:
                labels, quantiles = [row["label"] for row in given], sampling.score_quantiles(scores)
                prior = sampling.consistent_share(scores[order[:size]], labels, quantiles)
                given = [row | {"prior": prior} for row in given]
            yield (
                name,
                size,
                accuracy(calibrated(checker, given, [assessed[at] for at in page[order[:size]]])),
            )


def measure(checker, name, rows, assessed):
    rng, figures = np.random.default_rng(0), defaultdict(lambda: defaultdict(list))
    for _ in range(SPLITS):
        for order, size, accuracy in one_split(checker, rows, assessed, rng):
            figures[order][size].append(accuracy)
    table = [
        [order, *(f"{100 * np.mean(each):.1f}" for each in found.values())]
        for order, found in figures.items()
    ]
    show(f"Balanced accuracy on {name}", ["Order", "No labels", *map(str, SIZES)], table)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("sets", nargs="*", default=["ragtruth_dev"])
    parser.add_argument("--model", default="factcheck@built-in")
    arguments = parser.parse_args()
    checker = silversmith.load(arguments.model)
    for name in arguments.sets:
        rows = labelled(arguments.data, name).rows
        measure(checker, name, rows, assess_rows(checker, rows))
