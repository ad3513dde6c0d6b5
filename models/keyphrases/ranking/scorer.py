"""The learned part of a ranker: it gives each candidate the signals that the ranker weighs."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save_file
from safetensors.torch import save_model
from scipy.special import logit

from silversmith.models.bundle import damaged
from silversmith.models.keyphrases.candidates.finder import TermCandidates
from silversmith.models.keyphrases.ranking.features import Columns, Describer, edges, matrix
from silversmith.models.keyphrases.ranking.silver_labels import Expectations
from silversmith.models.keyphrases.ranking.supervised import Marker, Runs, likeliest
from silversmith.models.nn.pretrained import load_weights

_EXPECTATIONS, _MARKER = "silver.safetensors", "marker.safetensors"


@dataclass(frozen=True)
class Scorer:
    """Only a ranker that was given gold phrases has a `marker`."""

    describer: Describer
    expectations: Expectations
    marker: Marker | None = None

    def signals(self, found: TermCandidates, relevance: np.ndarray) -> tuple[list[int], Columns]:
        """The numbers of the candidates that stay, and the signals of all."""
        if self.marker:
            chances = self.marker.chances(self.for_marker(found, relevance))
            return likeliest(found.runs, chances[:, 0]), {
                "marked": logit(chances.mean(1).clip(1e-6, 1 - 1e-6))
            }
        phrases = self.describer.describe(found.terms, found.runs, relevance)
        return list(range(len(found.runs))), phrases.wording | phrases.use | self.expectations.of(phrases)

    def for_marker(self, found: TermCandidates, relevance: np.ndarray) -> Runs:
        phrases = self.describer.describe(found.terms, found.runs, relevance)
        columns = matrix(
            phrases.wording, phrases.use, self.expectations.of(phrases), edges(found.terms, found.runs)
        )
        neighbours = self.describer.neighbours(found.terms, found.runs)
        return Runs(columns, np.concatenate([phrases.vectors, neighbours], axis=1, dtype=np.float16))

    def save(self, folder: Path) -> dict[str, int | None]:
        """Gives what `load` needs from the card."""
        save_file(vars(self.expectations), folder / _EXPECTATIONS)
        if self.marker:
            save_model(self.marker, str(folder / _MARKER))
        return {"marker_columns": len(self.marker.centre) if self.marker else None}

    @classmethod
    def load(cls, folder: Path, describer: Describer, marker_columns: int | None) -> "Scorer":
        try:
            expectations = Expectations(**load_file(folder / _EXPECTATIONS))
        except (OSError, SafetensorError, TypeError) as error:
            raise damaged(folder / _EXPECTATIONS) from error
        if not marker_columns:
            return cls(describer, expectations)
        load_weights(marker := Marker(marker_columns, describer.table.shape[1]), folder / _MARKER)
        return cls(describer, expectations, marker.eval())
