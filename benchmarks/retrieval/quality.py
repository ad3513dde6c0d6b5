"""Measure nDCG@10 on five collections' test queries, and what `--grow` adds.

python -m benchmarks.retrieval.quality DATA [fast] [best] [growth]
"""

from functools import partial
from statistics import fmean

from pytrec_eval import RelevanceEvaluator

from benchmarks.retrieval.command import index_folder, parser_for
from benchmarks.retrieval.parts import indexed, trained
from silversmith.tasks.retrieval.evaluate.beir import read_split

COLLECTIONS = ("scifact", "nfcorpus", "cranfield", "csfcube", "acm-cr")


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


def growth(data, scratch):
    """Compare static embeddings trained on ScisummNet, grown on NFCorpus, and trained on NFCorpus alone."""
    folder, old = data / "retrieval" / "nfcorpus", trained("old", data / "papers" / "acl")
    models = {"old": old, "grown": trained("grown", folder, grow=old), "new": trained("new", folder)}
    for name, model in models.items():
        print(
            name, *measured(indexed(folder, model, scratch / "growth"), folder, "dev"), sep="   ", flush=True
        )


if __name__ == "__main__":
    parts = {model: partial(adapted, model=model) for model in ("fast", "best")}
    parts["growth"] = growth
    arguments = parser_for(__doc__, parts).parse_args()
    print("The columns are BM25, the model alone, and their hybrid.")
    with index_folder(arguments) as scratch:
        for part in arguments.parts:
            parts[part](arguments.data, scratch)
