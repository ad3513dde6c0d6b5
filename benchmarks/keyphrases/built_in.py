"""Refit the built-in extractor's ranker on train and dev splits, or measure the extractor on the test splits.

    python -m benchmarks.keyphrases.built_in DATA fit
    python -m benchmarks.keyphrases.built_in DATA test

`fit` prints the `RANKER` of tasks/keyphrases/built_in.py. It searches as constants.py does, but the built-in
extractor has no corpus to adapt to, so one scale for each feature and one threshold serve all the sets.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

import silversmith
from benchmarks.harness import own_home, show
from benchmarks.keyphrases import constants
from benchmarks.keyphrases.constants import BY_RANK, BY_SPANS
from benchmarks.keyphrases.data import split
from silversmith.models.keyphrases.ranking.ranker import Ranker, feature_scale, weighted_sum
from silversmith.models.keyphrases.ranking.weights import SILVER_KEEP
from silversmith.tasks.keyphrases.evaluate import evaluation

MOST_DOCUMENTS = 600
# With one topic, relevance is always 0. The other two repeat what `likeness` and `mentions` say.
UNUSED = ("relevance", "similarity", "frequency")


def tuning_sets(extractor, data, scratch):
    return {
        name: constants.phrases_of(
            extractor, constants.tuning_documents(data, name, split(data, name, scratch)[0], MOST_DOCUMENTS)
        )
        for name in BY_SPANS | BY_RANK
    }


def unstandardised(weights, pooled):
    """Return the weights and offset of the same sum over the raw features, scaled to a deviation of 1."""
    raw = {name: weight / feature_scale(pooled[name]) for name, weight in weights.items()}
    deviation = weighted_sum(pooled, raw).std()
    raw = {name: round(float(weight / deviation), 2) for name, weight in raw.items()}
    return raw, round(-float(weighted_sum(pooled, raw).mean()), 2)


def figures(sets, ranker):
    """Return each set's mean span F1 or F1@10, with the ranker's one threshold."""
    found = {}
    for name, phrases in sets.items():
        selected = ranker.offset + weighted_sum(phrases.features, ranker.weights) > ranker.threshold
        found[name] = (
            phrases.span_f1(selected) if name in BY_SPANS else phrases.f1_at(10, ranker.order, selected)
        )
    return found


def fit(sets):
    """Return the ranker's fitted settings, and print its figures on the sets that it was fitted on."""
    names = [name for name in sets["scierc"].features if name not in UNUSED]
    pooled = {
        name: np.concatenate([phrases.features[name] for phrases in sets.values()])
        for name in sets["scierc"].features
    }
    standard = {name: constants.standardised(phrases, pooled) for name, phrases in sets.items()}
    (weights, offset), (order, order_offset) = (
        unstandardised(part, pooled) for part in constants.refit(standard, names, SILVER_KEEP)
    )
    settings = {"weights": weights, "offset": offset, "order": order, "order_offset": order_offset}
    trials = {
        cut: figures(sets, Ranker("", threshold=cut, **settings))
        for cut in (step / 10 for step in range(-15, 6))
    }
    threshold = max(trials, key=lambda cut: sum(trials[cut].values()))
    print({name: round(float(value), 1) for name, value in trials[threshold].items()})
    return settings | {"threshold": threshold}


def test(extractor, data, scratch):
    rows = []
    for name in BY_SPANS | BY_RANK:
        gold = [document for document in split(data, name, scratch)[1] if document.phrases]
        result = evaluation.measure_ranker(extractor.ranker, evaluation.analyse(extractor, gold), gold)
        rows.append([name, len(gold), *(f"{100 * result[key]:.1f}" for key in ("mean_f1", "f1_at_10"))])
    show("The built-in extractor", ["Set", "Documents", "Mean span F1", "F1@10"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("part", choices=("fit", "test"))
    arguments = parser.parse_args()
    with own_home(), tempfile.TemporaryDirectory() as folder:
        given = silversmith.load("keyphrases@built-in"), arguments.data / "keyphrases", Path(folder)
        if arguments.part == "fit":
            print(fit(tuning_sets(*given)))
        else:
            test(*given)
