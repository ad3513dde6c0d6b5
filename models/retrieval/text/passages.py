"""Cut a long text into passages, and pick the words of one to show."""

import math
import re
from collections.abc import Mapping, Sequence

import numpy as np

from silversmith.models.retrieval.text.analysers import Analyser
from silversmith.models.text.sentences import split_sentences
from silversmith.models.text.spans import Span, halve, trim

PASSAGE_WORDS = 200

_SNIPPET_CHARACTERS, _LEAD_CHARACTERS = 240, 50
_TITLE_END = re.compile(r"(?:\s*[.:]|(?<=[?!])|$|(?= [A-Z]))\s*")
_PUNCTUATION = ".,;:!?()[]\"'“”‘’"


def document(title: str, abstract: str) -> str:
    """The one way in which a title and an abstract are joined, in training and in an index."""
    if not (title and abstract):
        return title or abstract
    return f"{title}{'' if title[-1] in '.?!' else '.'} {abstract}"


def without_title(title: str, abstract: str) -> str:
    """Some corpora repeat the title as the text's first sentence."""
    bare = title.rstrip(" .")
    is_repeated = bare and abstract[: len(bare)].lower() == bare.lower()
    match = _TITLE_END.match(abstract, len(bare)) if is_repeated else None
    return abstract[match.end() :] if match else abstract


def _short_enough(text: str, span: Span, most_words: int) -> list[tuple[Span, int]]:
    if (words := len(text[slice(*span)].split())) <= most_words:
        return [(span, words)]
    return [part for half in halve(text, span) for part in _short_enough(text, half, most_words)]


def split_passages(text: str, most_words: int) -> list[Span]:
    """Runs of whole sentences, of like length. A text that is short enough, or empty, is one passage."""
    if (total := len(text.split())) <= most_words:
        return [trim(text, (0, len(text))) if total else (0, 0)]
    aim, passages, words = total / math.ceil(total / most_words), list[Span](), 0
    for sentence in split_sentences(text):
        for span, more in _short_enough(text, sentence, most_words):
            if passages and words < aim and words + more <= most_words:
                passages[-1], words = (passages[-1][0], span[1]), words + more
            else:
                passages.append(span)
                words = more
    return passages


def worth(text: str, weights: Mapping[str, float], analyser: Analyser) -> float:
    """The weights of the stems that a text has."""
    return sum(weights.get(stem, 0) for stem in set(analyser.stems(text).split()))


def _bare(text: str, span: Span) -> Span:
    chunk = text[slice(*span)]
    start = span[1] - len(chunk.lstrip(_PUNCTUATION))
    return start, start + len(chunk.strip(_PUNCTUATION))


def _best_start(found: Sequence[tuple[Span, str]], weights: Mapping[str, float]) -> int:
    """Where the match lies from which a snippet shows the most weight."""
    starts = np.array([span[0] for span, _ in found])
    ends = starts.searchsorted(starts + _SNIPPET_CHARACTERS - _LEAD_CHARACTERS)
    shown = ({stem for _, stem in found[first:end]} for first, end in enumerate(ends))
    return int(starts[np.argmax([sum(weights[stem] for stem in sorted(stems)) for stems in shown])])


def snippet(passage: str, weights: Mapping[str, float], analyser: Analyser) -> tuple[str, list[Span]]:
    """The stretch with most of the weighted stems, without markup, and their words' spans in it."""
    text = analyser.cleaned(passage)
    found = [(_bare(text, span), stem) for span, stem in analyser.located(text) if stem in weights]
    wanted = (
        min(_best_start(found, weights) - _LEAD_CHARACTERS, len(text) - _SNIPPET_CHARACTERS) if found else 0
    )
    start = text.rfind(" ", max(wanted - _LEAD_CHARACTERS, 0), wanted) + 1 or wanted if wanted > 0 else 0
    end = start + _SNIPPET_CHARACTERS
    end = (
        max(text.find(" ", end, end + _LEAD_CHARACTERS), end)
        if end + _LEAD_CHARACTERS < len(text)
        else len(text)
    )
    before, after = "… " * (start > 0), " …" * (end < len(text))
    shift = len(before) - start
    matches = {(first + shift, last + shift) for (first, last), _ in found if start <= first and last <= end}
    return before + text[start:end] + after, sorted(matches)
