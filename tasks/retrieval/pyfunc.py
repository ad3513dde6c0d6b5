"""The MLflow model of a retrieval encoder.

MLflow stores a copy of this file with each model version. Old copies must keep working, so the file imports
only names that later releases will keep.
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


class Text(BaseModel):
    text: str


class ServedWeights(BaseModel):
    tokens: dict[str, float]
    concepts: dict[str, float]


class RetrievalModel(PythonModel):
    """An MLflow model that encodes each `text` as weights over tokens and over concepts (keyphrases)."""

    def load_context(self, context: Any) -> None:
        self.encoder = silversmith.load(context.artifacts["bundle"])

    def _answers(self, rows: list[Text]) -> list[dict[str, Any]]:
        return list(map(asdict, self.encoder.encode_many(row.text for row in rows)))

    def predict(self, model_input: pd.DataFrame, params: dict[str, Any] | None = None) -> Any:
        return answer_rows(model_input, Text, self._answers)


ANSWER = ServedWeights
set_model(RetrievalModel())
