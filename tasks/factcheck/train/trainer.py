"""Train a checker's network on the silver claims."""

from collections import Counter
from collections.abc import Iterable
from functools import partial
from typing import Any

import torch
from sklearn.metrics import roc_auc_score

from silversmith.errors import SilversmithError
from silversmith.infra.engine import Device, Row, Shards, keep_folder, new_folder, step
from silversmith.models.factcheck.checker import Checker, save_checker
from silversmith.models.factcheck.inputs import Pair
from silversmith.models.factcheck.network.classifier import load_classifier
from silversmith.models.factcheck.network.factccx import (
    Additions,
    CheckerNetwork,
    collate,
    layers_of,
)
from silversmith.models.factcheck.scoring.copy_rates import CopyRates
from silversmith.models.factcheck.scoring.weights import Weighting
from silversmith.models.training.objective import Objective
from silversmith.tasks.common.dataset.holdout import on_side, sample
from silversmith.tasks.common.training.trainer import Trained, all_cores, train_network
from silversmith.tasks.factcheck.config import CheckerTraining
from silversmith.tasks.factcheck.train.examples import Start, equal_shares

# At this rate, validation takes about a tenth of --max-minutes on two cores.
_VALIDATION_CLAIMS_A_MINUTE = 30


def sampled(claims: Iterable[Row], most: int) -> list[Row]:
    """Alike from each origin, with boolean labels. There are none unless there are claims of both kinds."""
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


def held_back_claims(claims: Shards, most: int) -> list[Row]:
    if not (rows := sampled(on_side(claims, "validation"), most)):
        raise SilversmithError(
            "Too few claims are left to validate on. Training takes at least two articles of several "
            "sentences, and hundreds to be of use. Give more, or raise --validation-share."
        )
    return rows


def auc(checker: Checker, rows: list[Row]) -> float:
    scores = [verdict.score for verdict in checker.check_many(map(Pair.unchecked, rows))]
    return float(roc_auc_score([row["label"] for row in rows], scores))


def _frozen_layers(classifier: Any, settings: CheckerTraining) -> int:
    return int(len(layers_of(classifier)) * settings.frozen_share)


def make_trainable(network: CheckerNetwork, settings: CheckerTraining) -> None:
    classifier, frozen = network.classifier, _frozen_layers(network.classifier, settings)
    if frozen:
        # What feeds the frozen layers is frozen too, so that no gradient has to pass through them.
        classifier.base_model.requires_grad_(False)
        layers_of(classifier)[frozen:].requires_grad_(True)
    classifier.get_input_embeddings().requires_grad_(not settings.freeze_embeddings)
    network.label_smoothing = settings.label_smoothing
    for module in network.modules():
        if isinstance(module, torch.nn.Dropout) and not settings.dropout:
            module.p = 0.0


def new_checker(start: Start, rates: CopyRates, settings: CheckerTraining) -> Checker:
    torch.manual_seed(settings.seed)
    classifier, free = load_classifier(start.model), start.reads_responses
    flag_layer = _frozen_layers(classifier, settings) if free else None
    network = CheckerNetwork(
        classifier, Additions(settings.pointer_weight, settings.match_features, flag_layer, free)
    )
    make_trainable(network, settings)
    before = {
        name: value.detach().clone() for name, value in classifier.named_parameters() if value.requires_grad
    }
    scoring = Weighting({"network": 1.0, "novelty": -settings.novelty_penalty})
    return Checker(network, start.reader(rates), scoring, start=before)


@step()
def train(
    examples: Shards,
    claims: Shards,
    start: Start,
    rates: CopyRates,
    settings: CheckerTraining,
    device: Device,
) -> Trained:
    """Fine-tune the start on the examples, and validate on the claims that were held back."""
    affordable = max(int(_VALIDATION_CLAIMS_A_MINUTE * (settings.max_minutes or 1e6)), 40)
    held_back = held_back_claims(claims, min(settings.validation_claims, affordable))
    checker = new_checker(start, rates, settings)
    with all_cores():
        objective = Objective(
            checker.network, collate, partial(auc, checker, held_back), checker.network.heads()
        )
        history = train_network(objective, examples, settings, device)
    save_checker(checker, folder := new_folder())
    return Trained(keep_folder(folder), history)
