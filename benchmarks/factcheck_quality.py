"""Score a trained checker on claims that people labelled, and on fresh synthetic ones.

python benchmarks/factcheck_quality.py DATA [--model factcheck]
"""

import argparse
from pathlib import Path

import pandas as pd

import silversmith
from silversmith.flows.configs.factcheck import TrainConfig
from silversmith.tasks.common.reading.records import read_all, request_for
from silversmith.tasks.common.reporting.terminal import show
from silversmith.tasks.common.training.holdout import Split
from silversmith.tasks.factcheck.evaluation import evaluate
from silversmith.tasks.factcheck.pairs import Labelled, read_labelled
from silversmith.tasks.factcheck.reporting import evaluation_table
from silversmith.tasks.factcheck.sampling import sample
from silversmith.tasks.factcheck.splitting import balanced, split_claims
from silversmith.tasks.factcheck.synthesis import transform

SETS = ("factcc_test", "aggrefact_cnndm_val", "aggrefact_xsum_val", "falke_pairs")


def synthetic(config):
    """Claims from articles that played no part in training or validation."""
    articles = read_all(config.articles, request_for(config))
    sampled = sample.function(articles, config.sentences_per_article, config.seed)
    claims = list(split_claims.function(transform.function(sampled, config), Split(1), config.seed))
    kept = zip(claims, balanced(pd.DataFrame(claims).rename(columns={"stratum": "key"})), strict=True)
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
        show(evaluation_table(name, evaluate(checker, labelled)))
    show(evaluation_table("synthetic, from unseen articles", evaluate(checker, synthetic(config))))
