"""Split a response into sentences, and decide from the layout which of them need to be checked.

A cell of a table and a field of a JSON answer count as sentences. Topic headings and lists of sources claim
nothing. A short list item is read together with the line or the heading that opens its list.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from silversmith.models.factcheck.claims.assertions import Parts, find_parts, is_citation
from silversmith.models.factcheck.claims.check_worthiness import FILLER, classify, unfamiliar_share
from silversmith.models.factcheck.claims.clauses import has_finite_verb, is_fragment
from silversmith.models.factcheck.claims.markdown import read_blocks, without_markers
from silversmith.models.factcheck.claims.records import json_values, row_values
from silversmith.models.factcheck.evidence.structured_data import leaves
from silversmith.models.factcheck.evidence.terms import WORD, content_stems, normalise_traced
from silversmith.models.factcheck.quantities.numbers import find_quantities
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
        subject: The words of `context` that the response itself wrote, such as a row's first cell.
        block: The number of its paragraph, list item or row.
    """

    span: Span
    text: TracedText
    parts: Parts
    context: str = ""
    depth: int = 0
    is_heading: bool = False
    subject: TracedText | None = None
    block: int = 0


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


def _of_value(
    span: Span, context: str, value: TracedText, subject: TracedText | None = None
) -> Iterator[Sentence]:
    """Yield the sentences of a cell or a field. A short value is never filler: "Sure" may be a brand."""
    for sentence in _of_text(value):
        is_plain = context and is_fragment(sentence.text.text) and not sentence.parts.abstentions
        parts = Parts(sentence.text) if is_plain else sentence.parts
        yield Sentence(span if context else sentence.span, sentence.text, parts, context, subject=subject)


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
    for number, block in enumerate(read_blocks(response)):
        row_number = row_number + 1 if block.kind == "row" else 0
        if block.kind == "row":
            for context, subject, cell in row_values(block, row_number):
                yield from _of_value(TracedText.joined(block.parts).span, context, cell, subject)
        elif block.kind == "json":
            for span, context, value in json_values(block.parts[0]):
                yield from (
                    _of_value(span, context, value) if value else [Sentence(span, TracedText.of(""), Parts())]
                )
        else:
            found = _of_text(block.parts[0], block.depth, block.kind == "heading")
            yield from (replace(sentence, block=number) for sentence in found)


def _is_listed_under(label: Sentence, before: Sentence, sentence: Sentence) -> bool:
    """Return whether a sentence, which follows `before`, is in the list that a "Sources:" label opens."""
    if sentence.is_heading or sentence.context:
        return False
    if not _SOURCE_LIST.fullmatch(label.text.text):
        return sentence.block == label.block and is_citation(sentence.text.text)
    is_in_paragraph = before is label or sentence.block == before.block
    return sentence.depth > label.depth or (is_in_paragraph and sentence.depth == label.depth)


def _may_be_title(text: str) -> bool:
    """Return whether a text could name a publication: it is no clause, and has no amount but a date."""
    return not has_finite_verb(text) and all(each.kind in ("", "date") for each in find_quantities(text))


def _without_source_lists(sentences: list[Sentence]) -> Iterator[Sentence]:
    """Skip a label such as "Sources:" and the references that it lists. A clause among them is a claim."""
    label = None
    for number, sentence in enumerate(sentences):
        text = sentence.text.text
        if number and not sentence.context and (start := _SOURCE_LIST.match(text)):
            label, is_reference = sentence, start.end() == len(text) or is_citation(text)
        else:
            label = label if label and _is_listed_under(label, sentences[number - 1], sentence) else None
            is_reference = bool(label) and _may_be_title(text)
        yield replace(sentence, parts=Parts()) if is_reference else sentence


def _with_openers(sentences: list[Sentence]) -> list[Sentence]:
    """Give each short list item the line that opens its list as context: "The plan covers:" for "fire".

    Such a line is checked as a part of its items, and not by itself. A heading opens a list too.
    """
    sentences, openers = list(sentences), dict[int, tuple[int, TracedText]]()
    for number, sentence in enumerate(sentences):
        openers = {depth: opener for depth, opener in openers.items() if depth < sentence.depth}
        item, opener = sentence.parts.assertion, openers.get(sentence.depth - 1)
        if item and opener and is_fragment(item.text):
            at, words = opener
            sentences[number] = replace(sentence, context=f"{words.text.rstrip(':')}:", subject=words)
            if words.text.endswith(":"):
                sentences[at] = replace(sentences[at], parts=Parts())
        if item and (item.text.endswith(":") or sentence.is_heading):
            openers[sentence.depth] = number, sentence.text
    return sentences


def _is_topic(sentence: Sentence) -> bool:
    """Return whether a sentence is a heading that only names a topic."""
    text = sentence.text.text
    return sentence.is_heading and not text.isdigit() and classify(text.rstrip(":"), "heading") == FILLER


def _is_layout(before: Sentence, sentence: Sentence) -> bool:
    """Return whether a sentence is a list's number with no item, or the name under "Kind regards,"."""
    text = sentence.text.text
    is_signature = before.text.text.endswith(",") and not before.parts.assertion and text.istitle()
    return bool(_LIST_NUMBER.fullmatch(text)) or (is_signature and text[-1].isalpha() and is_fragment(text))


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
    sentences = [
        replace(each, parts=Parts())
        if _is_topic(each) or (number and _is_layout(found[number - 1], each))
        else each
        for number, each in enumerate(found)
    ]
    # If the headings are all that is claimed, they are no headings: "**Red oak**" is an answer in bold.
    if not any(sentence.parts.assertion or sentence.parts.abstentions for sentence in sentences):
        sentences = found
    if sentences and not sentences[0].parts.assertion and _is_short_answer(found, question):
        sentences[0] = replace(found[0], parts=Parts(found[0].text))
    return sentences
