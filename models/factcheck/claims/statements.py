"""Split an LLM's response into statements, each of which can be fact-checked on its own."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from silversmith.models.factcheck.claims.assertions import Parts, find_parts
from silversmith.models.factcheck.claims.check_worthiness import missing_topic
from silversmith.models.factcheck.claims.clauses import is_fragment
from silversmith.models.factcheck.claims.questions import Question, read_question
from silversmith.models.factcheck.claims.sentences import Sentence, read_sentences
from silversmith.models.factcheck.evidence.terms import normalise
from silversmith.models.factcheck.quantities.numbers import find_quantities
from silversmith.models.text.offsets import TracedText
from silversmith.models.text.spans import Span, trim

_UNCERTAIN = re.compile(r"\b(?:if|whether|any)\b", re.I)


@dataclass(frozen=True)
class Statement:
    """One hypothesis for the network. A sentence may give several, and so may a table's row.

    Attributes:
        span: The position in the response of the sentence, row or field that the statement comes from.
        text: The words to check, traced to the response. None if nothing is claimed.
        context: What the network reads before `text`, such as the question or the line that opens a list.
        is_denied: Whether the response implies that the source does not support the statement. "The text does
            not give the date" is wrong if the source entails "The text gives the date".
    """

    span: Span
    text: TracedText | None = None
    context: str = ""
    is_denied: bool = False


def _of_abstention(span: Span, clause: TracedText, message: str) -> Iterator[Statement]:
    """Yield the statement that an abstention denies, or the one that it takes for granted.

    "I cannot tell you about the $900 fee" implies that there is a $900 fee, unless the user's `message` has
    that amount.
    """
    if not (found := missing_topic(clause.text)):
        return
    topic, given = clause.cut(found), find_quantities(normalise(message))
    amounts = [amount for amount in find_quantities(topic.text) if amount.kind]
    if any(not any(map(amount.is_supported_by, given)) for amount in amounts) and not _UNCERTAIN.search(
        clause.text
    ):
        yield Statement(span, topic)
    else:
        yield Statement(span, topic, "The text tells us", is_denied=True)


def _of_reply(span: Span, words: TracedText, agrees: bool, question: Question, is_bare: bool) -> Statement:
    """Return the statement that a yes or a no makes.

    A bare reply must be supported. If the response goes on to explain itself, the explanation is checked, and
    the reply is wrong only if the source supports the opposite reply.
    """
    context, text = question.reply(agrees == is_bare)
    return Statement(span, words.rewritten(text), context, is_denied=not is_bare)


def _of_sentence(sentence: Sentence, message: str) -> Iterator[Statement]:
    """Yield the statements of one sentence, apart from a leading yes or no."""
    parts = sentence.parts
    if parts.assertion:
        yield Statement(sentence.span, parts.assertion, sentence.context)
    for clause in parts.abstentions:
        yield from _of_abstention(sentence.span, clause, message)


def _with_answer(sentences: list[Sentence], message: str) -> list[Sentence]:
    """Give the question as context to a short answer, and to short list items that have no other context.

    The label of a multiple-choice option is replaced by the option's text.
    """
    question, answered, has_answer = read_question(message), [], False
    for sentence in sentences:
        assertion = sentence.parts.assertion
        if not has_answer and (chosen := question.choice(sentence.text)):
            answered.append(replace(sentence, context=question.asked, parts=Parts(chosen[0])))
            sentence = replace(sentence, parts=find_parts(chosen[1]))
        elif assertion and not sentence.context and is_fragment(assertion.text):
            sentence = replace(
                sentence, context=question.asked if "?" in message or len(sentences) == 1 else ""
            )
        answered.append(sentence)
        has_answer = has_answer or bool(assertion)
    return answered


def split_statements(response: str, message: str = "") -> list[Statement]:
    """Return the statements that a response makes, in order. `message` is the user's question, if any.

    A sentence that claims nothing gives one statement with no text, and so does a response with no words.
    """
    sentences = _with_answer(read_sentences(response, message), message)
    question, statements = read_question(message), list[Statement]()
    assertions = sum(bool(sentence.parts.assertion) for sentence in sentences)
    for sentence in sentences:
        own = list(_of_sentence(sentence, message))
        if (reply := sentence.parts.reply) and not any(statement.text for statement in statements):
            if question.is_polar:
                is_bare = not any(other.parts.assertion or other.parts.abstentions for other in sentences)
                own.insert(0, _of_reply(sentence.span, *reply, question, is_bare))
            elif len(sentences) == 1 and not assertions and not own:
                own = [Statement(sentence.span, reply[0], question.asked)]
        statements += own or [Statement(sentence.span)]
    return statements or [Statement(trim(response, (0, len(response))))]
