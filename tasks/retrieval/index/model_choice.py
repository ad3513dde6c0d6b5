"""Which model an index gets: a stored one, none, or one that is adapted to the corpus."""

from dataclasses import dataclass

from silversmith.infra.tracking import registry
from silversmith.tasks.common.registry.lookup import is_exported, pinned, share_model
from silversmith.tasks.common.registry.shared_model import SharedModel
from silversmith.tasks.retrieval.data.schemas import shard_rows
from silversmith.tasks.retrieval.index.documents import encoder_of
from silversmith.tasks.retrieval.index.manifest import BEST, BM25, FAST, IndexCard, local_part


@dataclass(frozen=True)
class ModelChoice:
    """`name` is for the card. One that is to be adapted has no `model` yet."""

    name: str
    model: SharedModel | None = None

    @property
    def is_adapted(self) -> bool:
        return self.name in (FAST, BEST)

    @property
    def is_neural(self) -> bool:
        return encoder_of(self.model, "").is_neural if self.model else self.name == BEST

    @property
    def shard_rows(self) -> int:
        return shard_rows(self.is_neural)

    def needs_adapting(self, old: IndexCard | None, new: IndexCard) -> bool:
        """An adapted model serves until it has seen under half of the texts, or --encoder changes."""
        serves = self.model and old and old.encoder == new.encoder and 2 * new.unseen <= new.documents
        return self.is_adapted and not serves

    def device(self, wanted: str) -> str:
        """Looking for a GPU takes longer than a word table's work on one could save."""
        return wanted if self.is_neural or wanted == "cuda" else "cpu"


def own_model(card: IndexCard | None, folder: str) -> SharedModel | None:
    return (
        share_model(str(local_part(folder, card.model_folder)), "retrieval")
        if card and card.model_folder
        else None
    )


def choose_model(
    wanted: str | None, card: IndexCard | None = None, own: SharedModel | None = None
) -> ModelChoice:
    """The model that is `wanted`, else the index's `own`, else one that is to be adapted to the corpus.

    A registered model is used only when it is named. If its name is fast or best, it wins over the recipe.
    """
    if card and (wanted is None or (wanted == card.model and wanted in (FAST, BEST))):
        return ModelChoice(card.model, own)
    if not wanted:
        return ModelChoice(BEST)
    if wanted == BM25 or (
        wanted in (FAST, BEST) and not (is_exported(wanted) or registry.is_registered(wanted))
    ):
        return ModelChoice(wanted)
    name, _ = pinned(wanted)
    return ModelChoice(name, share_model(name, "retrieval"))
