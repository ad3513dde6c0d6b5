"""Measure the speed of claim synthesis, beside a baseline that runs spaCy's whole pipeline.

python -m benchmarks.factcheck.synthesis DATA
"""

import argparse
import time
from pathlib import Path

from threadpoolctl import threadpool_limits

from benchmarks.harness import own_home
from silversmith.flows.configs.factcheck import TrainConfig
from silversmith.infra.english import english
from silversmith.tasks.common.readers.records import read_all
from silversmith.tasks.common.readers.request import request_for
from silversmith.tasks.factcheck.data.article_claims import transform
from silversmith.tasks.factcheck.data.sentences import sample


def speed(config, articles):
    """Print both rates. The baseline makes no edits: it only parses each article and each edited claim."""
    articles, whole_pipeline = articles[::10], english()
    english("lemmatizer")
    started = time.process_time()
    sampled = sample.function(articles, config.sentences_per_article, config.seed)
    made = list(transform.function(sampled, config))
    ours, started = len(articles) / (time.process_time() - started), time.process_time()
    for article in made:
        whole_pipeline(article["text"])
        for claim in article["claims"]:
            if claim["transformation"] != "none":
                whole_pipeline(claim["claim"])
    theirs = len(articles) / (time.process_time() - started)
    print(f"articles per core-second: {ours:.1f}; baseline: {theirs:.1f}; {ours / theirs:.1f} times as fast")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    arguments = parser.parse_args()
    names = ("cnn_train", "mixed_train", "cnn_val")
    config = TrainConfig(articles=[str(arguments.data / "news" / f"{name}.jsonl.gz") for name in names])
    articles = read_all(config.articles, request_for(config))
    # A worker has one thread. More would add their busy-waiting to the measured CPU time.
    with own_home(), threadpool_limits(1):
        speed(config, articles)
