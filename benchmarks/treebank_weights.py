"""Fit the weights of models/treebank/weights.py, and measure each set with weights fitted without it.

    python benchmarks/treebank_weights.py DATA AUDITS [trees labels]

AUDITS has treebank.py's audits with the encoder. They hold the signals of the ranking without one too.
Trees are fitted on the three treebanks. Labels are fitted on EWT's XPOS and on CleanCoNLL's dev split, so
that UPOS and CoNLL++ are left to measure on. The weights of --predictions are fitted last, on top of the
ranking with no encoder, with the second opinion's answers standing in for the user's model.
"""

import argparse
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import expit
from treebank import TREEBANKS, corrections

from harness import show
from silversmith.models.treebank.ranking import SIGNAL
from silversmith.tasks.treebank.evaluation import first_suggestions, matched, measure, read_scores

TREES = "label_doubt head_doubt place_rarity use_rarity punctuation breach breach_below".split()
SIGNALS = {
    "TREES": [*TREES, "doubt_below", "doubt_above", "length"],
    "READ_TREES": [*TREES, "parser_doubt"],
    "LABELS": ["tagger_doubt"],
    "READ_LABELS": ["tagger_doubt", "reader_doubt", "doubt_beside"],
}
PENALTY = 0.03


@dataclass
class Known:
    """An audit's scores, and the corrections of its words."""

    scores: pd.DataFrame
    found: pd.DataFrame

    def errors(self):
        """Of any kind, and in a tree also of labels and of heads."""
        kinds = [None] if "column" in self.scores else [None, "head", "label"]
        return [
            self.scores.index.isin(self.found.index[self.found["kind"].ne(other) | (not other)])
            for other in kinds
        ]

    def values(self, names):
        return self.scores[[SIGNAL + name for name in names]].to_numpy(float)


def known(part, data, audits, number=0):
    file, audited = corrections(part, data, audits)[number]
    scores = read_scores(str(audits / part))
    scores = scores[scores["file"] == audited] if audited else scores
    if "parser_head_probability" in scores:
        stand_in = {
            "head": scores["parser_head_probability"] < 0.5,
            "label": scores["parser_label_probability"] < 0.5,
        }
    else:
        stand_in = {"label": scores["reader_probability"] < scores["reader_p1"]}
    scores = scores.assign(**{f"{SIGNAL}predicted_{name}": differs for name, differs in stand_in.items()})
    return Known(scores, matched(scores, str(file))[0])


def regression(sets, names, kind, start=None):
    """Each set counts the same, and has a bias of its own, since some have had more errors fixed."""
    parts = [(one.values(names), one.errors()[kind], start(one) if start else 0) for one in sets]

    def loss(numbers):
        weights, biases = np.split(numbers, [len(names)])
        total, slopes = PENALTY * weights @ weights / 2, np.append(PENALTY * weights, 0 * biases)
        for at, (values, wrong, offset) in enumerate(parts):
            odds = values @ weights + biases[at] + offset
            residuals = (expit(odds) - wrong) / wrong.sum()
            total += np.logaddexp(0, np.where(wrong, -odds, odds)).sum() / wrong.sum()
            slopes[: len(names)] += residuals @ values
            slopes[len(names) + at] = residuals.sum()
        return total, slopes

    numbers = minimize(loss, np.zeros(len(names) + len(parts)), jac=True, method="BFGS").x
    return numbers[: len(names)], numbers[len(names) :].mean()


def print_weights(sets, plain, read):
    extra = [name.removeprefix(SIGNAL) for name in sets[0].scores if name.startswith(f"{SIGNAL}predicted")]
    kinds, fitted = range(len(sets[0].errors())), {}
    for title in (plain, read):
        fitted[title] = [regression(sets, SIGNALS[title], kind) for kind in kinds]
    of_predictions = [
        regression(
            sets, extra, kind, lambda one, kind=kind: one.values(SIGNALS[plain]) @ fitted[plain][kind][0]
        )[0]
        for kind in kinds
    ]
    for title, results in fitted.items():
        table = np.array(
            [[*weights, *more, bias] for (weights, bias), more in zip(results, of_predictions, strict=True)]
        )
        rows = zip([*SIGNALS[title], *extra, "bias"], table.T.round(2).tolist(), strict=True)
        print(f"{title}: Weights = {dict(rows)}")


def figures(one, ranking):
    result = measure(one.errors()[0], pd.Series(ranking), 0)
    return f"{result['precision_at_500']:.3f} / {result['average_precision']:.3f}"


def held_out(name, one, others, titles):
    scores = [one.values(SIGNALS[title]) @ regression(others, SIGNALS[title], 0)[0] for title in titles]
    first = first_suggestions(one.scores.assign(score=scores[-1]), one.found)
    return [name, *(figures(one, ranking) for ranking in scores), f"{first['right']:.2f}"]


def cleanlab(scores, opinion):
    """Its two scores of a word's label: the probability, and that less the best other's. Negated here."""
    own, first = scores[f"{opinion}_probability"], scores[f"{opinion}_p1"]
    rival = np.where(own < first, first, scores.get(f"{opinion}_p2", 1 - own))
    return -own.to_numpy(), (rival - own).to_numpy()


def trees(data, audits):
    sets, titles = {name: known(name, data, audits) for name in TREEBANKS}, ("TREES", "READ_TREES")
    rows = [
        [
            *held_out(name, one, [other for other in sets.values() if other is not one], titles),
            figures(one, cleanlab(one.scores, "label")[0]),
        ]
        for name, one in sets.items()
    ]
    show("P@500 / AP", ["Treebank", "No encoder", "Encoder", "Right fix", "1 − P(label)"], rows)
    print_weights(list(sets.values()), *titles)


def labels(data, audits):
    tuning, titles = [known(part, data, audits) for part in ("xpos", "ner")], ("LABELS", "READ_LABELS")
    tests = {"UPOS": ("upos", 0), "CleanCoNLL test": ("ner", 1), "CoNLL++": ("ner", 2), "Roles": ("srl", 0)}
    rows = []
    for name, (part, number) in tests.items():
        one = known(part, data, audits, number)
        peers = [
            figures(one, ranking)
            for opinion in ("label", "reader")
            for ranking in cleanlab(one.scores, opinion)
        ]
        rows.append(held_out(name, one, tuning, titles) + peers)
    columns = [
        "No encoder",
        "Encoder",
        "Right fix",
        "Confidence",
        "Margin",
        "The reader's confidence",
        "Its margin",
    ]
    show("P@500 / AP", ["Set", *columns], rows)
    print_weights(tuning, *titles)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("audits", type=Path)
    parser.add_argument("parts", nargs="*", default=["trees", "labels"])
    arguments = parser.parse_args()
    for part in arguments.parts:
        {"trees": trees, "labels": labels}[part](arguments.data, arguments.audits)
