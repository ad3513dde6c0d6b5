"""The extractor as an MLflow model.

A copy of this file is stored with each registered version, so it may import only the public API.
"""

from dataclasses import asdict
from typing import Any

import pandas as pd
from mlflow.models import set_model
from mlflow.pyfunc import PythonModel
from pydantic import BaseModel

import silversmith
from silversmith.frames import answer_rows

EXAMPLE = [{"text": "Tidal turbines turn the currents of narrow straits into electric power."}]


class Document(BaseModel):
    text: str | None = None


class ServedKeyphrase(BaseModel):
    text: str
    score: float
    topic: str
    spans: list[list[int]]
    abbreviation: str | None = None


class ServedExtraction(BaseModel):
    keyphrases: list[ServedKeyphrase]
    not_english: bool


class KeyphraseExtractor(PythonModel):
    """The MLflow model that returns `keyphrases` and a `not_english` flag for each input row's `text`."""

    def load_context(self, context: Any) -> None:
        self.extractor = silversmith.load(context.artifacts["bundle"])

    def _answers(self, rows: list[Document]) -> list[dict[str, Any]]:
        results = self.extractor.results(row.text for row in rows)
        return [ServedExtraction(**asdict(result)).model_dump() for result in results]

    def predict(self, model_input: pd.DataFrame, params: dict[str, Any] | None = None) -> Any:
        return answer_rows(model_input, Document, self._answers)


ANSWER = ServedExtraction
set_model(KeyphraseExtractor())
