"""Transformations that imitate an LLM's hallucinations: added details, wrong words, wrong numbers."""

import random
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from spacy.tokens import Doc, Token

from silversmith.models.factcheck.evidence.source_index import IndexedSource
from silversmith.models.factcheck.evidence.terms import content_stems
from silversmith.models.factcheck.quantities.numbers import find_quantities
from silversmith.tasks.factcheck.transforms.detokenizer import Edited

# Phrases that can be inserted into a sentence to imitate a hallucination, grouped by syntactic role. The key
# "prep" lists all prepositional phrases, and the key "prep < left" lists those that modified the word "left".
Details = dict[str, list[str]]

_CLAUSES = ("prep", "advcl", "relcl")
_LONGEST_PHRASE = 14
_RANGE = re.compile(r"(\d{1,2})-(\d{1,2})(?![\d-]|[.,:]\d)")
_OTHER_UNITS = {"million": "billion", "billion": "million", "mg": "g", "kg": "g", "km": "m", "miles": "feet"}
_OTHER_UNITS |= {"minutes": "hours", "hours": "days", "days": "weeks", "weeks": "months", "months": "years"}


def _phrase(token: Token) -> str:
    return token.doc[token.left_edge.i : token.right_edge.i + 1].text.strip(" ,")


def _donations(token: Token) -> Iterator[tuple[str, str]]:
    """Yield the pieces of text at this token that could be inserted into another sentence to make it false.

    Each is a (syntactic role, text). For example, the "at" of "left at noon" gives ("prep", "at noon").
    """
    is_short = token.right_edge.i - token.left_edge.i < _LONGEST_PHRASE
    if is_short and token.dep_ in _CLAUSES and token.left_edge.i > token.head.i and token.lower_ != "of":
        yield token.dep_, _phrase(token)
    if is_short and token.dep_ == "conj" and not token.conjuncts[-1].i > token.i:
        yield f"conj {token.tag_}", _phrase(token)
    if token.dep_ == "amod" and token.is_lower:
        yield "amod", token.text
    if token.pos_ in ("NOUN", "VERB") and token.is_lower and token.is_alpha:
        yield token.tag_, token.text


def collect_details(docs: Iterable[Doc]) -> Details:
    """Collect words and phrases from parsed sentences, by syntactic role, to insert into other sentences."""
    details = defaultdict(set)
    for token in (token for doc in docs for token in doc):
        for role, phrase in _donations(token):
            details[role].add(phrase)
            details[f"{role} < {token.head.lower_}"].add(phrase)
    return {role: sorted(phrases) for role, phrases in sorted(details.items())}


def _pick_donated_phrase(
    role: str, head: Token, details: Details, source: IndexedSource, rng: random.Random
) -> str | None:
    """Pick a phrase from `details` that has the given syntactic role, to insert as a hallucinated detail.

    The phrase must have a content word that is in neither the source nor the sentence. Phrases that
    originally modified the same word as `head` are preferred, because they read most naturally. Return None
    if no phrase is found.
    """
    for options in (details.get(f"{role} < {head.lower_}", []), details.get(role, [])):
        for phrase in rng.sample(options, min(len(options), 5)):
            if set(content_stems(phrase)) - source.postings.keys() - set(content_stems(head.doc.text)):
                return phrase
    return None


def _insertion_points(doc: Doc) -> dict[str, list[tuple[str, Token, int, str]]]:
    """Return the places in a sentence where a hallucinated detail could be inserted.

    The keys are "clause", "conjunct" and "modifier". Each place is a tuple: the syntactic role to fill, the
    head token, the character offset, and a template for the inserted text, such as " and {}".
    """
    places: dict[str, list[tuple[str, Token, int, str]]] = defaultdict(list)
    for token in doc:
        last = next((part for part in reversed(list(token.subtree)) if not part.is_punct), token)
        end = last.idx + len(last)
        if token.pos_ == "VERB":
            places["clause"] += [("prep", token, end, " {}"), ("advcl", token, end, ", {}")]
            places["conjunct"].append((f"conj {token.tag_}", token, end, " and {}"))
        elif token.pos_ in ("NOUN", "PROPN") and token.dep_ in ("dobj", "pobj", "attr", "conj"):
            places["clause"].append(("relcl", token, end, ", {}"))
            places["conjunct"].append((f"conj {token.tag_}", token, end, " and {}"))
            if token.pos_ == "NOUN" and token.i and token.nbor(-1).pos_ in ("DET", "ADP", "VERB"):
                places["modifier"].append(("amod", token, token.idx, "{} "))
    return places


def add_detail(doc: Doc, details: Details, source: IndexedSource, rng: random.Random) -> Edited | None:
    """Make a sentence false by inserting a clause, a conjunct or an adjective that the source lacks.

    `details` holds the phrases to choose from, which were collected from other sentences. Return the new
    sentence and the span of the insertion, or None if nothing fits.
    """
    if not (places := _insertion_points(doc)):
        return None
    kinds = [kind for kind in places for _ in range(1 if kind == "modifier" else 3)]
    role, head, at, joined = rng.choice(places[rng.choice(kinds)])
    if not (phrase := _pick_donated_phrase(role, head, details, source, rng)):
        return None
    start = at + joined.index("{")
    return doc.text[:at] + joined.format(phrase) + doc.text[at:], (start, start + len(phrase))


def swap_word(doc: Doc, details: Details, source: IndexedSource, rng: random.Random) -> Edited | None:
    """Make a sentence false by replacing one of its nouns or verbs.

    The old word must occur in the source, and the new word must not. `details` holds the words to choose
    from. Return the new sentence and the span of the new word, or None if no swap is found.
    """
    known = [
        token
        for token in doc
        if token.pos_ in ("NOUN", "VERB")
        and token.is_lower
        and source.postings.keys() & content_stems(token.text)
    ]
    if not known:
        return None
    old = rng.choice(known)
    if not (word := _pick_donated_phrase(old.tag_, old.head, details, source, rng)):
        return None
    return doc.text[: old.idx] + word + doc.text[old.idx + len(old) :], (old.idx, old.idx + len(word))


def _wrong_quantities(quantity: str) -> list[str]:
    """Return wrong versions of a quantity like "5 kg", with other digits or another sign, scale or unit."""
    options = [re.sub(rf"\b{old}\b", new, quantity) for old, new in _OTHER_UNITS.items()]
    options += [re.sub(r" (?:[mb]illion|thousand)", "", quantity), quantity.removeprefix("-")]
    # Misplace the decimal point: 3.5 becomes 35 or 3-5, and 48 becomes 4.8.
    options += [re.sub(r"(?<=\d)\.(?=\d)", mark, quantity) for mark in ("", "-")]
    options.append(re.sub(r"(?<![\d.,:])(\d)(\d)(?![\d.,:]|st|nd|rd|th)", r"\1.\2", quantity))
    if digits := re.search(r"\d+", quantity):
        number = int(digits[0][:12])
        for other in (number + 1, number + 3, abs(number - 2), number * 2 if number < 1500 else number - 7):
            options.append(f"{quantity[: digits.start()]}{other}{quantity[digits.end() :]}")
    return [option for option in options if option != quantity]


def misquote(claim: str, source: IndexedSource, rng: random.Random) -> Edited | None:
    """Change one quantity of the claim into a quantity that the source does not support."""
    quantities = find_quantities(claim)
    if not quantities:
        return None
    start, end = rng.choice(quantities).span
    if whole := _RANGE.match(claim, start):
        # A range such as "3-5" is corrupted by running its two numbers together, into "3.5" or "35".
        end, options = whole.end(), [f"{whole[1]}.{whole[2]}", whole[1] + whole[2]]
    else:
        options = _wrong_quantities(claim[start:end])
    for new in rng.sample(options, len(options)):
        edited = claim[:start] + new + claim[end:]
        changed = [quantity for quantity in find_quantities(edited) if quantity.span[0] == start]
        if changed and not source.quantities.supports(changed[0]):
            return edited, (start, start + len(new))
    return None
