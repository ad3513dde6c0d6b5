"""The recipe of the built-in fact checker, which answers until a trained checker replaces it."""

from pathlib import Path

from silversmith.models.factcheck.checker import Checker, save_checker
from silversmith.models.factcheck.network.classifier import load_classifier
from silversmith.models.factcheck.network.encoding import Window
from silversmith.models.factcheck.network.factccx import Additions, FactCCX
from silversmith.models.factcheck.preprocessor import ResponsePreprocessor
from silversmith.models.factcheck.scoring.weights import ScoreWeights
from silversmith.tasks.common.training.hub_revisions import pin
from silversmith.tasks.factcheck.config import NLI_MODEL

# `python -m benchmarks.factcheck.built_in DATA` refits these weights to labelled development sets.
WEIGHTS = {
    "bias": 0.94,
    "network": 0.21,
    "whole_entailment": 0.09,
    "new_share": -0.22,
    "rarest_new_word": -0.14,
    "new_names": -0.43,
    "wrong_number": -0.29,
    "misplaced_number": -0.1,
    "opposed_field": -1.94,
    "unknown_field": -0.73,
}
_WINDOW = Window(evidence_sentences=4, max_length=256)


def write_checker(folder: Path) -> None:
    """Write the built-in checker into `folder`: a pretrained NLI model with the lexical features."""
    model = pin(NLI_MODEL)
    network = FactCCX(load_classifier(model), Additions())
    preprocessor = ResponsePreprocessor(model.tokenizer(), _WINDOW)
    save_checker(Checker(network, preprocessor, ScoreWeights(WEIGHTS), int8=True), folder)
