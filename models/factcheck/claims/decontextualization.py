"""Rewrite each sentence of an LLM's response so that it can be fact-checked on its own.

A short answer is merged with its question into a full sentence. Names, compounds and numbers are respelled to
match the source text, so that "12" for "twelve" does not look like an error.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

from silversmith.models.factcheck.claims.clauses import AUXILIARY, has_finite_verb
from silversmith.models.factcheck.claims.statements import Statement, split_statements
from silversmith.models.factcheck.evidence.source_index import IndexedSource
from silversmith.models.factcheck.evidence.terms import FUNCTION_WORDS, WORD, content_stems, normalise, stem
from silversmith.models.factcheck.quantities.dates import dates_in_words
from silversmith.models.factcheck.quantities.numbers import find_quantities
from silversmith.models.factcheck.quantities.quantity import is_same_value
from silversmith.models.text.offsets import TracedText
from silversmith.models.text.sentences import split_sentences
from silversmith.models.text.spans import Span

_PAIR = re.compile(r"\b(?=(?P<pair>([^\W\d_]+)[- ]([^\W\d_]+))\b)")
_RANGE_START = re.compile(r"\d(?: ?- ?| to )$")

_SHORT_ANSWER_WORDS = 6
_YES_OR_NO = re.compile(
    r"(?:(?P<no>no|false)|yes|true)\W*"
    rf"(?:(?:it|he|she|they|there|you) (?:{AUXILIARY})(?: ?n[o']t)?\W*)?",
    re.I,
)
_ASSENT = re.compile(r"\s*(?P<word>sure|certainly|of course|absolutely)\W*", re.I)
# Words that can be cut from the start of a short answer, since "It was Ann Lee" says no more than "Ann Lee".
_CLEFT = re.compile(r"(?i:the answer is:? )|(?i:it|that|this)(?:'s| is| was) (?=[A-Z\d$£€])")
# Matches an answer that is a full clause, because it has a pronoun or an auxiliary verb. Auxiliaries match
# only in lower case, so that "Will Smith" and "May" are not taken for verbs.
_CLAUSE = re.compile(rf"^(?i:it|he|she|they|there|we|you)\b.|\b(?:{AUXILIARY})\b| (?:it|them)$")
_POLAR = re.compile(rf"(?P<verb>{AUXILIARY}) (?P<rest>.+)", re.I)
_OPEN = re.compile(
    r"(?P<before>(?:in|on|at|to|from|by|for) )?"
    r"(?P<asks>what|which|whom?|whose|when|where|why|how(?: many| much)?) "
    rf"(?:(?P<noun>(?:\w+ ){{0,3}}?)(?P<verb>{AUXILIARY}) )?(?P<rest>.+)",
    re.I,
)
_MANNER = re.compile(rf"how (?:to|{AUXILIARY}) ", re.I)
_SUBJECT = re.compile(r"(?:(?i:the|an?|this|that|these|those|my|our|its|his|her|their) )?\S+(?: [A-Z]\S*)*")
_PARTICIPLE = re.compile(r" (?=(?:\w+ed|born|built|made|held|sold|found|\w+[kstv]en|\w*own)\b)")
_UNCERTAIN = re.compile(r"\b(?:if|whether|any)\b", re.I)
_TOPIC_START = re.compile(r"^ *(?:(?:you|with|about|on|why|how) )*")
_LINKS = {"when": "in", "where": "in", "why": "because"}


def _undo_inversion(verb: str, rest: str, negated: bool = False) -> str:
    """Turn a question's word order into a statement's: `verb` "is" and `rest` "it open" give "it is open"."""
    verb = verb.lower() + " not" * negated
    if verb in ("do", "does", "did"):
        return rest
    split = _PARTICIPLE.search(rest) if not verb.startswith(("do", "did")) else None
    end = split.start() if split else _SUBJECT.match(rest).end()  # type: ignore[union-attr]
    return f"{rest[:end]} {verb}{rest[end:]}"


def _to_declarative(question: str, answer: str) -> str:
    """Turn a question and its short answer into one declarative sentence."""
    reply, polar, open_ended = (
        _YES_OR_NO.fullmatch(answer),
        _POLAR.fullmatch(question),
        _OPEN.fullmatch(question),
    )
    if reply and polar:
        return _undo_inversion(polar["verb"], polar["rest"], bool(reply["no"]))
    if reply:
        return f"It is {'false' if reply['no'] else 'true'} that {question}"
    if not open_ended:
        return f"{question}: {answer}"
    asks, verb, rest = open_ended["asks"].lower(), open_ended["verb"], open_ended["rest"]
    noun = open_ended["noun"] or ""
    if not verb:
        # The question asks for its subject: "Who wrote it?", "How many people came?"
        return f"{answer} {rest}"
    if _PARTICIPLE.match(f" {rest}"):
        return f"{answer} {noun * asks.startswith('how ')}{verb} {rest}"
    has_link = answer.split()[0].lower() in FUNCTION_WORDS - {"a", "an", "the"}
    link = "" if has_link else (open_ended["before"] or "").lower() or _LINKS.get(asks, "")
    counted = noun if asks == "how many" and stem(noun) != stem(answer.split()[-1]) else ""
    is_copula = verb.lower() in ("is", "are", "was", "were") and not _PARTICIPLE.search(rest)
    return " ".join(
        f"{f'{rest} {verb}' if is_copula else _undo_inversion(verb, rest)} {link} {answer} {counted}".split()
    )


def _last_question(question: str) -> str:
    """Return the last question in a user's message, without its question mark.

    If no sentence ends in a question mark, return the last sentence.
    """
    text = normalise(question)
    sentences = [text[start:end] for start, end in split_sentences(text)]
    questions = [sentence for sentence in sentences if sentence.endswith("?")]
    return (questions or sentences or [""])[-1].rstrip("? ")


def _is_short_answer(answer: str, question: str) -> bool:
    """Return whether an answer is a fragment, such as "1901", that means nothing without its question.

    The question must be a wh-question ("When was it built") or a few keywords ("bridge opening year").
    """
    words = WORD.findall(answer)
    restates = len({*map(stem, words)} & {*content_stems(question)}) > 1
    is_keywords = len(question.split()) <= _SHORT_ANSWER_WORDS and not _POLAR.fullmatch(question)
    is_clause = _CLAUSE.search(answer) or has_finite_verb(answer)
    is_fragment = 0 < len(words) <= _SHORT_ANSWER_WORDS and not restates and not is_clause
    # "Rinse the pan" is a complete answer to "How do I clean it?", so it is not merged with the question.
    # "With soap" begins with a function word, and is merged.
    is_step = is_fragment and _MANNER.match(question) and words[0].lower() not in FUNCTION_WORDS
    return (
        is_fragment
        and not (is_step or answer.endswith(":"))
        and bool(is_keywords or _OPEN.fullmatch(question))
    )


def merge_with_question(answer: TracedText, asked: str) -> TracedText:
    """Merge a short answer with its question, and return any other answer unchanged.

    For example, "When was it built?" and "1901" give "It was built in 1901."
    """
    text = answer.text.rstrip(".! ")
    if _OPEN.fullmatch(asked) and (cleft := _CLEFT.match(text)):
        text = text[cleft.end() :]
    if not (asked and (_YES_OR_NO.fullmatch(text) or _is_short_answer(text, asked))):
        return answer
    declared = _to_declarative(asked, text)
    return answer.replaced([((0, len(answer.text)), f"{declared[0].upper()}{declared[1:]}.")])


def _joined_words(text: str, source: IndexedSource) -> list[tuple[Span, str]]:
    """Return edits that spell the compounds in `text` as one word, where the source does so.

    For example, "Wi-Fi" becomes "Wifi". Each edit is a (span, replacement). Two separate words, like "take
    out", are joined only if the source has a boolean JSON field of that name.
    """
    edits, done = [], 0
    for match in _PAIR.finditer(text):
        joined, apart = stem(match[2] + match[3]), f"{stem(match[2])} {stem(match[3])}"
        is_compound = "-" in match["pair"] or joined in source.boolean_fields
        is_known = joined in source.boolean_fields or (
            joined in source.postings and apart not in source.postings
        )
        if is_compound and is_known and match.start() >= done:
            edits.append((match.span("pair"), match[2] + match[3].lower()))
            done = match.end("pair")
    return edits


def _without_opening_capital(number: str) -> str:
    """Lower-case only the first character of a number's text, so that "Twelve" becomes "twelve".

    The rest keeps its case, because 5 mW is not 5 MW.
    """
    return number[:1].lower() + number[1:]


def _respelled_numbers(text: str, source: IndexedSource) -> list[tuple[Span, str]]:
    """Return edits that spell the numbers in the claim `text` as the source does: "12" may become "twelve".

    Each edit is a (span, replacement). A number is edited only if some number in the source supports it.
    Among several supporting numbers, an exactly equal one is preferred. Ties go to the number whose source
    sentence shares the most words with the claim.
    """
    edits, stems = list[tuple[Span, str]](), set(map(stem, WORD.findall(text)))
    for claimed in find_quantities(text):
        if fitting := list(source.quantities.supporting(claimed)):
            line, known = max(
                fitting,
                key=lambda match: (match[1].value == claimed.value, len(stems & source.terms[match[0]])),
            )
            # If the claim says "more than 40" and the source says "48", the words "more than" must be
            # replaced too. Replacing only the number would give the false "more than 48".
            is_exact = is_same_value(claimed.value, known.value)
            old, new = (quantity.span if is_exact else quantity.hedged_span for quantity in (claimed, known))
            # Never convert the unit at the end of a range, because both numbers share it. In "15-24 °C",
            # rewriting "24 °C" as the source's "75.2 °F" would turn the 15 into Fahrenheit too.
            ends_a_range = claimed.written != known.written and _RANGE_START.search(
                text, max(old[0] - 5, 0), old[0]
            )
            may_respell = claimed.kind == known.kind != "date" and not (claimed.is_version or ends_a_range)
            if may_respell and old[0] >= (edits[-1][0][1] if edits else 0):
                edits.append((old, _without_opening_capital(source.lines[line].text[slice(*new)])))
    return edits


def _with_capitals(sentence: TracedText, source: IndexedSource) -> TracedText:
    """Capitalise the lower-case words that the source always capitalises."""
    return sentence.sub(
        WORD, lambda word: word[0] if word[0] in FUNCTION_WORDS else source.names.get(word[0], word[0])
    )


def respell_like_source(sentence: TracedText, source: IndexedSource) -> TracedText:
    """Give a sentence the source's spelling of compounds, dates, names and numbers.

    Summarisers often write in lower case or spell a number another way, which must not look like an error.
    """
    sentence = sentence.replaced(_joined_words(sentence.text, source))
    sentence = _with_capitals(sentence.replaced(dates_in_words(sentence.text)), source)
    sentence = _with_capitals(sentence.replaced(_respelled_numbers(sentence.text, source)), source)
    return sentence.replaced([((0, 1), sentence.text[0].upper())])


def _presupposition(statement: Statement, question: str) -> TracedText | None:
    """Return the part of a refusal to answer that still implies an amount or a date, or None if none does.

    "I cannot tell you about the $900 fee" implies that there is a $900 fee, so "the $900 fee" must be
    checked. An amount is ignored if the user's `question` already mentioned it.
    """
    if not (topic := statement.abstention_topic) or _UNCERTAIN.search(topic.text):
        return None
    asked = find_quantities(normalise(question))
    new = (
        quantity for quantity in find_quantities(topic.text) if not any(map(quantity.is_supported_by, asked))
    )
    return topic.sub(_TOPIC_START) if any(quantity.kind for quantity in new) else None


def standalone_statements(claim: str, question: str, source: IndexedSource) -> Iterator[Statement]:
    """Yield the sentences of a claim, each rewritten so that it can be checked on its own.

    Markup and polite phrases such as "I hope this helps" are removed. If the claim is a short answer such as
    "In 1901", it is joined to the `question`. Names and numbers are respelled as in the source.
    """
    asked = _last_question(question)
    statements = split_statements(claim, may_open_with_answer=bool(_OPEN.fullmatch(asked)))
    if _POLAR.fullmatch(asked) and (assent := _ASSENT.fullmatch(claim)):
        statements = [Statement(statements[0].span, TracedText("Yes", (assent.span("word"),) * 3))]
    for statement in statements:
        assertion = statement.assertion and merge_with_question(statement.assertion, asked)
        assertion = assertion or _presupposition(statement, question)
        yield replace(statement, assertion=assertion and respell_like_source(assertion, source))
