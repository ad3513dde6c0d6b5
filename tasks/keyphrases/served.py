"""The MLflow model. A copy of this file is stored with each version, so it uses only the public API."""

from dataclasses import asdict
from typing import Any

import pandas as pd
from mlflow.models import set_model
from mlflow.pyfunc import PythonModel
from pydantic import BaseModel

import silversmith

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


class KeyphraseExtractor(PythonModel):
    def load_context(self, context: Any) -> None:
        self.extractor = silversmith.load(context.artifacts["bundle"])

    def predict(self, model_input: pd.DataFrame, params: dict[str, Any] | None = None) -> Any:
        if "text" not in model_input:
            raise silversmith.SilversmithError("Each row needs a `text`, which may be null.")
        found = self.extractor.extract_many(model_input["text"])
        return [ServedExtraction(keyphrases=list(map(asdict, each))).model_dump() for each in found]  # type: ignore[arg-type]


ROW_AND_ANSWER = Document, ServedExtraction
set_model(KeyphraseExtractor())
