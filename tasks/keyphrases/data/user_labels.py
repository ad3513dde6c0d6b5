"""Read and store the documents with gold keyphrases that users give to training.

They are stored under the model's registered name, so that later trainings of that model use them too.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import msgspec

from silversmith.errors import SilversmithError
from silversmith.infra.urls import redact
from silversmith.tasks.common.dataset.holdout import text_key
from silversmith.tasks.common.readers.request import Request, allowing_blank_texts
from silversmith.tasks.common.registry.stored_labels import load_labels, store_labels
from silversmith.tasks.keyphrases.config import GoldInputs
from silversmith.tasks.keyphrases.data.documents import Gold, gold_spans, read_gold

MIN_LABELLED = 10


def _not_among(documents: Sequence[Gold], others: Sequence[Gold]) -> list[Gold]:
    """Return the `documents` whose text is not the text of any of the `others`."""
    keys = {text_key(other.text) for other in others}
    return [document for document in documents if text_key(document.text) not in keys]


@dataclass(frozen=True)
class GoldDocuments:
    """A user's gold documents: some for evaluation (--eval), and some for training (--labelled)."""

    evaluation: Sequence[Gold] = ()
    labelled: Sequence[Gold] = ()

    def __len__(self) -> int:
        return len(self.evaluation) + len(self.labelled)

    def updated(self, given: "GoldDocuments") -> "GoldDocuments":
        """Return these documents and the `given` ones. A given document replaces one with the same text."""
        return GoldDocuments(
            [*_not_among(self.evaluation, given.evaluation), *given.evaluation],
            [*_not_among(self.labelled, given.labelled), *given.labelled],
        )

    def unseen(self) -> list[Gold]:
        """Return the --eval documents, except those that are also used for training (--labelled)."""
        return _not_among(self.evaluation, self.labelled)


def _read_labelled(url: str, encoding: str | None) -> list[Gold]:
    """Read the --labelled file, dropping duplicates and documents that contain none of their gold phrases.

    Raises an error if fewer than `MIN_LABELLED` documents remain.
    """
    documents = read_gold([url], allowing_blank_texts(Request(encoding=encoding)))
    by_key = {text_key(document.text): document for document in documents if gold_spans(document)}
    if len(by_key) < MIN_LABELLED:
        raise SilversmithError(
            f"--labelled {redact(url)} has {len(by_key)} documents with a gold phrase in their text. "
            f"Give at least {MIN_LABELLED}, and a hundred to be of use."
        )
    return list(by_key.values())


def kept_gold(name: str) -> GoldDocuments:
    """Load the gold documents that were given for earlier versions of the registered model `name`."""
    return msgspec.convert(load_labels(name), GoldDocuments)


def collect_gold(inputs: GoldInputs, name: str, encoding: str | None) -> tuple[GoldDocuments, int]:
    """Read the gold documents of --eval and --labelled, and add those that earlier trainings were given.

    `name` is the registered model under which the earlier ones are stored. Returns all the gold documents,
    and the number of them that come from earlier trainings.
    """
    given = GoldDocuments(
        read_gold([inputs.eval], Request(encoding=encoding)) if inputs.eval else [],
        _read_labelled(inputs.labelled, encoding) if inputs.labelled else [],
    )
    gold = given if inputs.forget_labels else kept_gold(name).updated(given)
    return gold, len(gold) - len(given)


def keep_gold(name: str, gold: GoldDocuments) -> None:
    """Store the gold documents under the registered model `name`, for its later trainings to use.

    A document with a topic but no gold phrases is left out, because a later training may have different
    topics.
    """
    annotated = {
        use: [document for document in documents if document.phrases] for use, documents in vars(gold).items()
    }
    store_labels(name, annotated)
