"""Resolve --model to an existing model, to no model (BM25), or to a new model to train on the corpus."""

from dataclasses import dataclass

from silversmith.infra.engine import Folder
from silversmith.infra.tracking import registry
from silversmith.models.retrieval.encoders.vectors import Scoring
from silversmith.models.retrieval.search.methods import BM25
from silversmith.tasks.common.registry.lookup import is_exported, resolve_model, share_model
from silversmith.tasks.common.registry.shared_model import SharedModel
from silversmith.tasks.retrieval.index.documents import DocumentEncoder, encoder_of, scoring_of
from silversmith.tasks.retrieval.index.manifest import BEST, FAST, Manifest, model_label


@dataclass(frozen=True)
class ModelChoice:
    """The model that an index is to use, with the `name` that its manifest records.

    `model` is None for plain BM25, and for a model that has yet to be trained on the corpus.
    """

    name: str
    model: SharedModel | None = None

    @property
    def is_adaptive(self) -> bool:
        """Whether the model is "fast" or "best", the two kinds that are trained on the corpus to index."""
        return self.name in (FAST, BEST)

    @property
    def needs_adapting(self) -> bool:
        return self.is_adaptive and not self.model

    @property
    def is_neural(self) -> bool:
        """Whether the model has a transformer, and not only static embeddings."""
        return encoder_of(self.model, "").is_neural if self.model else self.name == BEST

    @property
    def folder(self) -> Folder | None:
        return self.model.folder if self.model else None

    @property
    def scoring(self) -> Scoring | None:
        return scoring_of(self.model) if self.model else None

    @property
    def label(self) -> str:
        return model_label(self.name, self.folder.digest if self.folder else None)

    def encoder(self, precision: str) -> DocumentEncoder | None:
        return encoder_of(self.model, precision) if self.model else None

    def device(self, wanted: str) -> str:
        """Return the device to encode on: `wanted` for a transformer, and the CPU for static embeddings.

        For static embeddings, detecting a GPU takes more time than the GPU saves. So they use one only if
        `wanted` is "cuda".
        """
        return wanted if self.is_neural or wanted == "cuda" else "cpu"


def stored_model(folder: str, manifest: Manifest | None) -> ModelChoice | None:
    """Return the model of the index in `folder`, or None if there is no index yet."""
    if not manifest:
        return None
    model = manifest.local_model(folder)
    return ModelChoice(manifest.model, share_model(str(model), "retrieval") if model else None)


def choose_model(wanted: str | None, stored: ModelChoice | None = None) -> ModelChoice:
    """Resolve --model. If it is not given, an existing index keeps its model and a new one gets "best".

    "fast" and "best" mean a model that is trained on the corpus, unless a registered model or a folder has
    that name. A registered model is never chosen by default.
    """
    if stored and (wanted is None or (wanted == stored.name and stored.is_adaptive)):
        return stored
    if not wanted:
        return ModelChoice(BEST)
    if wanted == BM25 or (
        wanted in (FAST, BEST) and not (is_exported(wanted) or registry.is_registered(wanted))
    ):
        return ModelChoice(wanted)
    name, _ = resolve_model(wanted)
    return ModelChoice(name, share_model(name, "retrieval"))
