"""The MLflow model. A copy of this file is stored with each version, so it uses only the public API."""

from dataclasses import asdict
from typing import Any

import pandas as pd
from mlflow.models import set_model
from mlflow.pyfunc import PythonModel
from pydantic import BaseModel

import silversmith

EXAMPLE = [{"text": "Tidal turbines turn the currents of narrow straits into electric power."}]


class Text(BaseModel):
    text: str


class ServedWeights(BaseModel):
    tokens: dict[str, float]
    concepts: dict[str, float]


class SparseEncoder(PythonModel):
    def load_context(self, context: Any) -> None:
        self.encoder = silversmith.load(context.artifacts["bundle"])

    def predict(self, model_input: pd.DataFrame, params: dict[str, Any] | None = None) -> Any:
        return [asdict(weights) for weights in self.encoder.encode_many(model_input["text"])]


ROW_AND_ANSWER = Text, ServedWeights
set_model(SparseEncoder())
