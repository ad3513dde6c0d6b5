"""Make a true sentence false the way a language model does: with words that belong to another text."""

import random
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from spacy.tokens import Doc, Token

from silversmith.models.factcheck.evidence.source_index import IndexedSource
from silversmith.models.factcheck.evidence.terms import content_stems
from silversmith.models.factcheck.quantities.numbers import find_quantities
from silversmith.tasks.factcheck.transforms.swaps import Edited

# Phrases by their role in a sentence, and by their role with the word that they hung from.
Details = dict[str, list[str]]

_CLAUSES = ("prep", "advcl", "relcl")
_LONGEST_PHRASE = 14
_RANGE = re.compile(r"(\d{1,2})-(\d{1,2})(?![\d-]|[.,:]\d)")
_OTHER_UNITS = {"million": "billion", "billion": "million", "mg": "g", "kg": "g", "km": "m", "miles": "feet"}
_OTHER_UNITS |= {"minutes": "hours", "hours": "days", "days": "weeks", "weeks": "months", "months": "years"}


def _phrase(token: Token) -> str:
    return token.doc[token.left_edge.i : token.right_edge.i + 1].text.strip(" ,")


def _offers(token: Token) -> Iterator[tuple[str, str]]:
    """The roles in which a token, or its phrase, could be lent."""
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
    details = defaultdict(set)
    for token in (token for doc in docs for token in doc):
        for role, phrase in _offers(token):
            details[role].add(phrase)
            details[f"{role} < {token.head.lower_}"].add(phrase)
    return {role: sorted(phrases) for role, phrases in sorted(details.items())}


def _borrowed(
    role: str, head: Token, details: Details, source: IndexedSource, rng: random.Random
) -> str | None:
    """A phrase with a word that the source lacks. One that hung from the same word reads best."""
    for options in (details.get(f"{role} < {head.lower_}", []), details.get(role, [])):
        for phrase in rng.sample(options, min(len(options), 5)):
            if set(content_stems(phrase)) - source.postings.keys() - set(content_stems(head.doc.text)):
                return phrase
    return None


def _places(doc: Doc) -> dict[str, list[tuple[str, Token, int, str]]]:
    """For each kind of detail: its role, its head, where it would go, and how it would be joined on."""
    places: dict[str, list[tuple[str, Token, int, str]]] = defaultdict(list)
    for token in doc:
        last = next((one for one in reversed(list(token.subtree)) if not one.is_punct), token)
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
    """Add a clause, a conjunct or an adjective from a response to another source."""
    if not (places := _places(doc)):
        return None
    kinds = [kind for kind in places for _ in range(1 if kind == "modifier" else 3)]
    role, head, at, joined = rng.choice(places[rng.choice(kinds)])
    if not (phrase := _borrowed(role, head, details, source, rng)):
        return None
    start = at + joined.index("{")
    return doc.text[:at] + joined.format(phrase) + doc.text[at:], (start, start + len(phrase))


def swap_word(doc: Doc, details: Details, source: IndexedSource, rng: random.Random) -> Edited | None:
    """Replace a noun or a verb that the source has with one that it lacks."""
    known = [
        token
        for token in doc
        if token.pos_ in ("NOUN", "VERB")
        and token.is_lower
        and source.postings.keys() & content_stems(token.text)
    ]
    if not known or not (word := _borrowed((old := rng.choice(known)).tag_, old.head, details, source, rng)):
        return None
    return doc.text[: old.idx] + word + doc.text[old.idx + len(old) :], (old.idx, old.idx + len(word))


def _misquoted(quantity: str) -> list[str]:
    """Its digits, sign, size or unit, gone wrong."""
    options = [re.sub(rf"\b{old}\b", new, quantity) for old, new in _OTHER_UNITS.items()]
    options += [re.sub(r" (?:[mb]illion|thousand)", "", quantity), quantity.removeprefix("-")]
    # The same digits in another number: 3.5 becomes 35 or 3-5, and 48 becomes 4.8.
    options += [re.sub(r"(?<=\d)\.(?=\d)", mark, quantity) for mark in ("", "-")]
    options.append(re.sub(r"(?<![\d.,:])(\d)(\d)(?![\d.,:]|st|nd|rd|th)", r"\1.\2", quantity))
    if digits := re.search(r"\d+", quantity):
        number = int(digits[0][:12])
        for other in (number + 1, number + 3, abs(number - 2), number * 2 if number < 1500 else number - 7):
            options.append(f"{quantity[: digits.start()]}{other}{quantity[digits.end() :]}")
    return [option for option in options if option != quantity]


def misquote(claim: str, source: IndexedSource, rng: random.Random) -> Edited | None:
    """Change a quantity into one that the source does not bear out."""
    quantities = find_quantities(claim)
    if not quantities:
        return None
    start, end = rng.choice(quantities).span
    if whole := _RANGE.match(claim, start):
        # A range is two quantities, and may be run together into one.
        end, options = whole.end(), [f"{whole[1]}.{whole[2]}", whole[1] + whole[2]]
    else:
        options = _misquoted(claim[start:end])
    for new in rng.sample(options, len(options)):
        edited = claim[:start] + new + claim[end:]
        changed = [one for one in find_quantities(edited) if one.span[0] == start]
        if changed and not source.quantities.bears_out(changed[0]):
            return edited, (start, start + len(new))
    return None
