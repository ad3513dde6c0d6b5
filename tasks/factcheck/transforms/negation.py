"""FactCC's negation, which makes a true claim false by adding or removing "not"."""

import random

from silversmith.models.factcheck.evidence.terms import NEGATION
from silversmith.tasks.factcheck.transforms.detokenizer import Edited, TokenizedClaim
from silversmith.tasks.factcheck.transforms.swaps import FINITE_TAGS

_STEMS = {"ca": "can", "wo": "will", "sha": "shall"}
_CONTRACTIONS = {"can": "can't", "will": "won't"} | {
    word: f"{word}n't" for word in "is are was were has have had do does did could should would".split()
}


def negate(claim: TokenizedClaim, rng: random.Random) -> Edited | None:
    """Remove the negation of an auxiliary verb if the claim has one, or else negate an auxiliary."""
    removals, additions = [], []
    for at, (token, span) in enumerate(zip(claim.tokens, claim.spans, strict=True)):
        if token.pos_ != "AUX" and token.lower_ not in ("do", "does", "did", "has", "have", "had"):
            continue
        if at and claim.tokens[at - 1].lower_ in ("a", "the"):
            continue  # The tagger can take the noun in "the will" for an auxiliary.
        following = [after.lower_.replace("’", "'") for after in claim.tokens[at + 1 : at + 3]]
        word = claim.text[span[0] : span[1]]
        if following[:1] in (["not"], ["n't"]):
            if token.lower_ != "ai" and following[1:] not in (["only"], ["just"]):
                full = word + _STEMS.get(token.lower_, token.lower_)[len(word) :]
                full = word[0] + "ill" if token.lower_ == "wo" else full
                removals.append(((span[0], claim.spans[at + 1][1]), full))
        elif token.pos_ == "AUX" and token.tag_ in FINITE_TAGS and not NEGATION.search(" ".join(following)):
            forms = [f"{word}not" if token.lower_ == "can" else f"{word} not"]
            if token.lower_ in _CONTRACTIONS:
                forms.append(word[0] + _CONTRACTIONS[token.lower_][1:])
            additions.append((span, rng.choice(forms)))
    if not removals and NEGATION.search(claim.text):
        # The claim already has a negation, such as "never", and a second one could cancel it out.
        return None
    return claim.replace(*rng.choice(removals or additions)) if removals or additions else None
