"""Refit the weights in models/keyphrases/ranking/weights.py and the share that is kept, on train and dev.

    python -m benchmarks.keyphrases.constants DATA

Termhood is chosen by span F1 on SciERC and SemEval, and importance by F1@10 on Inspec, ICLR and KPCrowd
with F1@3 on the last two. The search moves one weight at a time from the present ones, and charges a
little for each signal in use.
"""

import argparse
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from benchmarks.harness import platform
from benchmarks.keyphrases.data import SETS, gold_of, split, trained
from silversmith.models.keyphrases.ranking import weights as constants
from silversmith.models.keyphrases.ranking.ranker import spread, weighted
from silversmith.tasks.keyphrases.evaluate import evaluation, metrics

BY_SPANS = {"scierc": 1, "semeval": 1}
BY_RANK = {"inspec": 4, "iclr": 0.5, "kpcrowd": 0.5}
BY_FIRST, FIRST = {"iclr": 2, "kpcrowd": 1}, 0.3
# Inspec's indexers list nearly every long phrase, which would teach that the main words matter least.
FAVOURABLE = (
    *("mentions", "occurrences", "word repeats", "head repeats", "in opening", "words in opening"),
    *("likeness", "likeness to opening", "likeness to terms", "abbreviated", "capitals"),
)
# Indexers' habits of form say nothing of importance.
OF_FORM = ("digits", "compound", "plural", "gerund", "preposition", "proper", "adjectives")
MOST_DOCUMENTS = 1500
STEPS, ROUNDS, COST = (-0.4, -0.2, 0.2, 0.4), 4, 0.025


@dataclass
class Phrases:
    """A set's phrases. `counts` says what each would add to the measures, by its mentions alone."""

    signals: dict
    documents: np.ndarray
    counts: np.ndarray
    gold: np.ndarray

    def selected(self, weights, keep):
        sums = weighted(self.signals, weights)
        return sums > np.quantile(sums, 1 - keep)

    def span_f1(self, selected):
        spans, right_spans, words, right_words, _ = self.counts[selected].sum(0)
        return 100 * (right_spans / (spans + self.gold[0]) + right_words / (words + self.gold[1]))

    def f1_at(self, cut, weights, selected):
        order = np.argsort(1e4 * self.documents - 1e3 * selected - weighted(self.signals, weights))
        places = np.arange(len(order)) - np.searchsorted(self.documents, self.documents)
        best = order[places < cut]
        return 200 * self.counts[best, 4].sum() / (len(best) + self.gold[2])


def phrases_of(extractor, gold):
    extractor = replace(extractor, ranker=replace(extractor.ranker, weights=constants.UNTRAINED["table"]))
    signals, documents, counts, totals = [], [], [], np.zeros(3)
    for number, (document, analysis) in enumerate(
        zip(gold, evaluation.analyse(extractor, gold), strict=True)
    ):
        spans, stems = set(metrics.gold_spans(document)), set(metrics.stems(document.phrases))
        words = metrics.covered(document.text, spans)
        totals += len(spans), len(words), len(stems)
        signals += [extractor.ranker.signals(analysis)] if analysis.phrases else []
        for phrase in analysis.phrases:
            own, its_words = set(phrase.mentions), metrics.covered(document.text, phrase.mentions)
            is_gold = metrics.stems([phrase.name])[0] in stems
            counts.append((len(own), len(own & spans), len(its_words), len(its_words & words), is_gold))
            documents.append(number)
    values = {name: np.concatenate([one[name] for one in signals]) for name in signals[0]}
    standard = {name: (one - one.mean()) / spread(one) for name, one in values.items()}
    return Phrases(standard, np.array(documents), np.array(counts, float), totals)


def ascend(weights, names, score):
    """A weight that becomes 0 is dropped."""

    def worth(trial):
        return score(trial) - COST * len(trial) if trial else -np.inf

    for _ in range(ROUNDS):
        for name in names:
            values = [0, *(round(weights.get(name, 0) + step, 2) for step in STEPS)]
            trials = ({key: one for key, one in (weights | {name: value}).items() if one} for value in values)
            weights = max([weights, *trials], key=worth)
    return weights


def figures(sets, termhood, importance, keep, cut=10):
    selected = {name: one.selected(termhood, keep) for name, one in sets.items()}
    spans = {name: sets[name].span_f1(selected[name]) for name in BY_SPANS if name in sets}
    return spans | {
        name: sets[name].f1_at(cut, importance, selected[name]) for name in BY_RANK if name in sets
    }


def mean(sets, shares, termhood, importance, keep, cut=10):
    found = figures({name: sets[name] for name in shares}, termhood, importance, keep, cut)
    return np.average([found[name] for name in shares], weights=[*shares.values()])


def refit(sets, names, keep):
    termhood, importance = (
        {name: weight for name, weight in some.items() if name in names}
        for some in (constants.TERMHOOD, constants.IMPORTANCE)
    )
    # Selection also decides which phrases come first, so it has a little say in F1@10.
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
    names = [name for name in sets["scierc"].signals if name not in ("similarity", "idf", "frequency")]
    report("The present weights", sets, constants.TERMHOOD, constants.IMPORTANCE, keep)
    termhood, importance = refit(sets, names, keep)
    print(f"TERMHOOD = {termhood}\nIMPORTANCE = {importance}")
    for share in (0.56, 0.6, 0.64, 0.68, 0.72):
        report("Refitted", sets, termhood, importance, share)
    plain = refit(sets, [name for name in names if not name.startswith("expected")], keep)
    print(f"Without the learned signals: {plain}")
    report("Those", sets, *plain, keep)


def refit_untrained(sets, network, keep):
    """One sum both selects and ranks. Each weight stays positive, so that --signals can choose it."""
    present, shares = constants.UNTRAINED[network], BY_SPANS | {"inspec": 1}

    def score(trial):
        is_usable = trial.keys() == present.keys() and min(trial.values()) > 0
        return mean(sets, shares, trial, trial, keep) if is_usable else -np.inf

    refitted = ascend(present, [*present], score)
    report("The present untrained weights", sets, present, present, keep)
    report(f"UNTRAINED[{network!r}] = {refitted}", sets, refitted, refitted, keep)


def tuning_sets(data, network):
    sets = {}
    with platform(), tempfile.TemporaryDirectory() as scratch:
        for name in BY_SPANS | BY_RANK:
            documents, _ = split(data, name, Path(scratch))
            gold = gold_of(documents) + (gold_of(data / SETS[name][1]) if SETS[name][1] else [])
            annotated = [document for document in gold if document.phrases][:MOST_DOCUMENTS]
            sets[name] = phrases_of(trained(name, documents, network=network), annotated)
    return sets


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--keep", type=float, default=0.64)
    parser.add_argument("--network", choices=constants.UNTRAINED, default="table")
    arguments = parser.parse_args()
    tuning = tuning_sets(arguments.data / "keyphrases", arguments.network)
    if arguments.network == "table":
        refit_silver(tuning, arguments.keep)
    refit_untrained(tuning, arguments.network, arguments.keep)
