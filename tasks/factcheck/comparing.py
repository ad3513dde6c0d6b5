"""What a new checker and the champion are compared on."""

from silversmith.infra.engine import Device, Shards, step
from silversmith.tasks.common.promotion.sharing import Comparison, SharedModel
from silversmith.tasks.common.training.fitting import all_cores
from silversmith.tasks.common.training.holdout import Split, on_side
from silversmith.tasks.factcheck.fitting import auc, sampled
from silversmith.tasks.factcheck.pairs import Labelled


@step("compare")
def labelled_auc(labelled: Labelled, model: SharedModel, device: Device) -> float:
    with all_cores():
        return auc(model.load(device), labelled.rows)


@step("compare")
def held_back_auc(
    claims: Shards, most: int, unseen: Split, model: SharedModel, device: Device
) -> float | None:
    rows = sampled((row for row in on_side(claims, "validation") if unseen.holds_back(row["article"])), most)
    return labelled_auc.function(Labelled(rows), model, device) if rows else None


def comparison(labelled: Labelled | None, claims: Shards, most: int, device: Device) -> Comparison:
    if labelled:
        return Comparison("ROC-AUC", labelled_auc, (labelled,), device)
    return Comparison("ROC-AUC", held_back_auc, (claims, most), device, held_back=True)
