"""The reports of `retrieval evaluate` and `retrieval train`: tables and charts of search quality."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from silversmith.infra.terminal import counted
from silversmith.models.retrieval.search.methods import BM25, TITLES
from silversmith.models.training.objective import History
from silversmith.tasks.common.reports.conclusions import (
    BaselineComparison,
    Conclusion,
    lost_training,
    training_warnings,
)
from silversmith.tasks.common.reports.report import Curve, Report, Table, history_curves, history_table
from silversmith.tasks.retrieval.evaluate.evaluation import Figures, SearchQuality
from silversmith.tasks.retrieval.evaluate.metrics import METRICS

if TYPE_CHECKING:
    from silversmith.tasks.common.training.trainer import Trained
    from silversmith.tasks.retrieval.train.validation import ValidationMrrs

_SEARCH = "search with the model"


def _conclusion(history: History, measured: Conclusion, mrrs: "ValidationMrrs") -> Conclusion:
    held_out = ("MRR", mrrs.triplets, "held-out triplets")
    standings = [
        *measured.standings,
        BaselineComparison(*held_out, mrrs.together, {"BM25 alone": mrrs.bm25}, False, _SEARCH),
    ]
    lost, gain = lost_training(history), history.best_score - history.validation[0]
    lines = [] if lost else [f"Training added {gain:.3f} to the MRR of the part that it trains, used alone."]
    warnings = training_warnings(history)
    if not measured.standings:
        warnings.append(
            "These figures come from mined triplets alone, and no real query. Give --eval a judged benchmark."
        )
    return Conclusion(standings, lines, warnings, alarm=lost)


def training_report(
    data: Sequence[Report],
    masked: "Trained | None",
    trained: "Trained",
    quality: SearchQuality | None,
    mrrs: "ValidationMrrs",
) -> Report:
    """Build the report of `retrieval train`, which covers the data, the training and any benchmark.

    `data` has the reports on the keyphrase vocabulary and the training triplets, if this run made them.
    `masked` is the result of masked-language pretraining, if there was any.
    """
    history = trained.history
    metrics = {"mrr": history.best_score, "mrr_before_training": history.validation[0]}
    metrics |= {"mrr_with_bm25": mrrs.together, "bm25_mrr": mrrs.bm25}
    curves = history_curves(history, "MRR on held-out triplets")
    histories = {("", "validation_mrr"): history}
    if masked:
        curves.insert(0, Curve("Masked-language loss", masked.history.loss_curve()))
        histories["masked_", "validation_score"] = masked.history
    measured = evaluation_report(quality, "eval_") if quality else Report("")
    parts = [*data, Report("", [history_table(history)], curves), measured]
    return Report(
        "Search encoder training",
        [table for part in parts for table in part.tables],
        [curve for part in parts for curve in part.curves],
        {name: examples for part in parts for name, examples in part.examples.items()},
        metrics={**metrics, **measured.metrics},
        histories=histories,
        conclusion=_conclusion(history, measured.conclusion, mrrs),
    )


def _sweeps(quality: SearchQuality) -> tuple[list[Table], list[Curve]]:
    """Return tables and charts of how nDCG@10 varies with two settings.

    One is beta, the weight of the keyphrase dimensions in the model's score. The other is how much a sparse
    model's vectors are pruned.
    """
    _, alone, hybrid = quality.methods
    titles = [TITLES[alone], TITLES[hybrid]]

    def ndcgs(figures: Figures) -> list[str]:
        return [f"{figures[method]['ndcg_at_10']:.3f}" for method in (alone, hybrid)]

    def curve(title: str, axis: str, x_of: Callable[[float, str], float]) -> Curve:
        lines = {
            TITLES[method]: [
                (x_of(alpha, method), figures[method]["ndcg_at_10"])
                for alpha, figures in quality.alphas.items()
            ]
            for method in (alone, hybrid)
        }
        return Curve(f"nDCG@10 against {title}", lines, axis)

    betas = [[f"{beta:g}", *ndcgs(figures)] for beta, figures in quality.betas.items()]
    alphas = [
        [
            f"{alpha:g}",
            *ndcgs(figures),
            f"{quality.megabytes[alpha]:.1f}",
            f"{figures[alone]['milliseconds']:.2f}",
        ]
        for alpha, figures in quality.alphas.items()
    ]
    columns = ["Alpha (--prune)", *titles, "Index MB", "ms a query"]
    tables = [
        Table("nDCG@10 by the concepts' weight", ["Beta", *titles], betas),
        Table("nDCG@10 by pruning", columns, alphas, "The times are CASPER's, for an encoded query."),
    ]
    if not alphas:
        return tables[:1], []
    return tables, [
        curve("latency", "ms", lambda alpha, method: quality.alphas[alpha][method]["milliseconds"]),
        curve("index size", "MB", lambda alpha, method: quality.megabytes[alpha]),
    ]


def _query_count(quality: SearchQuality) -> str:
    return counted(quality.queries, f"{quality.split} query", f"{quality.split} queries")


def _search_conclusion(quality: SearchQuality, model: str) -> Conclusion:
    lines = [f"Model: {model}."] if model else []
    ndcgs = {method: figures["ndcg_at_10"] for method, figures in quality.methods.items()}
    if len(ndcgs) == 1:
        return Conclusion(lines=[f"BM25's nDCG@10 on {_query_count(quality)}: {ndcgs[BM25]:.3f}.", *lines])
    queries = (quality.queries, f"{quality.split} queries")
    bm25, *_, hybrid = ndcgs.values()
    search = _SEARCH if quality.scoring else "search with the citations"
    return Conclusion(
        [BaselineComparison("nDCG@10", *queries, hybrid, {"BM25 alone": bm25}, False, search)], lines
    )


def evaluation_report(quality: SearchQuality, prefix: str = "", model: str = "") -> Report:
    """Report the nDCG@10 and recall of each ranking method. `prefix` is put before each metric's name.

    `model` is the model's name to show. The report of a training leaves it empty, because the new model is
    not registered yet.
    """
    rows = [
        [TITLES[method], *(f"{figures[name]:.3f}" for name in METRICS)]
        for method, figures in quality.methods.items()
    ]
    note = f"{_query_count(quality)} over {counted(quality.documents, 'document')}."
    if scoring := quality.scoring:
        note += f" Beta is {scoring.beta:g}" + (
            f", and the mix {scoring.mix:g}." if scoring.fusion != "sum" else "."
        )
    if unknown := quality.unknown:
        note += (
            f" Warning: the corpus lacks {len(unknown):,} of the relevant documents: "
            f"{', '.join(unknown[:5])}{', …' * (len(unknown) > 5)}."
        )
    table = Table("Search quality", ["Method", "nDCG@10", "Recall@100", "Recall@1000"], rows, note)
    metrics = {
        f"{prefix}{method.replace('++', '_plus')}_{name}": figures[name]
        for method, figures in quality.methods.items()
        for name in METRICS
    }
    metrics[f"{prefix}unknown_documents"] = len(unknown)
    tables, curves = _sweeps(quality) if scoring else ([], [])
    conclusion = _search_conclusion(quality, model)
    return Report("Search evaluation", [table, *tables], curves, metrics=metrics, conclusion=conclusion)
