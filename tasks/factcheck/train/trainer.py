"""Train the FactCCX network on synthetic claims."""

from collections import Counter
from collections.abc import Iterable
from functools import partial

import torch
from sklearn.metrics import roc_auc_score

from silversmith.errors import SilversmithError
from silversmith.infra.engine import Device, Row, Shards, keep_folder, new_folder, step
from silversmith.models.factcheck.checker import Checker, save_checker
from silversmith.models.factcheck.inputs import Pair
from silversmith.models.factcheck.network.classifier import load_classifier
from silversmith.models.factcheck.network.factccx import (
    Additions,
    FactCCX,
    collate,
    layers_of,
)
from silversmith.models.factcheck.scoring.copy_rates import CopyRates
from silversmith.models.training.objective import Objective
from silversmith.tasks.common.dataset.holdout import rows_of_split, sample
from silversmith.tasks.common.training.trainer import Trained, all_cores, train_network
from silversmith.tasks.factcheck.config import CheckerTraining
from silversmith.tasks.factcheck.train.examples import Backbone, equal_shares

# With --max-minutes, the validation set is limited to this many claims per minute of training. On two cores,
# validation then takes about a tenth of the training time.
_VALIDATION_CLAIMS_PER_MINUTE = 30


def sample_by_origin(claims: Iterable[Row], most: int) -> list[Row]:
    """Sample about `most` synthetic claims, equally from each origin, and convert the labels to booleans.

    An origin is the kind of text that a claim came from, such as an article or an LLM response. Return [] if
    the sample lacks either true or false claims.
    """
    keyed: list[Row] = [
        row | {"key": [row["claim"], row["label"]]} for row in sample(claims, 20 * most, "claim")
    ]
    shares = equal_shares(Counter(row["origin"] for row in keyed), most)
    rows = [
        row | {"label": row["label"] == "CORRECT"}
        for origin, share in shares.items()
        for row in sample((row for row in keyed if row["origin"] == origin), round(share))
    ]
    return (
        sorted(rows, key=lambda row: (row["id"], row["key"]))
        if len({row["label"] for row in rows}) == 2
        else []
    )


def validation_sample(claims: Shards, most: int) -> list[Row]:
    """Sample claims from the validation split. The argument `most` limits their number.

    Raise an error unless the sample has both true and false claims.
    """
    if not (rows := sample_by_origin(rows_of_split(claims, "validation"), most)):
        raise SilversmithError(
            "Too few claims are left to validate on. Training takes at least two articles of several "
            "sentences, and hundreds to be of use. Give more, or raise --validation-share."
        )
    return rows


def auc(checker: Checker, rows: list[Row]) -> float:
    """Return the checker's ROC-AUC on labelled rows."""
    scores = [verdict.score for verdict in checker.check_many(map(Pair.unchecked, rows))]
    return float(roc_auc_score([row["label"] for row in rows], scores))


def make_trainable(network: FactCCX, frozen_share: float, settings: CheckerTraining) -> None:
    """Prepare a network for training: freeze its lower layers, and set its dropout and label smoothing."""
    classifier, layers = network.classifier, layers_of(network.classifier)
    if frozen := int(len(layers) * frozen_share):
        # Freeze the whole encoder, and then unfreeze its upper layers. If anything below the frozen layers
        # stayed trainable, the backward pass would still have to go through them.
        classifier.base_model.requires_grad_(False)
        layers[frozen:].requires_grad_(True)
    classifier.get_input_embeddings().requires_grad_(not settings.freeze_embeddings)
    if network.tagger and frozen == len(layers):
        classifier.requires_grad_(False)
    network.label_smoothing = settings.label_smoothing
    for module in network.modules():
        if isinstance(module, torch.nn.Dropout) and not settings.dropout:
            module.p = 0.0


def new_checker(backbone: Backbone, rates: CopyRates, settings: CheckerTraining) -> Checker:
    """Build an untrained checker from the pretrained model in `backbone`.

    The checker keeps a copy of the pretrained weights that training will change. They give a zero-shot
    baseline, and a fallback if training makes the checker worse.
    """
    torch.manual_seed(settings.seed)
    additions = Additions(settings.pointer_weight, settings.match_features, tagger=backbone.reads_responses)
    network = FactCCX(classifier := load_classifier(backbone.model), additions)
    make_trainable(network, backbone.frozen_share, settings)
    pretrained_weights = {
        name: value.detach().clone() for name, value in classifier.named_parameters() if value.requires_grad
    }
    return Checker(
        network, backbone.preprocessor(rates), pretrained_weights=pretrained_weights, int8=network.is_frozen
    )


@step()
def train(
    examples: Shards,
    claims: Shards,
    backbone: Backbone,
    rates: CopyRates,
    settings: CheckerTraining,
    device: Device,
) -> Trained:
    """Train the network, and save the checkpoint with the best validation ROC-AUC.

    `examples` are the tokenized training claims. The validation claims are sampled from `claims`.
    """
    affordable = max(int(_VALIDATION_CLAIMS_PER_MINUTE * (settings.max_minutes or 1e6)), 40)
    held_out = validation_sample(claims, min(settings.validation_claims, affordable))
    checker = new_checker(backbone, rates, settings)
    with all_cores():
        objective = Objective(
            checker.network, collate, partial(auc, checker, held_out), checker.network.heads()
        )
        history = train_network(objective, examples, settings, device)
    save_checker(checker, folder := new_folder())
    return Trained(keep_folder(folder), history)
