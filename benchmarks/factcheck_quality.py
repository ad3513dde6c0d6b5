"""Score a trained checker on claims that people labelled, and on fresh synthetic ones.

python benchmarks/factcheck_quality.py DATA [--model factcheck]
"""

import argparse
from collections import Counter
from pathlib import Path

import pandas as pd

import silversmith
from silversmith.flows.configs.factcheck import TrainConfig
from silversmith.flows.inputs import request_for, settings_for
from silversmith.tasks.factcheck.evaluation import evaluate
from silversmith.tasks.factcheck.pairs import Labelled, read_labelled
from silversmith.tasks.factcheck.reporting import evaluation_table
from silversmith.tasks.factcheck.sampling import Sampling, sample_sentences
from silversmith.tasks.factcheck.splitting import balanced, split_claims
from silversmith.tasks.factcheck.synthesis import Recipe, transform
from silversmith.tasks.holdout import Split
from silversmith.tasks.reading.records import read_all
from silversmith.tasks.terminal import show_table

SETS = ("factcc_test", "aggrefact_cnndm_val", "aggrefact_xsum_val", "falke_pairs")


def synthetic(config):
    """Claims from articles that played no part in training or validation."""
    dropped, articles = Counter(), read_all(config.articles, request_for(config))
    sampled = sample_sentences(articles, settings_for(Sampling, config), dropped)
    claims = list(
        split_claims(transform(sampled, settings_for(Recipe, config), dropped), Split(1, 0), dropped)
    )
    kept = zip(claims, balanced(pd.DataFrame(claims)), strict=True)
    return Labelled([claim | {"label": claim["label"] == "CORRECT"} for claim, keep in kept if keep])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", default="factcheck")
    arguments = parser.parse_args()
    checker = silversmith.load(arguments.model)
    config = TrainConfig(articles=[str(arguments.data / "news" / "kaggle_train.jsonl.gz")])
    for name in SETS:
        labelled = read_labelled(str(arguments.data / "factcheck" / f"{name}.jsonl.gz"), request_for(config))
        show_table(evaluation_table(name, evaluate(checker, labelled)))
    show_table(evaluation_table("synthetic, from unseen articles", evaluate(checker, synthetic(config))))
