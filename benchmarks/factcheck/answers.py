"""Measure on model-written texts which sentences a checker skips, and how it locates and corrects errors.

python -m benchmarks.factcheck.answers [--model factcheck]
"""

import argparse
import json
from collections import Counter

import silversmith
from benchmarks.factcheck.data import MODEL_WRITTEN
from benchmarks.harness import show
from silversmith.models.factcheck.claims.statements import split_statements
from silversmith.models.text.spans import overlaps


def skipped_sentences():
    rows = [line.split("\t") for line in (MODEL_WRITTEN / "sentences.tsv").read_text().splitlines()]
    totals = Counter(label for label, _ in rows)
    skipped = Counter(
        label
        for label, text in rows
        if all(each.is_denied or not each.text for each in split_statements(text))
    )
    show("Sentences", ["Kind", "Skipped", "Of"], [[label, skipped[label], totals[label]] for label in totals])


def answers(checker):
    rows = list(map(json.loads, (MODEL_WRITTEN / "answers.jsonl").read_text().splitlines()))
    right, totals = Counter(), Counter()

    def count(name, is_right):
        right[name] += is_right
        totals[name] += 1

    for row, verdict in zip(rows, checker.check_many(rows), strict=True):
        for name in (f"Verdicts on {row['label']} answers", f"Verdicts: {row['kind']}"):
            count(name, verdict.label == row["label"])
        if verdict.label == row["label"] == "INCORRECT":
            hits = [
                each
                for each in verdict.errors
                if any(overlaps(each.span, span) for span in row["error_spans"])
            ]
            count("Errors located", bool(hits))
            if "correction" in row:
                count("Corrections given where one is due", any(each.correction for each in hits))
            for given in (each.correction for each in hits if each.correction and "correction" in row):
                count("Those that match the label", given in row["correction"] or row["correction"] in given)
    show("Answers", ["", "Right", "Of"], [[name, right[name], totals[name]] for name in sorted(totals)])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="factcheck")
    skipped_sentences()
    answers(silversmith.load(parser.parse_args().model))
