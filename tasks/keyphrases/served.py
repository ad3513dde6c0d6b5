"""The MLflow model. A copy of this file is stored with each version, so it uses only the public API."""

import math
from dataclasses import asdict
from typing import Any

from mlflow.models import set_model
from mlflow.pyfunc import PythonModel
from pydantic import BaseModel, model_validator

import silversmith

EXAMPLE = [{"text": "Tidal turbines turn the currents of narrow straits into electric power."}]


class Document(BaseModel):
    text: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _has_its_column(cls, row: Any) -> Any:
        """MLflow wants a default for a field that may be null, but a wrong column is no blank text."""
        if not isinstance(row, dict):
            return row
        if "text" not in row:
            raise ValueError("each row needs a `text`, which may be null")
        return {"text": None} if isinstance(row["text"], float) and math.isnan(row["text"]) else row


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

    def predict(
        self, model_input: list[Document], params: dict[str, Any] | None = None
    ) -> list[ServedExtraction]:
        found = self.extractor.extract_many(row.text for row in model_input)
        extractions = (
            ServedExtraction(keyphrases=[ServedKeyphrase(**asdict(one)) for one in each]) for each in found
        )
        return [extraction.model_dump() for extraction in extractions]  # type: ignore[misc]


set_model(KeyphraseExtractor())
