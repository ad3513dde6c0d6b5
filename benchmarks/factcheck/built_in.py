"""Refit the built-in checker's weights, and print them for tasks/factcheck/built_in.py.

    python -m benchmarks.factcheck.built_in DATA

A claim's log-odds are the lowest of its sentences'. Each set has an intercept of its own during the fit,
since the sets' labellers differ in strictness. The table also gives each set's ROC-AUC when it is left out of
the fit.
"""

import argparse
from pathlib import Path

import numpy as np
import torch
from sklearn.metrics import roc_auc_score
from torch.nn import functional

import silversmith
from benchmarks.factcheck.data import development_sets
from benchmarks.harness import show
from silversmith.models.factcheck.scoring.weights import NETWORK_FEATURES
from silversmith.tasks.factcheck.built_in import WEIGHTS
from silversmith.tasks.factcheck.evaluate.evaluation import assess_rows

FEATURES = [name for name in WEIGHTS if name != "bias"]
SIGNS = torch.tensor([1.0 if name in NETWORK_FEATURES else -1.0 for name in FEATURES])
# One set stands for all answers about short sources, so it counts double.
IMPORTANCE = {"Model-written": 2}
PENALTY, OFFSET_PENALTY = 0.002, 0.1


def as_tensors(checker, rows):
    """Return a set's labels, the features of all its judged sentences, and the claim that each belongs to."""
    assessed = zip(rows, assess_rows(checker, rows), strict=True)
    claims = [
        (row["label"], [each.features for each in found if each.features]) for row, (_, found) in assessed
    ]
    labels, sentences = zip(*(claim for claim in claims if claim[1]), strict=True)
    features = [[float(each.get(name, 0)) for name in FEATURES] for claim in sentences for each in claim]
    owners = [number for number, claim in enumerate(sentences) for _ in claim]
    return torch.tensor(labels).float(), torch.tensor(features), torch.tensor(owners)


def log_odds(tensors, weights):
    labels, features, owners = tensors
    return torch.zeros(len(labels)).scatter_reduce(0, owners, features @ weights, "amin", include_self=False)


def fit(sets):
    """Fit by the log loss with balanced classes. Return the weights, whose signs are fixed, and the bias."""
    roots, bias, offsets = torch.full([len(FEATURES)], 0.4), torch.zeros([]), torch.zeros(len(sets))

    def loss():
        optimizer.zero_grad()
        total = PENALTY * roots.pow(4).sum() + OFFSET_PENALTY * offsets.square().sum()
        for offset, (name, tensors) in zip(offsets, sets.items(), strict=True):
            labels, odds = tensors[0], log_odds(tensors, SIGNS * roots**2) + bias + offset
            balance = torch.where(labels == 1, 0.5 / labels.mean(), 0.5 / (1 - labels.mean()))
            total = total + IMPORTANCE.get(name, 1) * functional.binary_cross_entropy_with_logits(
                odds, labels, balance
            )
        total.backward()
        return total

    parameters = [each.requires_grad_() for each in (roots, bias, offsets)]
    optimizer = torch.optim.LBFGS(parameters, max_iter=300, line_search_fn="strong_wolfe")
    optimizer.step(loss)
    return SIGNS * roots.detach() ** 2, bias.detach()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    checker = silversmith.load("factcheck@built-in")
    sets = {
        name: as_tensors(checker, rows) for name, rows in development_sets(parser.parse_args().data).items()
    }
    weights, bias = fit(sets)
    rows = []
    for name, tensors in sets.items():
        without = fit({other: each for other, each in sets.items() if other != name})[0]
        scores = (roc_auc_score(tensors[0], log_odds(tensors, each)) for each in (weights, without))
        rows.append([name, *(f"{100 * score:.1f}" for score in scores)])
    show("ROC-AUC", ["", "Fitted to all", "Left out"], rows)
    print(
        "WEIGHTS =",
        dict(zip(["bias", *FEATURES], np.round([float(bias), *weights.tolist()], 2).tolist(), strict=True)),
    )
