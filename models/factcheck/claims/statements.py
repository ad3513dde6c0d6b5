"""Split an LLM's response into statements, each of which can be fact-checked on its own."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from silversmith.models.factcheck.claims.assertions import Parts, find_parts
from silversmith.models.factcheck.claims.check_worthiness import missing_topic
from silversmith.models.factcheck.claims.clauses import is_fragment
from silversmith.models.factcheck.claims.questions import Question, read_question
from silversmith.models.factcheck.claims.sentences import Sentence, read_sentences
from silversmith.models.factcheck.evidence.terms import content_stems, normalise
from silversmith.models.factcheck.quantities.numbers import find_quantities
from silversmith.models.text.offsets import TracedText
from silversmith.models.text.spans import Span, trim

_UNCERTAIN = re.compile(r"\b(?:if|whether|any)\b", re.I)
_REFERS_TO_QUESTION = re.compile(r"(?:it|they|he|she)\b|th(?:at|is)(?:'s| is| was| would| will)\b", re.I)
_SHORT_ANSWER = 8
_NAMES_THE_ANSWER = re.compile(r"\banswer(?: is|:)", re.I)


@dataclass(frozen=True)
class Statement:
    """One hypothesis for the network. A sentence may give several, and so may a table's row.

    Attributes:
        span: The position in the response of the sentence, row or field that the statement comes from.
        text: The words to check, traced to the response. None if nothing is claimed.
        context: What the network reads before `text`, such as the question or the line that opens a list.
        is_denied: Whether the response implies that the source does not support the statement. "The text does
            not give the date" is wrong if the source entails "The text gives the date".
        subject: The words of `context` that the response itself wrote, and that may be what is wrong.
    """

    span: Span
    text: TracedText | None = None
    context: str = ""
    is_denied: bool = False
    subject: TracedText | None = None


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
        yield Statement(sentence.span, parts.assertion, sentence.context, subject=sentence.subject)
    for clause in parts.abstentions:
        yield from _of_abstention(sentence.span, clause, message)


def _needs_question(sentence: Sentence, is_alone: bool) -> bool:
    """Return whether a sentence means little without the question, as "Mull" and "It costs £4" do."""
    if not (assertion := sentence.parts.assertion) or sentence.context:
        return bool(assertion) and is_alone
    refers_back = len(assertion.text.split()) <= _SHORT_ANSWER and _REFERS_TO_QUESTION.match(assertion.text)
    return bool(refers_back or _NAMES_THE_ANSWER.search(assertion.text)) or is_fragment(assertion.text)


def _with_answer(sentences: list[Sentence], message: str) -> list[Sentence]:
    """Give the question as context to the sentences that need it.

    The label of a multiple-choice option is replaced by the option's text.
    """
    question, answered, is_first = read_question(message), [], True
    is_alone = len(sentences) == 1
    for sentence in sentences:
        options, rest = question.choices(sentence.text, is_first)
        if options:
            answered += [replace(sentence, context=question.asked, parts=Parts(each)) for each in options]
            # Words that only repeat the chosen option, as in "B) Iron", are not judged again.
            repeated = {stem for option in options for stem in content_stems(option.text)}
            rest = [words for words in rest if not repeated.issuperset(content_stems(words.text))]
            answered += [replace(sentence, parts=find_parts(words)) for words in rest]
        elif ("?" in message or is_alone) and _needs_question(sentence, is_alone):
            answered.append(replace(sentence, context=f"{question.asked} {sentence.context}".strip()))
        else:
            answered.append(sentence)
        is_first = is_first and not sentence.parts.assertion
    return answered


def split_statements(response: str, message: str = "") -> list[Statement]:
    """Return the statements that a response makes, in order. `message` is the user's question, if any.

    A sentence that claims nothing gives one statement with no text, and so does a response with no words.
    """
    sentences = _with_answer(read_sentences(response, message), message)
    question, statements = read_question(message), list[Statement]()
    is_bare = not any(sentence.parts.assertion or sentence.parts.abstentions for sentence in sentences)
    replying = next((sentence for sentence in sentences if sentence.parts.reply), None)
    for sentence in sentences:
        own = list(_of_sentence(sentence, message))
        if sentence is replying and (reply := sentence.parts.reply):
            if question.is_polar:
                own.insert(0, _of_reply(sentence.span, *reply, question, is_bare))
            elif is_bare:
                own = [Statement(sentence.span, reply[0], question.asked)]
        statements += own or [Statement(sentence.span)]
    return statements or [Statement(trim(response, (0, len(response))))]
