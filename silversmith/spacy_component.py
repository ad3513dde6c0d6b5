"""`nlp.add_pipe("silversmith_keyphrases")`. spaCy imports this by an entry point, so it must stay light."""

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
    """Each span has its phrase as `id_` and its topic as `label_`.

    The group's attrs have the `scores`, and say whether it is empty because the text is `not_english`.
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
        """Another process loads the model for itself."""
        return type(self), astuple(self)

    def __call__(self, doc: Doc) -> Doc:
        return next(self.pipe([doc]))

    def pipe(self, docs: Iterable[Doc], batch_size: int = 64) -> Iterator[Doc]:
        for batch in minibatch(docs, batch_size):
            found = self.extractor.results([doc.text for doc in batch], self.top_k)
            for doc, result in zip(batch, found, strict=True):
                places = [(phrase, span) for phrase in result.keyphrases for span in phrase.spans]
                spans = [
                    doc.char_span(*span, label=phrase.topic, span_id=phrase.text, alignment_mode="expand")
                    for phrase, span in places
                ]
                attrs = {"scores": [phrase.score for phrase, _ in places], "not_english": result.not_english}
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
    check_top_k(top_k)
    component = KeyphraseComponent(model, top_k, spans_key, device)
    _ = component.extractor  # A model that cannot be loaded is refused here, and not at the first text.
    return component
