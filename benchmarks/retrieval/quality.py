"""Measure nDCG@10 on five collections' test queries, and what training and each source of triplets add.

python -m benchmarks.retrieval.quality DATA [fast] [best] [training] [float32] [matcher] [sources] [growth]
"""

import argparse
import tempfile
from functools import partial
from pathlib import Path
from statistics import fmean

from pytrec_eval import RelevanceEvaluator

from benchmarks.harness import platform, show
from benchmarks.retrieval.parts import Parts, indexed
from silversmith.tasks.retrieval.evaluate.beir import read_split

COLLECTIONS = ("scifact", "nfcorpus", "cranfield", "csfcube", "acm-cr")
SOURCES = {
    "untrained": {"crops": 0, "max_steps": 1, "table_learning_rate": 1e-12},
    "titles": {"sources": ["title"], "crops": 0},
    "titles and citing sentences": {"sources": ["title", "citation_context"], "crops": 0},
    "titles and co-citations": {"sources": ["title", "co_citation"], "crops": 0},
    "all three": {"crops": 0},
    "all three, and crops": {},
}


def measured(index, folder, split="test"):
    """Return each ranking method's nDCG@10 and Recall@100, formatted as a table's cells."""
    judged, cells = read_split(str(folder), split), []
    for method in index.collection.methods:
        rankings = zip(judged.queries, index.rank(judged.queries.values(), 101, method=method), strict=True)
        run = {
            query: {paper: score for paper, score in hits if paper != judged.own.get(query)}
            for query, hits in rankings
        }
        scored = RelevanceEvaluator(judged.qrels, {"ndcg_cut.10", "recall.100"}).evaluate(run)
        means = (
            fmean(scored.get(query, {}).get(name, 0) for query in run)
            for name in ("ndcg_cut_10", "recall_100")
        )
        cells.append(", ".join(f"{mean:.3f}" for mean in means))
    return cells


def adapted(data, scratch, model):
    """Measure a model that is adapted to each collection. `best` skips ACM-CR, which would take hours."""
    for name in COLLECTIONS[: None if model == "fast" else -1]:
        folder = data / "retrieval" / name
        print(
            model,
            name,
            *measured(indexed(folder, model, scratch / f"{name}-{model}"), folder),
            sep="   ",
            flush=True,
        )


def training(data, scratch):
    """Measure the transformer, the static embeddings and their blend, before and after training."""
    rows = []
    for name in COLLECTIONS[:2]:
        folder = data / "retrieval" / name
        parts = Parts(indexed(folder, "best", scratch / f"{name}-best"), folder, "test")
        alone = partial(parts.ndcg, 1, parts.encoder.scoring.beta)
        figures = [alone(table_share=0), alone(table_share=1), alone()]
        parts.use_untrained_embeddings()
        rows.append([name, *(f"{figure:.3f}" for figure in (*figures, alone(table_share=1), alone()))])
    show("nDCG@10", ["", "Transformer", "Table", "Blend", "Table at step 0", "Blend at step 0"], rows)


def float32(data, scratch):
    """Measure `best` with documents encoded in float32, to compare with the default of 8 bits."""
    for name in COLLECTIONS[:2]:
        folder = data / "retrieval" / name
        index = indexed(folder, "best", scratch / f"{name}-float32", precision="float32")
        print("float32", name, *measured(index, folder), sep="   ", flush=True)


def matcher(data, scratch):
    """Train the sparse matcher on SciFact, and measure it without pruning and with pruning."""
    model = trained("matcher", folder := data / "retrieval" / "scifact", head="matcher")
    for share in (1, 0.7):
        index = indexed(folder, model, scratch / f"matcher-{share}", prune=share)
        postings = sum(len(segment.vectors.documents) for segment in index.collection.segments)
        print("matcher", share, *measured(index, folder), f"{postings:,} postings", sep="   ", flush=True)


def trained(name, papers, head="table", **settings):
    """Train and register a model, and return its name and version."""
    from silversmith.flows.retrieval import TrainConfig, train

    outcome = train(TrainConfig(papers=[str(papers)], head=head, name=name, **settings))
    return f"{name}/{outcome.model.version}"


def sources(data, scratch):
    """Train static embeddings on ScisummNet with each source of triplets, and search ACM-CR with them."""
    folder = data / "retrieval" / "acm-cr"
    for name, settings in SOURCES.items():
        model = trained("sources", data / "papers" / "acl", **settings)
        print(name, *measured(indexed(folder, model, scratch / "sources"), folder), sep="   ", flush=True)


def growth(data, scratch):
    """Compare static embeddings trained on ScisummNet, grown on NFCorpus, and trained on NFCorpus alone."""
    folder, old = data / "retrieval" / "nfcorpus", trained("sources", data / "papers" / "acl")
    models = {"old": old, "grown": trained("grown", folder, grow=old), "new": trained("new", folder)}
    for name, model in models.items():
        print(
            name, *measured(indexed(folder, model, scratch / "growth"), folder, "dev"), sep="   ", flush=True
        )


if __name__ == "__main__":
    parts = {model: partial(adapted, model=model) for model in ("fast", "best")}
    parts |= {part.__name__: part for part in (training, float32, matcher, sources, growth)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--indexes", type=Path, help="Keep the indexes in this folder, for the next run.")
    arguments = parser.parse_args()
    print("The columns are BM25, the model alone, and their hybrid.")
    with platform(), tempfile.TemporaryDirectory() as temporary:
        for part in arguments.parts:
            parts[part](arguments.data, arguments.indexes or Path(temporary))
