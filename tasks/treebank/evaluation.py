"""Measure an audit against the corrections that a treebank's maintainers made."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from sklearn.metrics import average_precision_score

from silversmith.errors import SilversmithError
from silversmith.infra.urls import absolute, redact
from silversmith.tasks.common.reading.fields import ID, Field, Unusable, as_text
from silversmith.tasks.common.reading.files import File, open_seekable
from silversmith.tasks.common.reading.records import Request, read_all
from silversmith.tasks.common.reporting.reports import Table
from silversmith.tasks.treebank.decisions import as_number

_RANKINGS = {
    "all": "All errors",
    "label": "Wrong labels",
    "head": "Wrong heads",
    "baseline": "All errors, by 1 − P(label)",
}


def _as_kind(value: Any) -> str:
    if (kind := str(value).strip().lower()) not in ("label", "head", "both"):
        raise Unusable(f"is {kind[:20]!r}: use label, head or both")
    return kind


def _as_name(value: Any) -> str:
    return as_text(value).strip()


_REQUEST = Request(
    (
        ID,
        Field("sent_id", convert=_as_name),
        Field("token_id", convert=as_number),
        Field("kind", convert=_as_kind),
        Field("file", convert=_as_name, required=False),
    )
)


def _scores(folder: str) -> pd.DataFrame:
    with open_seekable(File(f"{absolute(folder)}/scores.parquet", "scores.parquet")) as stream:
        try:
            return pq.read_table(stream).to_pandas()
        except pa.ArrowException as error:
            raise SilversmithError(
                f"{redact(folder)}/scores.parquet is damaged. Run the audit again."
            ) from error


def _measure(wrong: np.ndarray, scores: pd.Series, listed: int) -> dict[str, float]:
    ranked = wrong[np.argsort(-scores.to_numpy(), kind="stable")]
    return {
        "errors": int(wrong.sum()),
        "precision_at_100": float(ranked[:100].mean()),
        "precision_at_500": float(ranked[:500].mean()),
        "recall": float(ranked[:listed].sum() / wrong.sum()),
        "average_precision": float(average_precision_score(wrong, scores)),
    }


def evaluate(folder: str, corrections: str) -> dict[str, Any]:
    """Recall is within as many words as the audit listed. A word with both errors counts under each kind."""
    scores, known = _scores(folder), pd.DataFrame(read_all([corrections], _REQUEST))
    keys = ["sent_id", "token_id", *["file"] * bool(known["file"].notna().all())]
    found = scores[keys].reset_index().merge(known, on=keys)
    if found.empty:
        raise SilversmithError(
            f"No correction in {redact(corrections)} is about a word of this audit. Check its sent_id column."
        )
    if (shared := found[found.duplicated("id")]).size:
        raise SilversmithError(
            f"Several audited sentences are called {shared['sent_id'].iat[0]}. "
            "Give the corrections a `file` column, "
            "or the sentences ids of their own."
        )
    label, head = (scores.index.isin(found["index"][found["kind"] != other]) for other in ("head", "label"))
    listed = int(scores["candidate"].sum())
    rankings = {
        "all": (label | head, scores["score"]),
        "label": (label, scores["label_score"]),
        "head": (head, scores["head_score"]),
        "baseline": (label | head, 1 - scores["label_probability"]),
    }
    measured = {
        name: _measure(wrong, ranking, listed) for name, (wrong, ranking) in rankings.items() if wrong.any()
    }
    return {"words": len(scores), "candidates": listed, "unmatched": len(known) - len(found), **measured}


def evaluation_table(result: dict[str, Any]) -> Table:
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
    if result["unmatched"]:
        note += f" {result['unmatched']:,} corrections are about no audited word, and are left out."
    return Table(
        "The audit against known errors", ["Ranking", "Errors", "P@100", "P@500", "Recall", "AP"], rows, note
    )
