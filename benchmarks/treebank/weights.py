"""Fit the weights in models/treebank/scoring/weights.py, and measure the rankings that they give.

    python -m benchmarks.treebank.weights DATA AUDITS [trees tags entities roles]

AUDITS is the folder that quality.py wrote, with the encoder. Those audits also hold the features of the
ranking with no encoder. Trees are fitted on the three treebanks, and each is measured with weights fitted on
the other two. Tags are fitted on EWT's XPOS, entities on CleanCoNLL's dev split, and roles on half of the
planted errors. The weights of --predictions are fitted last, on top of the ranking with no encoder, with the
neural model's predictions standing in for those of a user's model.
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
from silversmith.models.treebank.scoring.error_scores import FEATURE_PREFIX, logistic_scores
from silversmith.tasks.treebank.evaluate.evaluation import measure, read_scores, suggestion_accuracy
from silversmith.tasks.treebank.evaluate.known_errors import match_corrections

TREES = "label_doubt head_doubt place_rarity use_rarity punctuation breach breach_below".split()
FEATURES = {
    "TREES": [*TREES, "doubt_below", "doubt_above", "length"],
    "NEURAL_TREES": [*TREES, "parser_doubt"],
    "TAGS": ["tagger_doubt"],
    "NEURAL_TAGS": ["tagger_doubt", "reader_doubt", "rival_share", "doubt_beside"],
    "SPANS": ["tagger_doubt", "span_length"],
    "NEURAL_SPANS": ["tagger_doubt", "reader_doubt", "rival_share", "span_length"],
    "ROLES": ["tagger_doubt"],
    "NEURAL_ROLES": ["tagger_doubt", "reader_doubt", "rival_share"],
}
PENALTY = 0.03
COLUMNS = ["Set", "Right fix", "No encoder", "With predictions", "Encoder", "Confidence", "Margin"]


@dataclass
class Known:
    """An audit's scores, and the known errors among its words."""

    scores: pd.DataFrame
    found: pd.DataFrame

    def errors(self):
        """Return a mask of the words with any error, and for trees also of wrong labels and wrong heads."""
        kinds = [None] if "column" in self.scores else [None, "head", "label"]
        return [
            self.scores.index.isin(self.found.index[self.found["kind"].ne(other) | (not other)])
            for other in kinds
        ]

    def values(self, names):
        return self.scores[[FEATURE_PREFIX + name for name in names]].to_numpy(float)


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
    scores = scores.assign(
        **{f"{FEATURE_PREFIX}predicted_{name}": differs for name, differs in stand_in.items()}
    )
    return Known(scores, match_corrections(scores, str(file))[0])


def regression(sets, names, kind, starts=None):
    """Fit an L2-regularised logistic regression on the features `names`, and return its weights and bias.

    Each data set has equal weight and its own bias, because some have had more of their errors fixed. `kind`
    indexes `Known.errors`, and `starts` are fixed offsets of the log-odds.
    """
    offsets = zip(sets, starts or [0] * len(sets), strict=True)
    parts = [(audit.values(names), audit.errors()[kind], offset) for audit, offset in offsets]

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
    """Fit the weights without and with the neural model, in the layout of scoring/weights.py."""
    extra = [
        name.removeprefix(FEATURE_PREFIX)
        for name in sets[0].scores
        if name.startswith(f"{FEATURE_PREFIX}predicted")
    ]
    columns = {title: [], f"NEURAL_{title}": []}
    for kind in range(len(sets[0].errors())):
        own = {name: regression(sets, FEATURES[name], kind) for name in columns}
        starts = [audit.values(FEATURES[title]) @ own[title][0] for audit in sets]
        of_predictions, _ = regression(sets, extra, kind, starts)
        for name, (weights, bias) in own.items():
            columns[name].append([*weights, *of_predictions, bias])
    return {
        name: dict(zip([*FEATURES[name], *extra, "bias"], np.array(table).T.round(2).tolist(), strict=True))
        for name, table in columns.items()
    }


def print_weights(sets, title):
    for name, weights in fitted(sets, title).items():
        print(f"{name}: Weights = {weights}")


def figures(audit, ranking):
    result = measure(audit.errors()[0], pd.Series(ranking), 0)
    return f"{result['precision_at_500']:.3f} / {result['average_precision']:.3f}"


def cleanlab(scores, model):
    """Return cleanlab's self-confidence and margin scores, negated so that higher is more suspect.

    Both depend only on the probabilities of the annotated label and of the best other label.
    """
    own, first = scores[f"{model}_probability"], scores[f"{model}_p1"]
    probabilities = np.c_[own, np.where(own < first, first, scores.get(f"{model}_p2", 1 - own))].astype(float)
    return [
        -get_label_quality_scores(np.zeros(len(own), int), probabilities, method=method)
        for method in ("self_confidence", "normalized_margin")
    ]


def held_out(name, audit, others, title):
    """Return a table row that measures `audit` with weights fitted on `others`, beside cleanlab's rankings.

    Outside trees, the `label` probabilities are the mixture of the feature tagger and the neural tagger.
    """
    baseline, neural = fitted(others, title).values()
    features = {
        name.removeprefix(FEATURE_PREFIX): audit.scores[name].to_numpy()
        for name in audit.scores
        if FEATURE_PREFIX in name
    }
    own = {name: values for name, values in features.items() if "predicted" not in name}
    rankings = [
        logistic_scores(own, baseline)[0],
        logistic_scores(features, baseline)[0],
        ours := logistic_scores(own, neural)[0],
    ]
    for model in ["label"] if title == "TREES" else ["label", "reader"]:
        rankings += cleanlab(audit.scores, model)
    first = suggestion_accuracy(audit.scores.assign(score=ours), audit.found)
    return [name, f"{first['right']:.2f}", *(figures(audit, ranking) for ranking in rankings)]


def trees(data, audits):
    sets = {name: known(name, data, audits) for name in TREEBANKS}
    rows = [
        held_out(name, audit, [other for other in sets.values() if other is not audit], "TREES")
        for name, audit in sets.items()
    ]
    show("P@500 / AP", COLUMNS, rows)
    print_weights(list(sets.values()), "TREES")


def labels(title, tuning, tests):
    rows = [held_out(name, audit, [tuning], title) for name, audit in tests.items()]
    show("P@500 / AP", [*COLUMNS, "Neural tagger's confidence", "Neural tagger's margin"], rows)
    print_weights([tuning], title)


def tags(data, audits):
    tests = {name: known(name, data, audits) for name in ("xpos", "upos", "Number")}
    labels("TAGS", tests["xpos"], tests)


def roles(data, audits):
    audit = known("srl", data, audits)
    halves = np.array_split(audit.scores.index, 2)
    first, second = (
        Known(audit.scores.loc[rows], audit.found[audit.found.index.isin(rows)]) for rows in halves
    )
    labels("ROLES", first, {"The second half": second})


def without_new_guidelines(audit):
    """Drop the corrections that follow from CleanCoNLL's new guidelines, which no audit could find.

    Those guidelines make national teams ORG and leagues MISC.
    """
    change = audit.scores.loc[audit.found.index, "label"].str[2:] + " " + audit.found["new_label"].str[2:]
    ruled = audit.found.index[change.isin(["LOC ORG", "ORG MISC"])]
    return Known(audit.scores.drop(ruled), audit.found.drop(ruled))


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
