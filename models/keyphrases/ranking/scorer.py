"""The trained models that score candidate phrases. The keyphrase ranker uses their scores as features."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save_file
from safetensors.torch import save_model
from scipy.special import logit

from silversmith.models.bundle import damaged
from silversmith.models.keyphrases.candidates.finder import TermCandidates
from silversmith.models.keyphrases.ranking.features import (
    Columns,
    Featurizer,
    PhraseFeatures,
    boundary_features,
    matrix,
)
from silversmith.models.keyphrases.ranking.silver_labels import SilverRegressor
from silversmith.models.keyphrases.ranking.supervised import SpanClassifier, SpanInputs, best_disjoint_runs
from silversmith.models.nn.pretrained import load_weights

_REGRESSOR_FILE, _CLASSIFIER_FILE = "silver.safetensors", "marker.safetensors"


@dataclass(frozen=True)
class Scorer:
    """The trained models that score candidate phrases.

    `regressor` predicts signs of importance, such as being repeated, and is trained on the unlabelled corpus.
    It is None in the built-in extractor, which has no corpus. `classifier` recognises gold keyphrases. It is
    None unless the user gave some to training with `--labelled`.
    """

    featurizer: Featurizer
    regressor: SilverRegressor | None = None
    classifier: SpanClassifier | None = None

    def _predicted(self, phrases: PhraseFeatures) -> Columns:
        return self.regressor.predict(phrases) if self.regressor else {}

    def features(self, candidates: TermCandidates, relevance: np.ndarray) -> tuple[list[int], Columns]:
        """Return the indices of the candidate phrases to keep, and every candidate's ranking features.

        If the model has no supervised classifier, every candidate is kept.

        If it has one, only the best of any overlapping candidates is kept. The classifier gives two
        probabilities: of an exact and of a partial match with a gold keyphrase. The logit of their mean is
        then the only feature, and is named "marked".
        """
        if self.classifier:
            probabilities = self.classifier.probabilities(self.classifier_inputs(candidates, relevance))
            marked = logit(probabilities.mean(1).clip(1e-6, 1 - 1e-6))
            return best_disjoint_runs(candidates.runs, probabilities[:, 0]), {"marked": marked}
        phrases = self.featurizer.features(candidates.terms, candidates.runs, relevance)
        columns = phrases.wording | phrases.usage | self._predicted(phrases)
        return list(range(len(candidates.runs))), columns

    def classifier_inputs(self, candidates: TermCandidates, relevance: np.ndarray) -> SpanInputs:
        """Build the input of the classifier that recognises gold keyphrases, with a row for each candidate.

        A row has all the features that the unsupervised ranker uses, such as the phrase's length and count.
        It also describes where the phrase starts and ends, and the words on either side.
        """
        terms, runs = candidates.terms, candidates.runs
        phrases = self.featurizer.features(terms, runs, relevance)
        return SpanInputs(
            matrix(phrases.wording, phrases.usage, self._predicted(phrases), boundary_features(terms, runs)),
            np.hstack([phrases.vectors, self.featurizer.neighbour_vectors(terms, runs)], dtype=np.float16),
        )

    def save(self, folder: Path) -> dict[str, int | None]:
        """Write the weights into a model's folder, and return the keyword arguments that `load` will need."""
        if self.regressor:
            save_file(vars(self.regressor), folder / _REGRESSOR_FILE)
        if self.classifier:
            save_model(self.classifier, str(folder / _CLASSIFIER_FILE))
        return {
            "has_regressor": bool(self.regressor),
            "marker_columns": len(self.classifier.centre) if self.classifier else None,
        }

    @classmethod
    def load(
        cls, folder: Path, featurizer: Featurizer, has_regressor: bool, marker_columns: int | None
    ) -> "Scorer":
        """Load a scorer from a model's folder.

        `marker_columns` is the number of input features of the supervised classifier, or None if the model
        has no such classifier.
        """
        try:
            regressor = SilverRegressor(**load_file(folder / _REGRESSOR_FILE)) if has_regressor else None
        except (OSError, SafetensorError, TypeError) as error:
            raise damaged(folder / _REGRESSOR_FILE) from error
        if not marker_columns:
            return cls(featurizer, regressor)
        classifier = SpanClassifier(marker_columns, featurizer.embeddings.shape[1])
        load_weights(classifier, folder / _CLASSIFIER_FILE)
        return cls(featurizer, regressor, classifier.eval())
