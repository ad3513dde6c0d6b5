"""Load the pretrained classifier that training starts from, and find which label means "consistent"."""

from typing import Any

import torch
from transformers import AutoConfig, AutoModelForSequenceClassification

from silversmith.models.factcheck.labels import is_consistent
from silversmith.models.nn.pretrained import Pretrained

_ENTAILMENT = "entailment"
# Test cases of the form (source, true claim, false claim), written by an LLM. If a pretrained classifier has
# label names like LABEL_0, running it on these reveals which label means "consistent".
_PROBE_CLAIMS = (
    ("The ferry left Oban at noon.", "The ferry left Oban.", "The ferry did not leave Oban."),
    ("The school has 240 pupils.", "The school has 240 pupils.", "The school has 900 pupils."),
    ("Ann Lee won the race in May.", "Ann Lee won the race.", "Tom Hale won the race."),
    ("Prices rose sharply last year.", "Prices rose last year.", "Prices fell last year."),
)


def entailment_index(config: Any) -> int | None:
    """Return the index of the label "entailment" in a model's config, or None if it has no such label."""
    return next((int(i) for i, name in config.id2label.items() if name.lower() == _ENTAILMENT), None)


def is_nli_model(model: Pretrained) -> bool:
    """Return whether a pretrained model is a classifier with the label "entailment"."""
    return entailment_index(model.load(AutoConfig)) is not None


def _consistent_label_by_name(config: Any) -> int | None:
    """Return the index of the classifier's label that means "consistent", judging by the label names.

    Descriptive names such as CORRECT and INCORRECT give an index. Generic names such as LABEL_0 give None.
    """
    meanings = {int(i): is_consistent(name) for i, name in config.id2label.items() if not name[:1].isdigit()}
    if True in meanings.values():
        return next(index for index, meaning in meanings.items() if meaning)
    wrong = [index for index, meaning in meanings.items() if meaning is False]
    return 1 - wrong[0] if config.num_labels == 2 and len(wrong) == 1 else None


@torch.no_grad()
def _consistent_label_by_probing(classifier: Any, tokenizer: Any) -> int:
    """Find which label means "consistent", by running the classifier on a few true and false claims.

    Return the index of the label whose log-probability rises the most from a false claim to a true one.
    """

    def log_probabilities(source: str, claim: str) -> torch.Tensor:
        return classifier(**tokenizer(source, claim, return_tensors="pt")).logits[0].log_softmax(0)

    gains = [
        log_probabilities(text, true) - log_probabilities(text, false) for text, true, false in _PROBE_CLAIMS
    ]
    return int(torch.stack(gains).sum(0).argmax())


def _name_labels(config: Any, consistent: int, count: int) -> None:
    """Rename a config's labels, so that the label at index `consistent` is "entailment"."""
    others = [f"not_{_ENTAILMENT}", *(f"not_{_ENTAILMENT}_{number}" for number in range(2, count))]
    config.id2label = dict(enumerate([*others[:consistent], _ENTAILMENT, *others[consistent:]]))
    config.label2id = {name: index for index, name in config.id2label.items()}


def load_classifier(encoder: Pretrained) -> Any:
    """Load a pretrained model as a sequence classifier whose consistent label is called "entailment".

    A classifier keeps its own head. A plain encoder gets a new head with two labels.
    """
    config = encoder.load(AutoConfig)
    if entailment_index(config) is not None:
        return encoder.network(AutoModelForSequenceClassification, config=config)
    has_head = any(name.endswith("ForSequenceClassification") for name in config.architectures or ())
    consistent = _consistent_label_by_name(config)
    if not (has_head and (consistent is not None or config.num_labels in (2, 3))):
        _name_labels(config, 1, 2)
        return encoder.network(
            AutoModelForSequenceClassification, config=config, ignore_mismatched_sizes=True
        )
    classifier = encoder.network(AutoModelForSequenceClassification, config=config)
    consistent = (
        _consistent_label_by_probing(classifier, encoder.tokenizer()) if consistent is None else consistent
    )
    _name_labels(classifier.config, consistent, config.num_labels)
    return classifier
