"""The learned part of the silver and supervised rankers, which computes the features that `Ranker` weighs."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save_file
from safetensors.torch import save_model
from scipy.special import logit

from silversmith.models.bundle import damaged
from silversmith.models.keyphrases.candidates.finder import TermCandidates
from silversmith.models.keyphrases.ranking.features import Columns, Featurizer, boundary_features, matrix
from silversmith.models.keyphrases.ranking.silver_labels import SilverRegressor
from silversmith.models.keyphrases.ranking.supervised import SpanClassifier, SpanInputs, best_disjoint_runs
from silversmith.models.nn.pretrained import load_weights

_REGRESSOR_FILE, _CLASSIFIER_FILE = "silver.safetensors", "marker.safetensors"


@dataclass(frozen=True)
class Scorer:
    """The models that score candidates. There is a `classifier` only if training had `--labelled`."""

    featurizer: Featurizer
    regressor: SilverRegressor
    classifier: SpanClassifier | None = None

    def features(self, candidates: TermCandidates, relevance: np.ndarray) -> tuple[list[int], Columns]:
        """Return the indices of the candidates to keep, and the ranker's features for all the candidates.

        The silver ranker keeps every candidate. The classifier keeps the best that do not overlap, and gives
        the one feature "marked": the logit of the mean of its two probabilities.
        """
        if self.classifier:
            probabilities = self.classifier.probabilities(self.classifier_inputs(candidates, relevance))
            marked = logit(probabilities.mean(1).clip(1e-6, 1 - 1e-6))
            return best_disjoint_runs(candidates.runs, probabilities[:, 0]), {"marked": marked}
        phrases = self.featurizer.features(candidates.terms, candidates.runs, relevance)
        columns = phrases.wording | phrases.usage | self.regressor.predict(phrases)
        return list(range(len(candidates.runs))), columns

    def classifier_inputs(self, candidates: TermCandidates, relevance: np.ndarray) -> SpanInputs:
        """Return the silver ranker's features, with each candidate's boundaries and neighbouring words."""
        terms, runs = candidates.terms, candidates.runs
        phrases = self.featurizer.features(terms, runs, relevance)
        predicted = self.regressor.predict(phrases)
        return SpanInputs(
            matrix(phrases.wording, phrases.usage, predicted, boundary_features(terms, runs)),
            np.hstack([phrases.vectors, self.featurizer.neighbour_vectors(terms, runs)], dtype=np.float16),
        )

    def save(self, folder: Path) -> dict[str, int | None]:
        """Write the weights into a model's folder, and return the card's entry that `load` takes."""
        save_file(vars(self.regressor), folder / _REGRESSOR_FILE)
        if self.classifier:
            save_model(self.classifier, str(folder / _CLASSIFIER_FILE))
        return {"marker_columns": len(self.classifier.centre) if self.classifier else None}

    @classmethod
    def load(cls, folder: Path, featurizer: Featurizer, marker_columns: int | None) -> "Scorer":
        """Read a saved scorer. `marker_columns` is the classifier's number of features, if there is one."""
        try:
            regressor = SilverRegressor(**load_file(folder / _REGRESSOR_FILE))
        except (OSError, SafetensorError, TypeError) as error:
            raise damaged(folder / _REGRESSOR_FILE) from error
        if not marker_columns:
            return cls(featurizer, regressor)
        classifier = SpanClassifier(marker_columns, featurizer.embeddings.shape[1])
        load_weights(classifier, folder / _CLASSIFIER_FILE)
        return cls(featurizer, regressor, classifier.eval())
