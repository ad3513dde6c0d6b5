"""Load keyphrase models that earlier releases saved, so that their predictions stay the same."""

from typing import Any

from silversmith.models.keyphrases.candidates.finder import CandidateFinder
from silversmith.models.text.noun_phrases import noun_phrases
from silversmith.models.text.spans import Span


class _PatternFinder(CandidateFinder):
    """Finds candidate phrases as plain sequences of adjectives and nouns, for models from old releases.

    This method was the default in 0.1.0, and an option in 0.2.0.
    """

    def noun_phrase_spans(self, nlp: Any, texts: list[str], device: str) -> list[list[Span]]:
        return noun_phrases(nlp, texts)


def upgrade_card(card: dict[str, Any]) -> None:
    """Add the missing fields to the metadata (`card`) of a model that was saved in format 1.

    Such a model always has a transformer and fixed ranking weights, so it has no static embeddings ("table")
    and no learned scorer.
    """
    if card["format_version"] == 1:
        card.update(table=None, scorer=None)


def stored_finder(candidates: str, parser: str) -> CandidateFinder:
    """Return the candidate phrase finder for a saved model's settings.

    This includes the method "patterns", which old models use but training no longer offers.
    """
    return (_PatternFinder if candidates == "patterns" else CandidateFinder)(candidates, parser)
