"""Fit a checker, tune its threshold on labelled claims, and compare it with another."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

import torch
from sklearn.metrics import roc_auc_score

from silversmith.errors import SilversmithError
from silversmith.infra.engine import (
    Device,
    Folder,
    Row,
    Shards,
    count_input,
    keep_folder,
    new_folder,
    report_progress,
    step,
)
from silversmith.models.factcheck.checker import Checker, load_checker, save_checker
from silversmith.models.factcheck.network import CheckerNetwork, collate
from silversmith.models.training.plan import Objective
from silversmith.tasks.common.promotion.sharing import Comparison, SharedModel
from silversmith.tasks.common.training.fitting import Trained, all_cores, train_network
from silversmith.tasks.common.training.holdout import Split, on_side, sample
from silversmith.tasks.factcheck.evaluation import Evaluation, check_rows, evaluate
from silversmith.tasks.factcheck.examples import Start
from silversmith.tasks.factcheck.pairs import Labelled
from silversmith.tasks.factcheck.sampling import article_key
from silversmith.tasks.factcheck.settings import CheckerTraining

# At this rate, validation takes about a fifth of --max-minutes on two cores.
_VALIDATION_CLAIMS_A_MINUTE = 30


@dataclass(frozen=True)
class TrainedChecker(Trained):
    synthetic: Evaluation


def _sampled(claims: Iterable[Row], most: int) -> Labelled | None:
    """None unless there are claims of both kinds."""
    rows = sorted(sample(claims, most, "claim"), key=lambda row: row["id"])
    labelled = Labelled([row | {"label": row["label"] == "CORRECT"} for row in rows])
    return labelled if len({row["label"] for row in rows}) == 2 else None


def _auc(checker: Checker, labelled: Labelled) -> float:
    scores = [verdict.score for verdict in check_rows(checker, labelled.rows)]
    return float(roc_auc_score([row["label"] for row in labelled.rows], scores))


@step()
def train(
    examples: Shards, claims: Shards, start: Start, settings: CheckerTraining, device: Device
) -> TrainedChecker:
    """Fine-tune the start on the examples, and validate on the claims that were held back."""
    affordable = max(int(_VALIDATION_CLAIMS_A_MINUTE * (settings.max_minutes or 1e6)), 40)
    if not (
        held_back := _sampled(on_side(claims, "validation"), min(settings.validation_claims, affordable))
    ):
        raise SilversmithError(
            "Too few claims are left to validate on. Training takes at least two articles of several "
            "sentences, and hundreds to be of use. Give more, or raise --validation-share."
        )
    torch.manual_seed(settings.seed)
    network = CheckerNetwork.start_from(start.model, settings.pointer_weight, settings.match_features)
    network.classifier.get_input_embeddings().requires_grad_(not settings.freeze_embeddings)
    network.label_smoothing = settings.label_smoothing
    checker = Checker(network, start.encoder(), settings.novelty_penalty)
    heads = [head for head in (network.matches, network.pointers) if head]
    with all_cores():
        objective = Objective(network, collate, partial(_auc, checker, held_back), heads)
        history = train_network(objective, examples, settings, device)
        synthetic = evaluate(checker, held_back, tune=True)
    save_checker(checker, folder := new_folder())
    return TrainedChecker(keep_folder(folder), history, synthetic)


@step("evaluate")
def tune(model: Folder, labelled: Labelled, device: Device) -> Evaluation:
    """Choose the threshold that suits the user's labelled claims, and measure the checker on them."""
    count_input(len(labelled.rows))
    with all_cores():
        return evaluate(
            load_checker(model.local(), device.type), labelled, tune=True, progress=report_progress
        )


@step("compare")
def labelled_auc(labelled: Labelled, model: SharedModel, device: Device) -> float:
    with all_cores():
        return _auc(model.load(device), labelled)


@step("compare")
def held_back_auc(
    claims: Shards, most: int, unseen: Split, model: SharedModel, device: Device
) -> float | None:
    rows = (row for row in on_side(claims, "validation") if unseen.holds_back(article_key(row["text"])))
    labelled = _sampled(rows, most)
    return labelled_auc.function(labelled, model, device) if labelled else None


def comparison(labelled: Labelled | None, claims: Shards, most: int, device: Device) -> Comparison:
    if labelled:
        return Comparison("ROC-AUC", labelled_auc, (labelled,), device)
    return Comparison("ROC-AUC", held_back_auc, (claims, most), device, held_back=True)
