"""Read pairs of a source and a claim, with or without labels."""

from dataclasses import dataclass, replace
from typing import Any

from silversmith.errors import SilversmithError
from silversmith.infra.urls import redact
from silversmith.tasks.common.reading.fields import Field, Unusable
from silversmith.tasks.common.reading.records import Request, preview, read_all

_CONSISTENT = "correct consistent factual faithful supported supports entailment true yes 1 1.0".split()
_INCONSISTENT = "incorrect inconsistent unfaithful unsupported refutes contradiction false no 0 0.0".split()


def as_consistent(value: Any) -> bool:
    word = str(value).strip().lower()
    if word not in _CONSISTENT + _INCONSISTENT:
        raise Unusable(f"is {str(value)[:40]!r}: use CORRECT or INCORRECT, or 1 or 0")
    return word in _CONSISTENT


CLAIM = Field("claim", (("summary", "hypothesis", "statement"), ("sentence", "highlights")))
LABEL = Field("label", (("gold", "gold_label", "consistent", "is_correct", "verdict"),), as_consistent)
_RANKED = (Field("correct", (("correct_sent",),)), Field("incorrect", (("incorrect_sent",),)))


@dataclass(frozen=True)
class Labelled:
    """Rows of `text`, `claim` and a boolean `label`. If `paired`, each correct claim's rival follows it."""

    rows: list[dict[str, Any]]
    paired: bool = False


def _is_ranking(url: str, request: Request) -> bool:
    try:
        preview([url], request)
    except SilversmithError:
        return False
    return True


def read_labelled(url: str, request: Request, claim: Field = CLAIM, label: Field = LABEL) -> Labelled:
    """Labelled claims, or else Falke's layout of `text`, `correct` and `incorrect`."""
    ranking = replace(request, fields=(*request.fields, *_RANKED))
    if not (claim.column or label.column) and _is_ranking(url, ranking):
        rows = [
            {"text": row["text"], "claim": row[name], "label": name == "correct"}
            for row in read_all([url], ranking)
            for name in ("correct", "incorrect")
        ]
        return Labelled(rows, paired=True)
    fields = (*request.fields, claim, label)
    rows = [
        {name: row[name] for name in ("text", "claim", "label")}
        for row in read_all([url], replace(request, fields=fields))
    ]
    if len({row["label"] for row in rows}) < 2:
        raise SilversmithError(
            f"Every claim in {redact(url)} is {'CORRECT' if rows[0]['label'] else 'INCORRECT'}. "
            "Measuring a checker takes claims of both kinds."
        )
    return Labelled(rows)
