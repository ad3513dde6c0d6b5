"""Read and store the documents with gold keyphrases that a user passes to --eval and --labelled.

The documents are stored under the model's name in the registry, and are reused when that model is retrained.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import msgspec

from silversmith.errors import SilversmithError
from silversmith.infra.urls import redact
from silversmith.tasks.common.dataset.holdout import text_key
from silversmith.tasks.common.readers.request import Request, allowing_blank_texts
from silversmith.tasks.common.registry.stored_labels import load_labels, store_labels
from silversmith.tasks.keyphrases.config import MIN_LABELLED, GoldInputs
from silversmith.tasks.keyphrases.data.documents import Gold, gold_spans, read_gold


def _not_among(documents: Sequence[Gold], others: Sequence[Gold]) -> list[Gold]:
    """Return the `documents` whose text is not the text of any of the `others`."""
    keys = {text_key(other.text) for other in others}
    return [document for document in documents if text_key(document.text) not in keys]


@dataclass(frozen=True)
class GoldDocuments:
    """Documents that a user has annotated with gold keyphrases or topics.

    `evaluation` has the test documents, from --eval. `labelled` has the training documents, from --labelled.
    """

    evaluation: Sequence[Gold] = ()
    labelled: Sequence[Gold] = ()

    def __len__(self) -> int:
        return len(self.evaluation) + len(self.labelled)

    def updated(self, given: "GoldDocuments") -> "GoldDocuments":
        """Return a copy with the new documents in `given` added.

        If an old and a new document have the same text, the new one is kept.
        """
        return GoldDocuments(
            [*_not_among(self.evaluation, given.evaluation), *given.evaluation],
            [*_not_among(self.labelled, given.labelled), *given.labelled],
        )

    def unseen(self) -> list[Gold]:
        """Return the --eval documents, except those that are also used for training (--labelled)."""
        return _not_among(self.evaluation, self.labelled)


def _read_labelled(url: str, encoding: str | None) -> list[Gold]:
    """Read the user's file of training documents with gold keyphrases (--labelled).

    Duplicates are dropped, and so is a document whose text contains none of its keyphrases. Raises an error
    if fewer than `MIN_LABELLED` documents remain.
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
    """Load the annotated documents that were saved by earlier training runs of the model called `name`.

    A user passes such documents to --eval or --labelled, and training saves them for reuse. The result is
    empty if none were saved.
    """
    return msgspec.convert(load_labels(name), GoldDocuments)


def collect_gold(inputs: GoldInputs, name: str, encoding: str | None) -> tuple[GoldDocuments, int]:
    """Read the annotated documents from --eval and --labelled, and add those saved by earlier training runs.

    The saved documents are looked up by the model's `name`, and are ignored with --forget-labels. Return all
    the documents, and the number that came from earlier runs.
    """
    given = GoldDocuments(
        read_gold([inputs.eval], Request(encoding=encoding)) if inputs.eval else [],
        _read_labelled(inputs.labelled, encoding) if inputs.labelled else [],
    )
    gold = given if inputs.forget_labels else kept_gold(name).updated(given)
    return gold, len(gold) - len(given)


def keep_gold(name: str, gold: GoldDocuments) -> None:
    """Save a user's annotated documents, so that later training runs of the model called `name` reuse them.

    A document that has only a topic and no gold keyphrases is not saved, because a later run may have
    different topics.
    """
    annotated = {
        use: [document for document in documents if document.phrases] for use, documents in vars(gold).items()
    }
    store_labels(name, annotated)
