"""Choose an audit's kind of annotation, scoring weights and device, from the options or a saved `--model`."""

from silversmith.errors import SilversmithError
from silversmith.infra.engine import Device
from silversmith.infra.engine.steps import RUNNER
from silversmith.models.treebank.auditor import ENCODER, rules_of
from silversmith.models.treebank.columns import TREE
from silversmith.models.treebank.scoring.error_scores import ScoringRules
from silversmith.models.treebank.scoring.weights import weights_for
from silversmith.tasks.common.registry.shared_model import SharedModel
from silversmith.tasks.treebank.config import RankingSettings


def rules_for(
    settings: RankingSettings, column: str | None, has_encoder: bool, model: SharedModel | None
) -> ScoringRules:
    """Return the weights and thresholds that turn the predicted probabilities into error scores.

    `column` is the kind of annotation to audit, such as "tree" or "upos". If a saved `model` is given, use
    that model's weights and annotation kind, and raise an error if `column` names a different kind.
    """
    if model:
        stored = rules_of(model.folder.local())
        if column not in (None, stored.column):
            raise SilversmithError(
                f"That model audits {stored.column}, not {column}. Leave out --column or --model."
            )
        column, weights = stored.column, stored.weights
    else:
        column = column or TREE
        weights = weights_for(column, has_encoder)
    return ScoringRules(settings.ranking, settings.disagreement, settings.close_call, weights, column)


def device_for(choice: str, has_encoder: bool, model: SharedModel | None) -> Device:
    """Return the device on which the audit's pretrained encoder and neural networks run.

    An audit with no encoder always gets the CPU. That avoids the slow import of torch to look for a GPU.
    """
    is_needed = (model.folder.local() / ENCODER).exists() if model else has_encoder
    return RUNNER.get().device(choice) if is_needed else Device()
