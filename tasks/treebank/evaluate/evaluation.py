"""Measure an audit's ranking against known errors, such as those that maintainers later fixed."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from sklearn.metrics import average_precision_score

from silversmith.errors import SilversmithError
from silversmith.infra.urls import absolute, redact
from silversmith.models.treebank.columns import ENTITIES, TREE
from silversmith.models.treebank.findings import suggested_tags
from silversmith.tasks.common.readers.opening import File, open_seekable
from silversmith.tasks.common.reports.report import Table
from silversmith.tasks.treebank.evaluate.known_errors import column_of, match_corrections

_RANKINGS = {
    "all": "All errors",
    "label": "Wrong labels",
    "head": "Wrong heads",
    "baseline": "All errors, by 1 − P(label)",
}

_TOP = 500


def read_scores(folder: str) -> pd.DataFrame:
    """Read scores.parquet from an audit's folder."""
    with open_seekable(File(f"{absolute(folder)}/scores.parquet", "scores.parquet")) as stream:
        try:
            return pq.read_table(stream).to_pandas()
        except pa.ArrowException as error:
            raise SilversmithError(
                f"{redact(folder)}/scores.parquet is damaged. Run the audit again."
            ) from error


def measure(wrong: np.ndarray, scores: pd.Series, listed: int) -> dict[str, float]:
    """Measure how well `scores` ranks the misannotated words, which the mask `wrong` marks.

    Return the precision at 100 and at 500, the average precision, and the recall at k. The argument `listed`
    is that k: the number of words that the audit listed for review.
    """
    ranked = wrong[np.argsort(-scores.to_numpy(), kind="stable")]
    return {
        "errors": int(wrong.sum()),
        "precision_at_100": float(ranked[:100].mean()),
        "precision_at_500": float(ranked[:500].mean()),
        "recall": float(ranked[:listed].sum() / wrong.sum()),
        "average_precision": float(average_precision_score(wrong, scores)),
    }


def suggestion_accuracy(scores: pd.DataFrame, found: pd.DataFrame) -> dict[str, Any] | None:
    """Measure how often the audit's suggested correction matches the gold correction.

    `found` lists the known annotation errors. Only errors that rank in the audit's top 500 words and have a
    gold label are evaluated. Return the number of such errors and the accuracy, or None if there are none.
    """
    top = scores["score"].sort_values(ascending=False, kind="stable").index[:_TOP]
    fixes = found[found.index.isin(top) & found["new_label"].notna()]
    if fixes.empty:
        return None
    words = scores.loc[fixes.index]
    if (column := column_of(scores)) != TREE:
        suggested = suggested_tags(scores)[fixes.index] if column == ENTITIES else words["suggested_label"]
        return {"errors": len(fixes), "right": float((suggested == fixes["new_label"]).mean())}
    heads = fixes["new_head"].fillna(words["head"])
    is_right = (words["suggested_label"] == fixes["new_label"]) & (words["suggested_head"] == heads)
    return {"errors": len(fixes), "right": float(is_right.mean())}


def evaluate(folder: str, corrections: str, file: str | None = None) -> dict[str, Any]:
    """Measure how well the audit in `folder` ranks the known errors that the file `corrections` lists.

    The argument `file` limits this to one of the audited files. Recall is at k, where k is the number of
    words that the audit listed for review. Wrong labels and wrong heads are also measured separately. A word
    with both errors is included in each measure.
    """
    scores = read_scores(folder)
    if file and file not in (names := scores["file"].unique().tolist()):
        raise SilversmithError(f"The audit has no file {file}. Choose from {', '.join(names[:10])}.")
    scores = scores[scores["file"] == file] if file else scores
    found, unmatched = match_corrections(scores, corrections)
    wrong, listed = scores.index.isin(found.index), int(scores["candidate"].sum())
    rankings = {"all": (wrong, scores["score"])}
    if column_of(scores) == TREE:
        for kind, other in (("label", "head"), ("head", "label")):
            rankings[kind] = scores.index.isin(found.index[found["kind"] != other]), scores[f"{kind}_score"]
    rankings["baseline"] = wrong, 1 - scores["label_probability"]
    measured = {
        name: measure(errors, order, listed) for name, (errors, order) in rankings.items() if errors.any()
    }
    result = {"words": len(scores), "candidates": listed, "unmatched": unmatched, **measured}
    return result | {"suggestions": suggestion_accuracy(scores, found)}


def evaluation_table(result: dict[str, Any]) -> Table:
    """Format an audit's precision and recall as a table, with a row for each kind of error and a baseline."""
    rows = [
        [
            title,
            f"{result[name]['errors']:,}",
            *(f"{value:.3f}" for key, value in result[name].items() if key != "errors"),
        ]
        for name, title in _RANKINGS.items()
        if name in result
    ]
    note = f"Recall is within the top {result['candidates']:,} of {result['words']:,} words."
    if first := result["suggestions"]:
        note += f" Of the {first['errors']} errors in the top {_TOP}, {first['right']:.0%} get the right fix."
    if result["unmatched"]:
        note += f" {result['unmatched']:,} corrections are about no audited word, and are left out."
    return Table(
        "The audit against known errors", ["Ranking", "Errors", "P@100", "P@500", "Recall", "AP"], rows, note
    )
