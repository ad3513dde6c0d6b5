"""Join a document's title and text, and split a long text into passages."""

import math
import re

from silversmith.models.text.sentences import split_sentences
from silversmith.models.text.spans import Span, halve, trim

PASSAGE_WORDS = 200

_TITLE_END = re.compile(r"(?:\s*[.:]|(?<=[?!])|$|(?= [A-Z]))\s*")


def with_title(title: str, abstract: str) -> str:
    """Join a title and an abstract into one text, in the same way for training and for indexing."""
    if not (title and abstract):
        return title or abstract
    return f"{title}{'' if title[-1] in '.?!' else '.'} {abstract}"


def without_title(title: str, abstract: str) -> str:
    """Remove the title from the start of the abstract, where some corpora repeat it."""
    bare_title = title.rstrip(" .")
    is_repeated = bare_title and abstract[: len(bare_title)].lower() == bare_title.lower()
    match = _TITLE_END.match(abstract, len(bare_title)) if is_repeated else None
    return abstract[match.end() :] if match else abstract


def _short_spans(text: str, span: Span, max_words: int) -> list[tuple[Span, int]]:
    """Halve a span until no part has over `max_words` words, and return each part with its word count."""
    if (words := len(text[slice(*span)].split())) <= max_words:
        return [(span, words)]
    return [part for half in halve(text, span) for part in _short_spans(text, half, max_words)]


def split_passages(text: str, max_words: int) -> list[Span]:
    """Split a text into passages of whole sentences and of similar length.

    A text that is short enough, or empty, is one passage. Only a sentence of over `max_words` words is cut.
    """
    if (total := len(text.split())) <= max_words:
        return [trim(text, (0, len(text))) if total else (0, 0)]
    target_words = total / math.ceil(total / max_words)
    passages, passage_words = list[Span](), 0
    for sentence in split_sentences(text):
        for span, words in _short_spans(text, sentence, max_words):
            if passages and passage_words < target_words and passage_words + words <= max_words:
                passages[-1] = passages[-1][0], span[1]
                passage_words += words
            else:
                passages.append(span)
                passage_words = words
    return passages
