"""Run each `paper` profile from start to end, with its real encoder and two steps of training.

    python -m benchmarks.paper_profiles DATA [factcheck keyphrases retrieval treebank]

This shows that they run, and nothing of how well they learn. T5 stands in for Marian, and spaCy for benepar.
"""

import argparse
import tempfile
from pathlib import Path

from benchmarks.harness import platform, timed

BRIEFLY = {"profile": "paper", "max_steps": 2}


def factcheck(data, scratch):
    from silversmith.flows.factcheck import TrainConfig, train

    return train(
        TrainConfig(
            articles=[str(data / "news/cnn_train.jsonl.gz")],
            max_articles=100,
            languages=["de", "fr"],
            translator_out="google-t5/t5-small",
            translator_back="google/flan-t5-small",
            validation_claims=40,
            **BRIEFLY,
        )
    )


def keyphrases(data, scratch):
    from silversmith.flows.keyphrases import TrainConfig, train

    documents = [str(data / "keyphrases/inspec/train.jsonl.gz")]
    return train(
        TrainConfig(documents=documents, max_documents=500, candidates="chunks", processes=2, **BRIEFLY)
    )


def retrieval(data, scratch):
    from silversmith.flows.retrieval import TrainConfig, train

    return train(
        TrainConfig(
            papers=[str(data / "papers/acl")],
            min_documents=2,
            pretraining_steps=1,
            validation_triplets=16,
            processes=2,
            splits=4,
            **BRIEFLY,
        )
    )


def treebank(data, scratch):
    from silversmith.flows.treebank import AuditConfig, audit

    return audit(AuditConfig(files=[str(data / "treebanks/fr_gsd/old.conllu")], out=scratch, profile="paper"))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (factcheck, keyphrases, retrieval, treebank)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", default=list(parts))
    arguments = parser.parse_args()
    with platform(), tempfile.TemporaryDirectory() as scratch:
        for name in arguments.parts:
            outcome, seconds = timed(parts[name], arguments.data, scratch)
            print(f"{name}: {seconds:.0f} s\n{outcome.summary}", flush=True)
