"""Score a trained checker on claims that people labelled.

python -m benchmarks.factcheck.quality DATA [dev|test] [--model factcheck]

Use `dev` to choose a recipe. Run `test` once, for the published figures.
"""

import argparse
from dataclasses import replace
from pathlib import Path
from statistics import fmean

import silversmith
from benchmarks.factcheck.data import labelled
from benchmarks.harness import show
from silversmith.tasks.common.reports import terminal
from silversmith.tasks.factcheck.evaluate.evaluation import evaluate
from silversmith.tasks.factcheck.evaluate.report import evaluation_tables

SETS = {
    "dev": ("ragtruth_dev", "wice_dev", "factcc_val", "aggrefact_xsum_val", "aggrefact_cnndm_val"),
    "test": ("ragtruth_test", "wice_test", "factcc_test", "falke_pairs"),
}


def means_of_tasks(result):
    scorers = [name for name in ("model", "start", "new_words", "baseline") if getattr(result, name)]
    rows = [
        [
            measure,
            *(
                f"{100 * fmean(task[name][measure] for task in result.groups.values()):.1f}"
                for name in scorers
            ),
        ]
        for measure in ("auc", "balanced_accuracy", "f1")
    ]
    show("The mean of the tasks", ["Measure", *scorers], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("split", choices=SETS, nargs="?", default="dev")
    parser.add_argument("--model", default="factcheck")
    parser.add_argument("--only", help="Run only the sets whose name contains this.", default="")
    parser.add_argument("--no-start", action="store_true", help="Skip the pretrained baseline.")
    parser.add_argument("--float32", action="store_true", help="Do not run the network in 8 bits.")
    arguments = parser.parse_args()
    data, checker = arguments.data, silversmith.load(arguments.model)
    checker.int8 &= not arguments.float32
    for name in (name for name in SETS[arguments.split] if arguments.only in name):
        result = evaluate(checker, labelled(data, name), start=not arguments.no_start)
        terminal.show(*evaluation_tables(name, result, by="task" if result.groups else None))
        if result.groups:
            means_of_tasks(result)
        if name == "factcc_test":
            calibrated = replace(checker)
            evaluate(calibrated, labelled(data, "factcc_val"), tune=True, calibrate=True, start=False)
            result = evaluate(calibrated, labelled(data, name), start=False)
            terminal.show(*evaluation_tables(f"{name}, calibrated on factcc_val", result))
