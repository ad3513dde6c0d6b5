"""The MLflow pyfunc wrapper that serves a treebank auditor.

MLflow stores a copy of this file with each model version. Whatever it imports must therefore keep its name,
or versions that are already registered would fail to load.
"""

from dataclasses import asdict
from typing import Any

import pandas as pd
from mlflow.models import set_model
from mlflow.pyfunc import PythonModel
from pydantic import BaseModel

import silversmith
from silversmith.frames import answer_rows

EXAMPLE = [{"text": "1\tBirds\tbird\tNOUN\t_\t_\t2\tnsubj\t_\t_\n2\tsing\tsing\tVERB\t_\t_\t0\troot\t_\t_\n"}]


class Annotated(BaseModel):
    text: str


class ServedFinding(BaseModel):
    sent_id: str
    token_id: int
    form: str
    kind: str
    annotated: str
    suggested: str
    suggested_label: str
    score: float
    flagged: bool
    line: int
    rule: str | None
    head: int
    label: str
    suggested_head: int
    also: str | None
    breach: str | None
    column: str
    last_line: int | None
    last_token_id: int | None
    predicate: int | None
    pattern: str


class Audit(BaseModel):
    findings: list[ServedFinding]


class TreebankAuditor(PythonModel):
    def load_context(self, context: Any) -> None:
        self.auditor = silversmith.load(context.artifacts["bundle"])

    def _answers(self, rows: list[Annotated]) -> list[dict[str, Any]]:
        audits = (list(map(asdict, self.auditor.audit(row.text))) for row in rows)
        return [Audit(findings=findings).model_dump() for findings in audits]  # type: ignore[arg-type]

    def predict(self, model_input: pd.DataFrame, params: dict[str, Any] | None = None) -> Any:
        return answer_rows(model_input, Annotated, self._answers)


ANSWER = Audit
set_model(TreebankAuditor())
