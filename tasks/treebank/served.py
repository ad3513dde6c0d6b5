"""The MLflow model. A copy of this file is stored with each version, so it uses only the public API."""

from dataclasses import asdict
from typing import Any

from mlflow.models import set_model
from mlflow.pyfunc import PythonModel
from pydantic import BaseModel

import silversmith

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


class Audit(BaseModel):
    findings: list[ServedFinding]


class TreebankAuditor(PythonModel):
    def load_context(self, context: Any) -> None:
        self.auditor = silversmith.load(context.artifacts["bundle"])

    def predict(self, model_input: list[Annotated], params: dict[str, Any] | None = None) -> list[Audit]:
        audits = (
            [ServedFinding(**asdict(found)) for found in self.auditor.audit(row.text)] for row in model_input
        )
        # Plain dictionaries suit both Python callers and the scoring server.
        return [Audit(findings=findings).model_dump() for findings in audits]  # type: ignore[misc]


set_model(TreebankAuditor())
