"""Fit the weights of models/treebank/scoring/weights.py, and measure each set with weights fitted without it.

    python -m benchmarks.treebank.weights DATA AUDITS [trees tags entities roles]

AUDITS has quality.py's audits with the encoder. They hold the signals of the ranking without one too.
Trees are fitted on the three treebanks, tags on EWT's XPOS, entities on CleanCoNLL's dev split, and roles on
half of the planted errors. The weights of --predictions are fitted last, on top of the ranking with no
encoder, with the second opinion's answers standing in for the user's model.
"""

import argparse
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from cleanlab.rank import get_label_quality_scores
from scipy.optimize import minimize
from scipy.special import expit

from benchmarks.harness import show
from benchmarks.treebank.quality import TREEBANKS, corrections
from silversmith.models.treebank.scoring.ranking import SIGNAL, combined
from silversmith.tasks.treebank.evaluate.evaluation import first_suggestions, measure, read_scores
from silversmith.tasks.treebank.evaluate.known_errors import matched

TREES = "label_doubt head_doubt place_rarity use_rarity punctuation breach breach_below".split()
SIGNALS = {
    "TREES": [*TREES, "doubt_below", "doubt_above", "length"],
    "READ_TREES": [*TREES, "parser_doubt"],
    "TAGS": ["tagger_doubt"],
    "READ_TAGS": ["tagger_doubt", "reader_doubt", "rival_share", "doubt_beside"],
    "SPANS": ["tagger_doubt", "span_length"],
    "READ_SPANS": ["tagger_doubt", "reader_doubt", "rival_share", "span_length"],
    "ROLES": ["tagger_doubt"],
    "READ_ROLES": ["tagger_doubt", "reader_doubt", "rival_share"],
}
PENALTY = 0.03
COLUMNS = ["Set", "Right fix", "No encoder", "With predictions", "Encoder", "Confidence", "Margin"]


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


def regression(sets, names, kind, starts=None):
    """Each set counts the same, and has a bias of its own, since some have had more errors fixed."""
    offsets = zip(sets, starts or [0] * len(sets), strict=True)
    parts = [(one.values(names), one.errors()[kind], offset) for one, offset in offsets]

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


def fitted(sets, title):
    """The weights with no encoder and with one, each as models/treebank/scoring/weights.py has them."""
    extra = [name.removeprefix(SIGNAL) for name in sets[0].scores if name.startswith(f"{SIGNAL}predicted")]
    columns = {title: [], f"READ_{title}": []}
    for kind in range(len(sets[0].errors())):
        own = {name: regression(sets, SIGNALS[name], kind) for name in columns}
        starts = [one.values(SIGNALS[title]) @ own[title][0] for one in sets]
        of_predictions, _ = regression(sets, extra, kind, starts)
        for name, (weights, bias) in own.items():
            columns[name].append([*weights, *of_predictions, bias])
    return {
        name: dict(zip([*SIGNALS[name], *extra, "bias"], np.array(table).T.round(2).tolist(), strict=True))
        for name, table in columns.items()
    }


def print_weights(sets, title):
    for name, weights in fitted(sets, title).items():
        print(f"{name}: Weights = {weights}")


def figures(one, ranking):
    result = measure(one.errors()[0], pd.Series(ranking), 0)
    return f"{result['precision_at_500']:.3f} / {result['average_precision']:.3f}"


def cleanlab(scores, opinion):
    """Its scores by confidence and by margin, negated. They need only the label's chance and its rival's."""
    own, first = scores[f"{opinion}_probability"], scores[f"{opinion}_p1"]
    chances = np.c_[own, np.where(own < first, first, scores.get(f"{opinion}_p2", 1 - own))].astype(float)
    return [
        -get_label_quality_scores(np.zeros(len(own), int), chances, method=method)
        for method in ("self_confidence", "normalized_margin")
    ]


def held_out(name, one, others, title):
    """A row of figures. Other than in a tree, `label` is the mixture of both opinions."""
    plain, read = fitted(others, title).values()
    signals = {
        name.removeprefix(SIGNAL): one.scores[name].to_numpy() for name in one.scores if SIGNAL in name
    }
    own = {name: values for name, values in signals.items() if "predicted" not in name}
    rankings = [combined(own, plain)[0], combined(signals, plain)[0], ours := combined(own, read)[0]]
    for opinion in ["label"] if title == "TREES" else ["label", "reader"]:
        rankings += cleanlab(one.scores, opinion)
    first = first_suggestions(one.scores.assign(score=ours), one.found)
    return [name, f"{first['right']:.2f}", *(figures(one, ranking) for ranking in rankings)]


def trees(data, audits):
    sets = {name: known(name, data, audits) for name in TREEBANKS}
    rows = [
        held_out(name, one, [other for other in sets.values() if other is not one], "TREES")
        for name, one in sets.items()
    ]
    show("P@500 / AP", COLUMNS, rows)
    print_weights(list(sets.values()), "TREES")


def labels(title, tuning, tests):
    rows = [held_out(name, one, [tuning], title) for name, one in tests.items()]
    show("P@500 / AP", [*COLUMNS, "The reader's confidence", "Its margin"], rows)
    print_weights([tuning], title)


def tags(data, audits):
    tests = {name: known(name, data, audits) for name in ("xpos", "upos", "Number")}
    labels("TAGS", tests["xpos"], tests)


def roles(data, audits):
    one = known("srl", data, audits)
    halves = np.array_split(one.scores.index, 2)
    first, second = (Known(one.scores.loc[rows], one.found[one.found.index.isin(rows)]) for rows in halves)
    labels("ROLES", first, {"The second half": second})


def without_new_guidelines(one):
    """CleanCoNLL makes national teams ORG and leagues MISC. No audit can know that those were wrong."""
    change = one.scores.loc[one.found.index, "label"].str[2:] + " " + one.found["new_label"].str[2:]
    ruled = one.found.index[change.isin(["LOC ORG", "ORG MISC"])]
    return Known(one.scores.drop(ruled), one.found.drop(ruled))


def entities(data, audits):
    names = ("CleanCoNLL dev", "CleanCoNLL test", "CoNLL++")
    tests = {name: known("ner", data, audits, number) for number, name in enumerate(names)}
    labels("SPANS", without_new_guidelines(tests["CleanCoNLL dev"]), tests)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("audits", type=Path)
    parser.add_argument("parts", nargs="*", default=["trees", "tags", "entities", "roles"])
    arguments = parser.parse_args()
    for part in arguments.parts:
        {"trees": trees, "tags": tags, "entities": entities, "roles": roles}[part](
            arguments.data, arguments.audits
        )
