"""The config of the treebank flow."""

from typing import Annotated

from silversmith.tasks.common.settings import (
    FlowConfig,
    Profiled,
    Reads,
    Url,
    by_profile,
    model_name,
    setting,
)
from silversmith.tasks.treebank.settings import AUDIT_FILES, Folding, Listing, Treebanks


class AuditConfig(Listing, Folding, FlowConfig, Treebanks, Profiled):
    """Rank a treebank's words by how likely their annotation is to be wrong."""

    out: Annotated[Url, AUDIT_FILES] = setting(..., "The folder for the candidates and the review page.")
    decisions: Annotated[list[Url], Reads()] = setting(
        [], "Decisions files, whose rejected flags are not raised again."
    )
    model: Annotated[str | None, Reads("model")] = setting(
        None, "Score with this registered model or exported folder, and train nothing."
    )
    name: str = model_name("treebank")
    vector_size: int = by_profile(8, 8, 32, "The size of the FastText vectors.", ge=2, le=300)
