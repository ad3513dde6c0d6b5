"""The spaCy pipeline component "silversmith_keyphrases".

spaCy imports this module at start-up even if the component is not used, so slow imports are deferred.
"""

from collections.abc import Iterable, Iterator
from dataclasses import astuple, dataclass
from functools import cached_property
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc, SpanGroup
from spacy.util import minibatch

from silversmith.models.input_checks import check_top_k


@dataclass
class KeyphraseComponent:
    """A spaCy component that adds a span for each occurrence of a keyphrase to `doc.spans[spans_key]`.

    `span.id_` is the keyphrase, and `span.label_` is its topic. The span group's `attrs["scores"]` lists
    the spans' scores. If the text is not in English, the group is empty and `attrs["not_english"]` is true.

    Attributes:
        model: A registered name, a models:/ URI or an exported folder.
        top_k: The number of keyphrases, or None for all that the model selects.
        spans_key: The key of the span group in `doc.spans`.
        device: "auto", "cpu" or "cuda".

    Example:
        >>> import spacy
        >>> nlp = spacy.blank("en")
        >>> component = nlp.add_pipe("silversmith_keyphrases", config={"top_k": 5})
        >>> doc = nlp("They mended the harbour wall.")
        >>> [span.text for span in doc.spans["keyphrases"]]
        ['harbour wall']
    """

    model: str
    top_k: int | None
    spans_key: str
    device: str

    @cached_property
    def extractor(self) -> Any:
        from silversmith.tasks.common.registry.lookup import load_model

        return load_model(self.model, self.device, "keyphrases")

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle only the settings, so that each process loads the model for itself."""
        return type(self), astuple(self)

    def __call__(self, doc: Doc) -> Doc:
        return next(self.pipe([doc]))

    def pipe(self, docs: Iterable[Doc], batch_size: int = 64) -> Iterator[Doc]:
        """Add keyphrase spans to the Docs, in batches.

        If a keyphrase starts or ends inside one of spaCy's tokens, its span is widened to cover that token.
        """
        for batch in minibatch(docs, batch_size):
            found = self.extractor.results([doc.text for doc in batch], self.top_k)
            for doc, result in zip(batch, found, strict=True):
                occurrences = [(phrase, span) for phrase in result.keyphrases for span in phrase.spans]
                spans = [
                    doc.char_span(*span, label=phrase.topic, span_id=phrase.text, alignment_mode="expand")
                    for phrase, span in occurrences
                ]
                attrs = {
                    "scores": [phrase.score for phrase, _ in occurrences],
                    "not_english": result.not_english,
                }
                doc.spans[self.spans_key] = SpanGroup(doc, name=self.spans_key, spans=spans, attrs=attrs)
                yield doc


@Language.factory(
    "silversmith_keyphrases",
    default_config={"model": "keyphrases", "top_k": None, "spans_key": "keyphrases", "device": "auto"},
    assigns=["doc.spans"],
)
def make_component(
    nlp: Language, name: str, model: str, top_k: int | None, spans_key: str, device: str
) -> KeyphraseComponent:
    """Create the component for `nlp.add_pipe`."""
    check_top_k(top_k)
    component = KeyphraseComponent(model, top_k, spans_key, device)
    _ = component.extractor  # Load the model now, so that a bad name fails here and not at the first text.
    return component
