"""The config of the treebank flow."""

import re
from typing import Annotated, Any

from pydantic import Field

from silversmith.models.treebank.columns import TREE
from silversmith.tasks.common.config import MODEL_NAME, FlowConfig, OnDevice, Profiled, Url
from silversmith.tasks.common.settings import Reads, by_profile, setting
from silversmith.tasks.treebank.config import (
    AUDIT_FILES,
    TRAINING_ONLY,
    TREES_ONLY,
    Column,
    CrossValidation,
    NeuralSettings,
    RankingSettings,
    Treebanks,
)


def _name_for_column(given: dict[str, Any]) -> str:
    """Return the default name under which an audit registers its model.

    The name depends on the annotation that is audited, `given["column"]`. Dependency trees give "treebank".
    Any other annotation adds a suffix, as in "treebank-ner".
    """
    column = given.get("column") or TREE
    return "treebank" if column == TREE else f"treebank-{re.sub(r'[^A-Za-z0-9]', '_', column)}"


class AuditConfig(
    RankingSettings, CrossValidation, NeuralSettings, OnDevice, FlowConfig, Treebanks, Profiled
):
    """The settings of `audit`, which ranks a treebank's words by how likely they are to be misannotated.

    Example:
        >>> from silversmith.flows.treebank import AuditConfig
        >>> AuditConfig(files=["train.txt"], column="ner", out="audit").name
        'treebank-ner'
    """

    out: Annotated[Url, AUDIT_FILES] = setting(..., "The folder for the candidates and the review page.")
    by_run: bool | None = setting(
        None,
        "Write each run to its own folder under --out/runs, and copy the champion's latest to --out. "
        "This is the default for a deployment.",
    )
    column: Column | None = setting(
        None,
        "What to audit: tree (the default), upos, xpos, a feature such as Number, ner or srl.",
    )
    decisions: Annotated[list[Url], Reads()] = setting(
        [], "Decisions of an earlier review. Rejected candidates are dropped, and the rest re-ranked."
    )
    predictions: Annotated[list[Url], Reads(on_workers=True)] = setting(
        [], "Your own parser's or tagger's output for the same sentences, as one more error feature."
    )
    max_rejects: float = setting(
        0.1, "Fail if more than this share of the sentences, or of the predicted ones, is broken.", ge=0, le=1
    )
    model: Annotated[str | None, Reads("model")] = setting(
        None, "Score with this registered model or exported folder, and train nothing."
    )
    name: Annotated[str, TRAINING_ONLY] = Field(
        default_factory=_name_for_column,
        description="The name to register the model under: treebank, or for instance treebank-ner.",
        pattern=MODEL_NAME,
        max_length=200,
        kw_only=True,
    )
    vector_size: Annotated[int, TRAINING_ONLY, TREES_ONLY] = by_profile(
        8, 8, 32, "The size of the FastText vectors.", ge=2, le=300
    )
