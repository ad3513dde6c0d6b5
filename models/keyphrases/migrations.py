"""Open the keyphrase models that earlier releases stored, so that they give the answers they gave then."""

from typing import Any

from silversmith.models.keyphrases.candidates.finder import CandidateFinder
from silversmith.models.text.noun_phrases import noun_phrases
from silversmith.models.text.spans import Span


class _PatternFinder(CandidateFinder):
    """Finds plain runs of adjectives and nouns: the default candidates of 0.1.0, and an option of 0.2.0."""

    def noun_phrase_spans(self, nlp: Any, texts: list[str], device: str) -> list[list[Span]]:
        return noun_phrases(nlp, texts)


def upgrade_card(card: dict[str, Any]) -> None:
    """Add the fields that a card of format 1 lacks. Such a model has a transformer and fixed weights."""
    if card["format_version"] == 1:
        card.update(table=None, scorer=None)


def stored_finder(candidates: str, parser: str) -> CandidateFinder:
    """Return the finder that a card names, even if training no longer offers its kind of candidates."""
    return (_PatternFinder if candidates == "patterns" else CandidateFinder)(candidates, parser)
