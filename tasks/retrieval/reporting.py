"""Training, evaluation and hits as tables, charts and examples."""

from collections.abc import Mapping
from itertools import islice
from typing import Any

from silversmith.tasks.reports import Curve, Example, Passage, Report, Table, history_table
from silversmith.tasks.retrieval.evaluation import MEASURES

_NAMES = {"bm25": "BM25", "casper": "CASPER", "casper++": "CASPER++"}
_LEARNED = ("casper", "casper++")
_PARTS_SHOWN = 8


def joined(title: str, *reports: Report) -> Report:
    return Report(
        title,
        [table for report in reports for table in report.tables],
        [curve for report in reports for curve in report.curves],
        {name: examples for report in reports for name, examples in report.examples.items()},
    )


def training_report(
    history: Mapping[str, Any], pretraining: Mapping[str, Any] | None
) -> tuple[Report, dict[str, float]]:
    scores = dict(history["validation"])
    metrics = {"mrr": scores[history["best_step"]], "mrr_before_training": scores[0]}
    note = f"MRR on held-back triplets went from {scores[0]:.3f} to {metrics['mrr']:.3f}."
    curves = [Curve("Loss", history["losses"]), Curve("MRR on held-back triplets", history["validation"])]
    if pretraining:
        curves.insert(0, Curve("Masked-language loss", pretraining["losses"]))
    return Report("", [history_table(history, note)], curves), metrics


def evaluation_report(result: Mapping[str, Any], prefix: str = "") -> tuple[Report, dict[str, float]]:
    methods = result["methods"]
    rows = [
        [_NAMES[method], *(f"{each[name]:.3f}" for name in MEASURES.values())]
        for method, each in methods.items()
    ]
    note = f"{result['queries']:,} {result['split']} queries over {result['documents']:,} documents."
    if scoring := result.get("scoring"):
        note += f" Beta is {scoring['beta']:g}" + (
            f", and the mix {scoring['mix']:g}." if scoring["fusion"] != "sum" else "."
        )
    tables, curves = (
        [Table("Search quality", ["Method", "nDCG@10", "Recall@100", "Recall@1000"], rows, note)],
        [],
    )
    metrics = {
        f"{prefix}{method.replace('++', '_plus')}_{name}": each[name]
        for method, each in methods.items()
        for name in MEASURES.values()
    }
    if scoring:

        def quality(point: Mapping[str, Any]) -> list[str]:
            return [f"{point[method]['ndcg_at_10']:.3f}" for method in _LEARNED]

        betas = [[f"{point['beta']:g}", *quality(point)] for point in result["betas"]]
        alphas = [
            [
                f"{one['alpha']:g}",
                *quality(one),
                f"{one['megabytes']:.1f}",
                f"{one['casper']['milliseconds']:.2f}",
            ]
            for one in result["alphas"]
        ]
        tables.append(Table("nDCG@10 by the concepts' weight", ["Beta", "CASPER", "CASPER++"], betas))
        columns = ["Alpha (--prune)", "CASPER", "CASPER++", "Index MB", "ms a query"]
        tables.append(
            Table("nDCG@10 by pruning", columns, alphas, "The times are CASPER's, for an encoded query.")
        )
        points = {_NAMES[method]: [(one, one[method]) for one in result["alphas"]] for method in _LEARNED}
        latency = {
            name: [(own["milliseconds"], own["ndcg_at_10"]) for _, own in each]
            for name, each in points.items()
        }
        size = {
            name: [(one["megabytes"], own["ndcg_at_10"]) for one, own in each]
            for name, each in points.items()
        }
        curves = [
            Curve("nDCG@10 against latency", latency, "ms"),
            Curve("nDCG@10 against index size", size, "MB"),
        ]
    return Report("Search evaluation", tables, curves), metrics


def hit_example(rank: int, hit: Mapping[str, Any]) -> Example:
    passages = []
    for kind in ("words", "concepts"):
        if parts := [
            f"{name} {part:.2f}" for name, part in islice(hit[kind].items(), _PARTS_SHOWN) if part >= 0.005
        ]:
            rest = sum(list(hit[kind].values())[len(parts) :])
            passages.append(
                Passage(kind, [(" · ".join(parts + [f"others {rest:.2f}"] * (rest >= 0.005)), "")])
            )
    return Example(f"{rank}. {hit['title']}", "good", f"score {hit['score']:.3f} · id {hit['id']}", passages)
