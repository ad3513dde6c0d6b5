"""Settle what an audit is about and how it ranks, from its settings or from the model that it is given."""

from dataclasses import replace

from silversmith.errors import SilversmithError
from silversmith.infra.engine import Device
from silversmith.infra.engine.steps import RUNNER
from silversmith.models.treebank.auditor import ENCODER, rules_of
from silversmith.models.treebank.columns import TREE
from silversmith.models.treebank.scoring.ranking import Rules
from silversmith.models.treebank.scoring.weights import weights_for
from silversmith.tasks.common.registry.shared_model import SharedModel
from silversmith.tasks.treebank.config import Listing


def rules_for(listing: Listing, column: str | None, has_encoder: bool, model: SharedModel | None) -> Rules:
    """A model brings its column and its weights."""
    rules = Rules(listing.ranking, listing.disagreement, listing.close_call, column=column or TREE)
    if not model:
        return replace(rules, weights=weights_for(rules.column, has_encoder))
    own = rules_of(model.folder.local())
    if column not in (None, own.column):
        raise SilversmithError(
            f"That model audits {own.column}, not {column}. Leave out --column or --model."
        )
    return replace(rules, weights=own.weights, column=own.column)


def device_for(choice: str, has_encoder: bool, model: SharedModel | None) -> Device:
    """Only an encoder has use for a GPU, and looking for one means importing torch."""
    is_needed = (model.folder.local() / ENCODER).exists() if model else has_encoder
    return RUNNER.get().device(choice) if is_needed else Device()
