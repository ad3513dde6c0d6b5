"""The MLflow model. A copy of this file is stored with each version, so it uses only the public API."""

from dataclasses import asdict
from typing import Any

from mlflow.models import set_model
from mlflow.pyfunc import PythonModel
from pydantic import BaseModel

import silversmith

EXAMPLE = [
    {
        "text": "The ferry left Oban at noon. It reached Mull an hour later.",
        "claim": "The ferry left Mull at noon.",
    }
]


class Pair(BaseModel):
    text: str
    claim: str


class ServedSentence(BaseModel):
    span: list[int]
    label: str
    score: float
    evidence_span: list[int] | None = None
    error_span: list[int] | None = None


class ServedVerdict(BaseModel):
    label: str
    score: float
    evidence_span: list[int] | None = None
    error_span: list[int] | None = None
    sentences: list[ServedSentence]


class FactChecker(PythonModel):
    def load_context(self, context: Any) -> None:
        self.checker = silversmith.load(context.artifacts["bundle"])

    def predict(self, model_input: list[Pair], params: dict[str, Any] | None = None) -> list[ServedVerdict]:
        verdicts = self.checker.check_many((pair.text, pair.claim) for pair in model_input)
        # Plain dictionaries suit both Python callers and the scoring server.
        return [ServedVerdict(**asdict(verdict)).model_dump() for verdict in verdicts]  # type: ignore[misc]


set_model(FactChecker())
