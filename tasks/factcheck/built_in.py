"""The recipe of the built-in fact checker, which answers until a trained checker replaces it."""

from pathlib import Path

from silversmith.models.factcheck.checker import Checker, save_checker
from silversmith.models.factcheck.network.classifier import load_classifier
from silversmith.models.factcheck.network.encoding import Window
from silversmith.models.factcheck.network.factccx import Additions, FactCCX
from silversmith.models.factcheck.preprocessor import ResponsePreprocessor
from silversmith.tasks.common.training.hub_revisions import pin

MODEL = "MoritzLaurer/deberta-v3-xsmall-zeroshot-v1.1-all-33"

_WINDOW = Window(evidence_sentences=4, max_length=256)


def write_checker(folder: Path) -> None:
    """Write the built-in checker into `folder`: a pretrained NLI model, with no training."""
    model = pin(MODEL)
    network = FactCCX(load_classifier(model), Additions())
    preprocessor = ResponsePreprocessor(model.tokenizer(), _WINDOW)
    save_checker(Checker(network, preprocessor, pretrained_weights={}, int8=True), folder)
