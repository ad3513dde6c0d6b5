"""The MLflow model. A copy of this file is stored with each version, so it uses only the public API."""

from dataclasses import asdict
from typing import Any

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

    def predict(self, model_input: list[Text], params: dict[str, Any] | None = None) -> list[ServedWeights]:
        return [asdict(weights) for weights in self.encoder.encode_many(row.text for row in model_input)]  # type: ignore[misc]


set_model(SparseEncoder())
