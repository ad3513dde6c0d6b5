"""Measure claim synthesis: its speed beside the obvious way, its scaling, and its workers' memory.

python benchmarks/synthesis.py DATA [speed] [scaling]
"""

import argparse
import json
import os
import tempfile
import time
from pathlib import Path

from harness import in_flow, own_home, peak_megabytes, timed
from silversmith.flows.configs.factcheck import TrainConfig
from silversmith.infra.engine import Device
from silversmith.infra.english import english
from silversmith.tasks.common.reading.records import read_all, request_for
from silversmith.tasks.factcheck.sampling import sample
from silversmith.tasks.factcheck.synthesis import transform


def speed(config, articles):
    """The baseline only parses: each article, then each claim that was edited. It makes no edits."""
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


def warm_up():
    import dask.dataframe  # noqa: F401

    import silversmith.tasks.factcheck.splitting  # noqa: F401

    english("lemmatizer")


def run(config, articles, workers):
    """The seconds that all the stages take on started workers, and the largest worker's peak in MB."""
    from silversmith.flows.factcheck import make_claims
    from silversmith.infra.engine import cluster

    with tempfile.TemporaryDirectory() as scratch, cluster.connect(workers) as client:
        file = Path(scratch, "articles.jsonl")
        file.write_text("".join(json.dumps(article) + "\n" for article in articles))
        client.run(warm_up)
        config = config.model_copy(update={"articles": [str(file)]})
        seconds = in_flow(scratch, client, lambda: timed(make_claims, config, Device())[1])
        return seconds, max(map(peak_megabytes, client.run(os.getpid).values()))


def scaling(config, articles):
    (one, _), (two, large) = (run(config, articles[:2000], workers) for workers in (1, 2))
    print(f"2,000 articles: {one:.0f} s on one worker, {two:.0f} s on two; {one / two:.2f} times as fast")
    _, small = run(config, articles[:200], 2)
    print(
        f"worker's peak: {small:.0f} MB at 200 articles, {large:.0f} MB at 2,000 ({large / small - 1:+.0%})"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", default=["speed", "scaling"])
    arguments = parser.parse_args()
    names = ("cnn_train", "mixed_train", "cnn_val")
    config = TrainConfig(articles=[str(arguments.data / "news" / f"{name}.jsonl.gz") for name in names])
    articles = read_all(config.articles, request_for(config))
    with own_home():
        for part in arguments.parts:
            {"speed": speed, "scaling": scaling}[part](config, articles)
