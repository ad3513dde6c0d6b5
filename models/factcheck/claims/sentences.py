"""Split a response into sentences, and decide from the layout which of them need to be checked.

A cell of a table and a field of a JSON answer count as sentences. Topic headings and lists of sources claim
nothing. A short list item is read together with the line that opens its list.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from silversmith.models.factcheck.claims.assertions import Parts, find_parts
from silversmith.models.factcheck.claims.check_worthiness import FILLER, classify, unfamiliar_share
from silversmith.models.factcheck.claims.clauses import has_finite_verb, is_fragment
from silversmith.models.factcheck.claims.markdown import read_blocks, without_markers
from silversmith.models.factcheck.claims.records import json_values, row_values
from silversmith.models.factcheck.evidence.structured_data import leaves
from silversmith.models.factcheck.evidence.terms import WORD, content_stems, normalise_traced
from silversmith.models.text.offsets import TracedText
from silversmith.models.text.sentences import split_sentences
from silversmith.models.text.spans import Span

_SOURCE_LIST = re.compile(r"(?:sources?|references?|citations?|bibliography)(?: used| cited)?(?::|$)", re.I)
# The most words of an answer or a list item that is checked even if it looks like filler.
_SHORT = 3
_LIST_NUMBER = re.compile(r"\d{1,2}[.)]")


@dataclass(frozen=True)
class Sentence:
    """A sentence of a response.

    Attributes:
        span: Its position in the response. For a table's cell, this is the position of the whole row.
        text: Its normalised text, without markup.
        parts: What it asserts.
        context: What must be read before it, such as a column's name or the line that opens a list.
        depth: The number of lists that it is in.
        is_heading: Whether it is formatted as a heading, or is a short label such as "Ingredients:".
    """

    span: Span
    text: TracedText
    parts: Parts
    context: str = ""
    depth: int = 0
    is_heading: bool = False


def _of_text(text: TracedText, depth: int = 0, is_heading: bool = False) -> Iterator[Sentence]:
    text = without_markers(text)
    for span in split_sentences(text.text):
        sentence = normalise_traced(text.cut(span))
        if WORD.search(sentence.text):
            is_label = is_heading or (sentence.text.endswith(":") and is_fragment(sentence.text))
            parts = find_parts(sentence)
            # A short list item such as "Help desk" is a claim, though it would be filler in prose.
            is_short = len(sentence.text.split()) <= _SHORT and sentence.text[-1] not in ")!?"
            if depth and is_short and not (is_label or parts.abstentions):
                parts = Parts(parts.assertion or sentence)
            yield Sentence(sentence.span, sentence, parts, "", depth, is_label)


def _of_value(span: Span, context: str, value: TracedText) -> Iterator[Sentence]:
    """Yield the sentences of a cell or a field. A short value is never filler: "Sure" may be a brand."""
    for sentence in _of_text(value):
        is_plain = context and is_fragment(sentence.text.text) and not sentence.parts.abstentions
        parts = Parts(sentence.text) if is_plain else sentence.parts
        yield Sentence(span if context else sentence.span, sentence.text, parts, context)


def count_sentences(response: str) -> int:
    """Return the number of a response's sentences, cells and fields, without classifying any."""
    return sum(
        sum(1 for _ in leaves(part.text)) if block.kind == "json" else len(split_sentences(part.text))
        for block in read_blocks(response)
        for part in block.parts
    )


def _split(response: str) -> Iterator[Sentence]:
    """Yield a response's sentences, each read by itself."""
    row_number = 0
    for block in read_blocks(response):
        row_number = row_number + 1 if block.kind == "row" else 0
        if block.kind == "row":
            for context, cell in row_values(block, row_number):
                yield from _of_value(TracedText.joined(block.parts).span, context, cell)
        elif block.kind == "json":
            for span, context, value in json_values(block.parts[0]):
                yield from (
                    _of_value(span, context, value) if value else [Sentence(span, TracedText.of(""), Parts())]
                )
        else:
            yield from _of_text(block.parts[0], block.depth, block.kind == "heading")


def _without_source_lists(sentences: list[Sentence]) -> Iterator[Sentence]:
    """Skip the references after a label such as "Sources:". A whole clause among them is still a claim."""
    in_list = False
    for number, sentence in enumerate(sentences):
        is_start = bool(number and not sentence.context and _SOURCE_LIST.match(sentence.text.text))
        in_list = is_start or (in_list and not sentence.is_heading and not sentence.context)
        is_reference = in_list and not has_finite_verb(sentence.text.text)
        in_list = in_list and (is_reference or bool(sentence.depth))
        yield replace(sentence, parts=Parts()) if is_reference else sentence


def _with_openers(sentences: list[Sentence]) -> list[Sentence]:
    """Give each short list item the line that opens its list as context: "The plan covers:" for "fire".

    Such a line is checked as a part of its items, and not by itself.
    """
    sentences, openers = list(sentences), dict[int, int]()
    for number, sentence in enumerate(sentences):
        openers = {depth: at for depth, at in openers.items() if depth < sentence.depth}
        item, at = sentence.parts.assertion, openers.get(sentence.depth - 1)
        if item and at is not None and is_fragment(item.text):
            sentences[number] = replace(sentence, context=sentences[at].text.text)
            sentences[at] = replace(sentences[at], parts=Parts())
        if item and item.text.endswith(":"):
            openers[sentence.depth] = number
    return sentences


def _is_topic(sentence: Sentence) -> bool:
    """Return whether a sentence is a heading that only names a topic, or a list number with no item."""
    text = sentence.text.text
    is_topic = sentence.is_heading and not text.isdigit() and classify(text.rstrip(":"), "heading") == FILLER
    return is_topic or bool(_LIST_NUMBER.fullmatch(text))


def _is_short_answer(sentences: list[Sentence], question: str) -> bool:
    """Return whether the first sentence answers the question, though it looks like filler or a heading.

    It does if it is the whole response, as "Help" is, or if it is the only heading and does not just repeat
    the question's topic, as "**Mull**" does not.
    """
    first, *others = sentences
    text = first.text.text
    if (
        not (question and 0 < len(text.split()) <= _SHORT)
        or text[-1] in "!?:"
        or first.parts.reply
        or first.parts.abstentions
    ):
        return False
    is_new = {*content_stems(text)}.isdisjoint(content_stems(question)) and unfamiliar_share(text) == 1
    return not others or (
        first.is_heading and is_new and "?" in question and not any(other.is_heading for other in others)
    )


def read_sentences(response: str, question: str) -> list[Sentence]:
    """Return a response's sentences, each with its context. One that is to be skipped has empty `parts`."""
    found = _with_openers(list(_without_source_lists(list(_split(response)))))
    sentences = [replace(each, parts=Parts()) if _is_topic(each) else each for each in found]
    # If the headings are all that is claimed, they are no headings: "**Red oak**" is an answer in bold.
    if not any(sentence.parts.assertion or sentence.parts.abstentions for sentence in sentences):
        sentences = found
    if sentences and not sentences[0].parts.assertion and _is_short_answer(found, question):
        sentences[0] = replace(found[0], parts=Parts(found[0].text))
    return sentences
