"""Refit the weights in models/keyphrases/ranking/weights.py and the share kept, on train and dev.

    python -m benchmarks.keyphrases.constants DATA

The termhood weights maximise span F1 on SciERC and SemEval. The importance weights maximise F1@10 on Inspec,
ICLR and KPCrowd, with F1@3 on the last two. The search is coordinate ascent from the present weights, with a
small penalty for each feature in use.
"""

import argparse
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from benchmarks.harness import platform
from benchmarks.keyphrases.data import SETS, gold_of, split, trained
from silversmith.models.keyphrases.ranking import weights as constants
from silversmith.models.keyphrases.ranking.ranker import feature_scale, weighted_sum
from silversmith.tasks.keyphrases.evaluate import evaluation, metrics

# Each data set's weight in the objective: by span F1, by F1@10, and by F1@3. `FIRST` weighs F1@3 as a whole.
BY_SPANS = {"scierc": 1, "semeval": 1}
BY_RANK = {"inspec": 4, "iclr": 0.5, "kpcrowd": 0.5}
BY_FIRST, FIRST = {"iclr": 2, "kpcrowd": 1}, 0.3
# These features may not get a negative importance. Inspec's indexers list nearly every long phrase, which
# would teach that a document's main words matter least.
FAVOURABLE = (
    *("mentions", "occurrences", "word repeats", "head repeats", "in opening", "words in opening"),
    *("likeness", "likeness to opening", "likeness to terms", "abbreviated", "capitals"),
)
# These features get no importance, since they reflect only the word forms that indexers prefer.
OF_FORM = ("digits", "compound", "plural", "gerund", "preposition", "proper", "adjectives")
MOST_DOCUMENTS = 1500
STEPS, ROUNDS, COST = (-0.4, -0.2, 0.2, 0.4), 4, 0.025


@dataclass
class Phrases:
    """A data set's phrases, with their `features` and the index of each one's document.

    A row of `counts` has a phrase's spans, correct spans, words, correct words, and whether it is a gold
    phrase. `gold` has the set's total numbers of gold spans, words and phrases.
    """

    features: dict
    documents: np.ndarray
    counts: np.ndarray
    gold: np.ndarray

    def selected(self, weights, keep):
        sums = weighted_sum(self.features, weights)
        return sums > np.quantile(sums, 1 - keep)

    def span_f1(self, selected):
        spans, right_spans, words, right_words, _ = self.counts[selected].sum(0)
        return 100 * (right_spans / (spans + self.gold[0]) + right_words / (words + self.gold[1]))

    def f1_at(self, cut, weights, selected):
        order = np.argsort(1e4 * self.documents - 1e3 * selected - weighted_sum(self.features, weights))
        places = np.arange(len(order)) - np.searchsorted(self.documents, self.documents)
        best = order[places < cut]
        return 200 * self.counts[best, 4].sum() / (len(best) + self.gold[2])


def standardised(phrases, like):
    """Centre and scale the features of `phrases` by their means and deviations in `like`."""
    features = {
        name: (column - like[name].mean()) / feature_scale(like[name])
        for name, column in phrases.features.items()
    }
    return replace(phrases, features=features)


def phrases_of(extractor, gold):
    extractor = replace(extractor, ranker=replace(extractor.ranker, weights=constants.FIXED_WEIGHTS["table"]))
    features, documents, counts, totals = [], [], [], np.zeros(3)
    for number, (document, analysis) in enumerate(
        zip(gold, evaluation.analyse(extractor, gold), strict=True)
    ):
        spans, stems = set(metrics.gold_spans(document)), set(metrics.stems(document.phrases))
        words = metrics.covered_words(document.text, spans)
        totals += len(spans), len(words), len(stems)
        features += [extractor.ranker.features(analysis)] if analysis.phrases else []
        for phrase in analysis.phrases:
            mentions, mention_words = (
                set(phrase.mentions),
                metrics.covered_words(document.text, phrase.mentions),
            )
            is_gold = metrics.stems([phrase.name])[0] in stems
            counts.append(
                (
                    len(mentions),
                    len(mentions & spans),
                    len(mention_words),
                    len(mention_words & words),
                    is_gold,
                )
            )
            documents.append(number)
    values = {name: np.concatenate([document[name] for document in features]) for name in features[0]}
    return Phrases(values, np.array(documents), np.array(counts, float), totals)


def ascend(weights, names, score):
    """Maximise `score` by changing one weight at a time. A weight that becomes 0 is dropped."""

    def worth(trial):
        return score(trial) - COST * len(trial) if trial else -np.inf

    for _ in range(ROUNDS):
        for name in names:
            values = [0, *(round(weights.get(name, 0) + step, 2) for step in STEPS)]
            trials = (
                {key: weight for key, weight in (weights | {name: value}).items() if weight}
                for value in values
            )
            weights = max([weights, *trials], key=worth)
    return weights


def figures(sets, termhood, importance, keep, cut=10):
    selected = {name: phrases.selected(termhood, keep) for name, phrases in sets.items()}
    spans = {name: sets[name].span_f1(selected[name]) for name in BY_SPANS if name in sets}
    return spans | {
        name: sets[name].f1_at(cut, importance, selected[name]) for name in BY_RANK if name in sets
    }


def mean(sets, shares, termhood, importance, keep, cut=10):
    found = figures({name: sets[name] for name in shares}, termhood, importance, keep, cut)
    return np.average([found[name] for name in shares], weights=[*shares.values()])


def refit(sets, names, keep):
    termhood, importance = (
        {name: weight for name, weight in present.items() if name in names}
        for present in (constants.TERMHOOD, constants.IMPORTANCE)
    )
    # Selection also decides which phrases come first, so F1@10 on Inspec counts a little here.
    shares = BY_SPANS | {"inspec": 0.5}
    termhood = ascend(termhood, names, lambda trial: mean(sets, shares, trial, importance, keep))

    def of_order(trial):
        if any(trial.get(name, 0) < 0 for name in FAVOURABLE):
            return -np.inf
        return mean(sets, BY_RANK, termhood, trial, keep) + FIRST * mean(
            sets, BY_FIRST, termhood, trial, keep, cut=3
        )

    return termhood, ascend(importance, [name for name in names if name not in OF_FORM], of_order)


def report(title, sets, termhood, importance, keep):
    found = {
        name: round(float(value), 1) for name, value in figures(sets, termhood, importance, keep).items()
    }
    print(f"{title}, keeping {keep}: {found}", flush=True)


def refit_silver(sets, keep):
    names = [name for name in sets["scierc"].features if name not in ("similarity", "idf", "frequency")]
    report("The present weights", sets, constants.TERMHOOD, constants.IMPORTANCE, keep)
    termhood, importance = refit(sets, names, keep)
    print(f"TERMHOOD = {termhood}\nIMPORTANCE = {importance}")
    for share in (0.56, 0.6, 0.64, 0.68, 0.72):
        report("Refitted", sets, termhood, importance, share)
    plain = refit(sets, [name for name in names if not name.startswith("expected")], keep)
    print(f"Without the learned features: {plain}")
    report("Those", sets, *plain, keep)


def refit_fixed(sets, network, keep):
    """Refit the one sum of `--ranker weights`. Each weight stays positive, so --signals can choose it."""
    present, shares = constants.FIXED_WEIGHTS[network], BY_SPANS | {"inspec": 1}

    def score(trial):
        is_usable = trial.keys() == present.keys() and min(trial.values()) > 0
        return mean(sets, shares, trial, trial, keep) if is_usable else -np.inf

    refitted = ascend(present, [*present], score)
    report("The present fixed weights", sets, present, present, keep)
    report(f"FIXED_WEIGHTS[{network!r}] = {refitted}", sets, refitted, refitted, keep)


def tuning_documents(data, name, training, most=MOST_DOCUMENTS):
    """Return the annotated documents of a data set's training input and of its dev split."""
    gold = gold_of(training) + (gold_of(data / SETS[name][1]) if SETS[name][1] else [])
    return [document for document in gold if document.phrases][:most]


def tuning_sets(data, network):
    sets, ranker = {}, "silver" if network == "table" else "weights"
    with platform(), tempfile.TemporaryDirectory() as scratch:
        for name in BY_SPANS | BY_RANK:
            documents, _ = split(data, name, Path(scratch))
            extractor = trained(name, documents, network=network, ranker=ranker)
            phrases = phrases_of(extractor, tuning_documents(data, name, documents))
            sets[name] = standardised(phrases, phrases.features)
    return sets


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--keep", type=float, default=constants.SILVER_KEEP)
    parser.add_argument("--network", choices=constants.FIXED_WEIGHTS, default="table")
    arguments = parser.parse_args()
    tuning = tuning_sets(arguments.data / "keyphrases", arguments.network)
    if arguments.network == "table":
        refit_silver(tuning, arguments.keep)
    refit_fixed(tuning, arguments.network, arguments.keep)
