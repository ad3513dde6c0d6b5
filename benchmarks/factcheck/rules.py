"""Measure a checker with each family of its rules and features turned off.

    python -m benchmarks.factcheck.rules DATA [--model factcheck] [FAMILY ...]

The checker is not trained again, and the network runs only on the inputs that a change alters.
"""

import argparse
from contextlib import nullcontext
from pathlib import Path
from statistics import fmean
from unittest.mock import patch

import silversmith
from benchmarks.factcheck.data import DOMAINS, development_sets
from silversmith.models.factcheck.evidence.given import NOTHING_GIVEN
from silversmith.models.factcheck.evidence.source_index import index_passages
from silversmith.models.factcheck.network.inference import judge
from silversmith.models.factcheck.verdicts import make_verdict
from silversmith.tasks.factcheck.evaluate.evaluation import assess_rows
from silversmith.tasks.factcheck.evaluate.metrics import point_measures

# For each family of rules, the name under `silversmith.models.factcheck` to replace, and its replacement.
RULES = {
    "check-worthiness": ("claims.check_worthiness._Classifier.probabilities", lambda *_: {"claim": 1}),
    "denials": ("network.span_decoding._REFUTED", float("inf")),
    "question and arithmetic": ("preprocessor.find_given", lambda *_: NOTHING_GIVEN),
    "respelling": ("preprocessor.respell_like_source", lambda text, *_, **__: text),
    "whole source": ("preprocessor.ResponsePreprocessor._fits_whole", lambda *_: False),
    "conflicting numbers": ("preprocessor.add_conflicting_lines", lambda claim, source, lines: lines),
}
FEATURES = {
    "tagger": ("network",),
    "entailment": ("entailment", "whole_entailment"),
    "new words": ("new_words", "new_share", "rarest_new_word", "new_names"),
    "numbers": ("wrong_number", "misplaced_number"),
    "fields": ("opposed_field", "unknown_field"),
}


def remembering(known):
    """Return a replacement for `judge` that keeps its results in the mapping `known`."""

    def judge_once(network, inputs):
        keys = [str(hash((*each["input_ids"], *each["matches"]))) for each in inputs]
        new = {key: each for key, each in zip(keys, inputs, strict=True) if key not in known}
        known.update(zip(new, judge(network, list(new.values())), strict=True))
        return [known[key] for key in keys]

    return judge_once


def assess(checker, sets, family=None):
    index_passages.cache_clear()
    name, replacement = RULES.get(family, (None, None))
    with patch(f"silversmith.models.factcheck.{name}", replacement) if name else nullcontext():
        return {title: assess_rows(checker, rows) for title, rows in sets.items()}


def report(title, checker, sets, assessed):
    """Print the ROC-AUC and the balanced accuracy on the seven domains, on RAGTruth and on the answers."""
    figures = {}
    for name, rows in sets.items():
        scores = [make_verdict(*each, checker.scoring, checker.threshold).score for each in assessed[name]]
        group = "Seven domains" if name in DOMAINS else name.split()[0]
        measures = point_measures([row["label"] for row in rows], scores, checker.threshold)
        figures.setdefault(group, []).append(measures)
    cells = (
        f"{group} "
        + ", ".join(
            f"{100 * fmean(each[name] for each in found):.1f}" for name in ("auc", "balanced_accuracy")
        )
        for group, found in figures.items()
    )
    print(f"{title}: {'; '.join(cells)}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("families", nargs="*", default=[*FEATURES, *RULES])
    parser.add_argument("--model", default="factcheck")
    arguments = parser.parse_args()
    checker, sets = silversmith.load(arguments.model), development_sets(arguments.data)
    with patch("silversmith.models.factcheck.checker.judge", remembering({})):
        report("everything", checker, sets, usual := assess(checker, sets))
        for family in arguments.families:
            with patch.dict(checker.scoring.weights, dict.fromkeys(FEATURES.get(family, ()), 0.0)):
                report(
                    f"no {family}",
                    checker,
                    sets,
                    usual if family in FEATURES else assess(checker, sets, family),
                )


if __name__ == "__main__":
    main()
