"""The gold phrases that users have given, which stay with a model's name for all its later versions."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

import msgspec

from silversmith.errors import SilversmithError
from silversmith.infra import settings, storage
from silversmith.infra.engine.hashing import digest_of
from silversmith.infra.tracking import registry
from silversmith.infra.urls import redact
from silversmith.tasks.common.training.holdout import text_key
from silversmith.tasks.keyphrases.documents import Gold

FORMAT_VERSION = 1

_TAG = "labels"


def _not_among(documents: Sequence[Gold], others: Sequence[Gold]) -> list[Gold]:
    keys = {text_key(other.text) for other in others}
    return [document for document in documents if text_key(document.text) not in keys]


@dataclass(frozen=True)
class GoldDocuments:
    """The documents of --eval and those of --labelled."""

    evaluation: Sequence[Gold] = ()
    labelled: Sequence[Gold] = ()

    def __len__(self) -> int:
        return len(self.evaluation) + len(self.labelled)

    def updated(self, given: "GoldDocuments") -> "GoldDocuments":
        """A document that is given again takes its later phrases."""
        return GoldDocuments(
            [*_not_among(self.evaluation, given.evaluation), *given.evaluation],
            [*_not_among(self.labelled, given.labelled), *given.labelled],
        )

    def unseen(self) -> list[Gold]:
        """The documents of --eval that the ranker does not learn from."""
        return _not_among(self.evaluation, self.labelled)


def kept_gold(name: str) -> GoldDocuments:
    """All that was given for earlier versions of this model."""
    if (place := registry.model_tag(name, _TAG)) is None:
        return GoldDocuments()
    url = settings.resolved(place)
    if not storage.exists(url):
        raise SilversmithError(
            f"{redact(url)} should hold the gold phrases that were given for {name}, and is gone. "
            "Point SILVERSMITH_STORAGE at the storage that has it, or train with --forget-labels."
        )
    content = json.loads(storage.read_bytes(url))
    if content["format_version"] > FORMAT_VERSION:
        raise SilversmithError(f"A later release stored the gold phrases of {name}. Upgrade Silversmith.")
    return msgspec.convert(content, GoldDocuments)


def keep_gold(name: str, gold: GoldDocuments) -> None:
    """Keep these with the registered model. Topics alone are left out, since each training has its own."""
    annotated = {use: [each for each in documents if each.phrases] for use, documents in vars(gold).items()}
    place = None
    if any(annotated.values()):
        content = msgspec.json.encode({"format_version": FORMAT_VERSION, **annotated})
        place = f"storage://labels/{digest_of(content)}.json"
        storage.write_bytes(settings.resolved(place), content)
    registry.set_model_tag(name, _TAG, place)
