"""Use a pretrained NLI model, the teacher, to filter the sentences that will become true training claims."""

from collections.abc import Iterator

from transformers import AutoConfig

from silversmith.errors import SilversmithError
from silversmith.infra.engine import Device, Row, drop, step
from silversmith.models.factcheck.checker import Checker
from silversmith.models.factcheck.inputs import Pair
from silversmith.models.factcheck.network.classifier import entailment_index, load_classifier
from silversmith.models.factcheck.network.encoding import Window
from silversmith.models.factcheck.network.factccx import Additions, FactCCX
from silversmith.models.factcheck.preprocessor import ResponsePreprocessor
from silversmith.models.nn.pretrained import Pretrained
from silversmith.network_cache import keep_loaded
from silversmith.tasks.common.training.hub_revisions import pin_encoder
from silversmith.tasks.factcheck.data.consensus import SUPPORTED

_WINDOW = Window(evidence_sentences=4, max_length=256)


def if_nli_model(model: Pretrained | None) -> Pretrained | None:
    """Return the model if it has an `entailment` label, and None otherwise."""
    return model if model and entailment_index(model.load(AutoConfig)) is not None else None


def pin_teacher(name: str) -> Pretrained:
    """Resolve the model name given to --teacher to a fixed Hugging Face Hub revision.

    The teacher filters training claims by entailment, so raise an error if it is not an NLI model.
    """
    if not (teacher := if_nli_model(pin_encoder(name, _WINDOW.max_length))):
        raise SilversmithError(f"{name} has no label `entailment`. Give --teacher an NLI model.")
    return teacher


@keep_loaded()
def _checker(teacher: Pretrained, device: Device) -> Checker:
    network = FactCCX(load_classifier(teacher), Additions()).to(device.type)
    return Checker(network, ResponsePreprocessor(teacher.tokenizer(), _WINDOW))


@step.per_shard(SUPPORTED, "teach", may_be_empty=True)
def keep_entailed(sources: list[Row], teacher: Pretrained, device: Device) -> Iterator[Row]:
    """Keep only the sentences that `teacher`, a pretrained NLI model, finds entailed by their source."""
    pairs = [Pair((row["text"],), claim) for row in sources for claim in row["sentences"]]
    verdicts = iter(_checker(teacher, device).check_many(pairs))
    for row in sources:
        kept = [claim for claim in row["sentences"] if next(verdicts).label == "CORRECT"]
        drop("sentences that the teacher doubts", len(row["sentences"]) - len(kept))
        yield row | {"sentences": kept}
