"""Make a checker of a pretrained NLI model, with no training."""

from silversmith.models.factcheck.checker import Checker
from silversmith.models.factcheck.network.classifier import load_classifier
from silversmith.models.factcheck.network.encoding import Window
from silversmith.models.factcheck.network.factccx import Additions, FactCCX
from silversmith.models.factcheck.preprocessor import ResponsePreprocessor
from silversmith.models.nn.pretrained import Pretrained

_WINDOW = Window(evidence_sentences=4, max_length=256)


def zero_shot_checker(nli_model: Pretrained, device: str = "cpu") -> Checker:
    """Return a checker whose score is the NLI model's probability that the evidence entails a sentence."""
    network = FactCCX(load_classifier(nli_model), Additions()).to(device)
    return Checker(network, ResponsePreprocessor(nli_model.tokenizer(), _WINDOW), int8=True)
