"""Choose the part of a passage that a hit shows, and locate the query's words in that snippet."""

from collections.abc import Mapping, Sequence

import numpy as np

from silversmith.models.retrieval.text import analyser
from silversmith.models.text.spans import Span

# A snippet's usual length, and how much text it shows before its first match.
_SNIPPET_CHARACTERS, _LEAD_CHARACTERS = 240, 50
_PUNCTUATION = ".,;:!?()[]\"'“”‘’"


def _without_punctuation(text: str, span: Span) -> Span:
    chunk = text[slice(*span)]
    start = span[1] - len(chunk.lstrip(_PUNCTUATION))
    return start, start + len(chunk.strip(_PUNCTUATION))


def _best_start(matches: Sequence[tuple[Span, str]], weights: Mapping[str, float]) -> int:
    """Choose where a search result's snippet begins, and return that character offset.

    `matches` has the span and stem of each query word found in the passage. Each is tried as the start of a
    snippet. The best snippet has the highest sum of `weights` over its distinct stems.
    """
    starts = np.array([span[0] for span, _ in matches])
    ends = starts.searchsorted(starts + _SNIPPET_CHARACTERS - _LEAD_CHARACTERS)
    windows = ({stem for _, stem in matches[first:end]} for first, end in enumerate(ends))
    return int(starts[np.argmax([sum(weights[stem] for stem in sorted(stems)) for stems in windows])])


def _window(text: str, first_match: int) -> Span:
    """Return the span of a snippet of about 240 characters, starting a little before `first_match`.

    Each end is extended to a nearby space, if there is one, so that no word is cut.
    """
    start = max(min(first_match - _LEAD_CHARACTERS, len(text) - _SNIPPET_CHARACTERS), 0)
    start = text.rfind(" ", max(start - _LEAD_CHARACTERS, 0), start) + 1 or start
    end = start + _SNIPPET_CHARACTERS
    if end + _LEAD_CHARACTERS >= len(text):
        return start, len(text)
    return start, max(text.find(" ", end, end + _LEAD_CHARACTERS), end)


def snippet(passage: str, weights: Mapping[str, float]) -> tuple[str, list[Span]]:
    """Return the excerpt of a passage that best matches a query, and the excerpt's spans to highlight.

    `weights` maps the query's stems to their weights. The excerpt has no markup.
    """
    text = analyser.searchable(passage)
    stems = analyser.located_stems(text)
    matches = [(_without_punctuation(text, span), stem) for span, stem in stems if stem in weights]
    start, end = _window(text, _best_start(matches, weights) if matches else 0)
    before, after = "… " * (start > 0), " …" * (end < len(text))
    shift = len(before) - start
    shown = {(first + shift, last + shift) for (first, last), _ in matches if start <= first and last <= end}
    return before + text[start:end] + after, sorted(shown)
