"""FactCC's entity, number, date and pronoun swaps.

Each changes one span of a true claim, and returns the false claim with that span, or None if it cannot apply.
"""

import random
from collections.abc import Sequence

from spacy.tokens import Span as Mention
from spacy.tokens import Token

from silversmith.tasks.factcheck.transforms.detokenizer import Edited, TokenizedClaim
from silversmith.tasks.factcheck.transforms.mentions import kind_of, may_be_same, mentions

_PRONOUNS = {
    "subject": ("I", "you", "we", "he", "she", "they"),
    "object": ("me", "you", "us", "him", "her", "them"),
    "possessive": ("my", "your", "our", "his", "her", "their"),
    "reflexive": ("myself", "yourself", "ourselves", "himself", "herself", "themselves"),
}
FINITE_TAGS = ("MD", "VBD", "VBP", "VBZ")


def swap_mention(
    claim: TokenizedClaim, pool: Sequence[Mention], types: set[str], same_type: bool, rng: random.Random
) -> Edited | None:
    """Make a claim false by replacing one of its entities with a different entity from `pool`.

    Both entities must have a spaCy label in `types`. If `same_type` is true, they must have the same label,
    so that a person replaces a person. Another name for the same thing, like "US" for "United States", is
    never chosen.
    """
    sentence = claim.tokens[-1].doc
    own = [mention for mention in mentions(sentence) if mention.label_ in types]
    for old in rng.sample(own, len(own)):
        span = claim.span_of(list(old))
        # Skip names that the claim already contains, because the result could still be true: in
        # "Ann and Bob left", replacing Ann with Bob says nothing false.
        options = {
            new.text
            for new in pool
            if (kind_of(new) == kind_of(old) if same_type else new.label_ in types)
            and new.text.lower() not in claim.text.lower()
            and not may_be_same(old.text, new.text)
            and not _listed_together(old, new)
        }
        if span and options:
            return claim.replace(span, rng.choice(sorted(options)))
    return None


def _listed_together(old: Mention, new: Mention) -> bool:
    """Return whether two mentions are coordinated or in apposition in one sentence."""
    a, b = old.root, new.root
    return old.doc is new.doc and (
        b in a.conjuncts or (a.dep_, a.head) == ("appos", b) or (b.dep_, b.head) == ("appos", a)
    )


def _pronoun_class(token: Token) -> str | None:
    """Return a pronoun's class (subject, object, possessive or reflexive), or None for another token."""
    if token.tag_ == "PRP$":
        return "possessive"
    if token.tag_ != "PRP" or token.text == "US":
        return None
    if token.lower_.endswith(("self", "selves")):
        return "reflexive"
    if token.lower_ == "you":
        return "subject" if token.dep_.startswith("nsubj") else "object"
    return "subject" if token.lower_ in ("i", "we", "he", "she", "they") else "object"


def _other_pronouns(token: Token) -> list[str]:
    """Return the pronouns that could replace a token, making the claim false and keeping it grammatical."""
    kind = _pronoun_class(token)
    forms = _PRONOUNS.get(kind or "", ())
    lowered = [form.lower() for form in forms]
    if token.lower_ not in lowered:
        return []
    # Never swap a first- or second-person pronoun with a third-person one. The result might still be true,
    # since a summary may rightly turn a speaker's "I" into "she".
    person = forms[:3] if lowered.index(token.lower_) < 3 else forms[3:]
    options = [form for form in person if form.lower() != token.lower_]
    verb = next((t for t in token.doc[token.i :] if t.tag_ in FINITE_TAGS), None)
    if (
        kind == "subject"
        and verb is not None
        and (verb.tag_ in ("VBP", "VBZ") or verb.lower_ in ("was", "were"))
    ):
        # The new subject must agree with the verb. Bad grammar like "they is" would show the classifier that
        # the claim was edited.
        agreeing = {"he": ["she"], "she": ["he"], "we": ["you"], "you": ["we"]}
        return agreeing.get(token.lower_, [])
    return options


def swap_pronoun(claim: TokenizedClaim, rng: random.Random) -> Edited | None:
    """Replace a pronoun with another of the same class, such as "his" with "their"."""
    places = [
        (span, options)
        for token, span in zip(claim.tokens, claim.spans, strict=True)
        if (options := _other_pronouns(token))
    ]
    if not places:
        return None
    span, options = rng.choice(places)
    new, old = rng.choice(options), claim.text[span[0] : span[1]]
    if old != "I" and old[0].isupper():
        new = new.capitalize()
    return claim.replace(span, new)
