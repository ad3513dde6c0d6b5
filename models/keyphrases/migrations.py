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
    """Update a saved model's metadata (`card`) in place, from an earlier file format to the current format.

    Format 1 lacks two keys, and both are set to None. The key "table" would give the shape of the static
    embeddings, but these models always use a transformer. The key "scorer" would describe a learned phrase
    scorer, but these models rank by fixed weights.

    In format 2 a scorer always has a regressor, and does not say so.
    """
    if card["format_version"] == 1:
        card.update(table=None, scorer=None)
    elif card["format_version"] == 2 and card["scorer"]:
        card["scorer"]["has_regressor"] = True


def stored_finder(candidates: str, parser: str) -> CandidateFinder:
    """Rebuild a saved model's finder of candidate phrases.

    `candidates` names the method of finding them. It may be "patterns", which old models use but training no
    longer offers.
    """
    return (_PatternFinder if candidates == "patterns" else CandidateFinder)(candidates, parser)
