"""Measure the sparse head's training and encoding beside a peer's. It needs a registered model `matcher`.

silversmith retrieval train DATA/retrieval/scifact --head matcher --name matcher
python benchmarks/retrieval_sparse.py DATA [step] [encode]
"""

import argparse
import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import torch

import silversmith
from harness import peak_megabytes, timed
from silversmith.models.retrieval.losses import Contrastive, LossWeights
from silversmith.tasks.common.reading.records import Request, read_all
from silversmith.tasks.retrieval.benchmarks import read_benchmark
from silversmith.tasks.retrieval.layouts import documents_of

MINILM = "sentence-transformers/all-MiniLM-L6-v2"


def corpus(folder):
    benchmark = read_benchmark(str(folder))
    rows = read_all([benchmark.corpus], documents_of(Request()))
    return [(row["title"] or "", row["text"] or "") for row in rows], list(benchmark.test.queries.values())


def splade():
    """Its head is untrained, which costs what a trained one does."""
    from sentence_transformers import SparseEncoder
    from sentence_transformers.sparse_encoder.models import MLMTransformer, SpladePooling

    return SparseEncoder(
        modules=[MLMTransformer(MINILM, max_seq_length=256), SpladePooling("max")], device="cpu"
    )


def steps(whose, columns):
    """Runs in a process of its own. Gives the seconds of its second step, and its peak memory."""
    if whose == "ours":
        encoder = silversmith.load("matcher")
        loss = Contrastive(encoder.network, LossWeights(1, 2, 3e-4, 1e-4))
        encoder.network.freeze_embeddings(True)
        roles = ("query", "positive", "negative")
        rows = [
            dict(zip(roles, map(encoder.reader.ids, row), strict=True)) for row in zip(*columns, strict=True)
        ]
        arguments = (loss.collate(rows) | {"progress": torch.ones(())},)
    else:
        from sentence_transformers.sparse_encoder.losses import SparseMultipleNegativesRankingLoss, SpladeLoss

        model = splade()
        loss = SpladeLoss(model, SparseMultipleNegativesRankingLoss(model), 1e-4, 3e-4)
        arguments = ([model.tokenize(column) for column in columns], None)
    optimizer = torch.optim.AdamW(
        [one for one in loss.train().parameters() if one.requires_grad], 2e-5, fused=True
    )

    def step():
        value = loss(*arguments)
        (sum(value.values()) if isinstance(value, dict) else value).backward()
        optimizer.step()
        optimizer.zero_grad()

    step()
    return timed(step)[1], peak_megabytes()


def training(data):
    titles, abstracts = zip(*corpus(data / "scifact")[0][:32], strict=True)
    for whose in ("ours", "SparseEncoder"):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            columns = [list(column) for column in (titles[:16], abstracts[:16], abstracts[16:])]
            print(
                "{}: {:.1f} s a step, {:.0f} MB".format(whose, *pool.submit(steps, whose, columns).result()),
                flush=True,
            )


def encoding(data):
    texts = [" ".join(document) for document in corpus(data / "scifact")[0][:48]]
    encoder, peer = silversmith.load("matcher"), splade()
    ways = {
        "int8": lambda some: encoder.vectors(some, "int8"),
        "float32": encoder.vectors,
        "SparseEncoder": lambda some: peer.encode(some, batch_size=16, max_active_dims=512),
    }
    for name, encode in ways.items():
        encode(texts[:4])
        print(f"{name}: {len(texts) / timed(encode, texts)[1]:.1f} documents a second", flush=True)


if __name__ == "__main__":
    parts = {"step": training, "encode": encoding}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", default=list(parts))
    arguments = parser.parse_args()
    for part in arguments.parts:
        parts[part](arguments.data / "retrieval")
