"""The gold phrases that users have given, which stay with a model's name for all its later versions."""

from collections.abc import Sequence
from dataclasses import dataclass

import msgspec

from silversmith.tasks.common.dataset.holdout import text_key
from silversmith.tasks.common.registry.labels import load_labels, store_labels
from silversmith.tasks.keyphrases.data.documents import Gold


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
    return msgspec.convert(load_labels(name), GoldDocuments)


def keep_gold(name: str, gold: GoldDocuments) -> None:
    """Keep these with the registered model. Topics alone are left out, since each training has its own."""
    annotated = {use: [each for each in documents if each.phrases] for use, documents in vars(gold).items()}
    store_labels(name, annotated)
