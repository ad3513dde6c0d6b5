"""Build a claim's text from spaCy tokens, so that the claim can be edited further without a new parse."""

from collections.abc import Sequence
from dataclasses import dataclass

from spacy.tokens import Doc, Token

from silversmith.models.text.spans import Span

# What a transformation returns when it makes a claim false: the edited text (the claim, or sometimes its
# source), and the span of the claim that is now wrong.
Edited = tuple[str, Span]

_SEPARATORS = frozenset({",", ";", ":", "--", "-", "–", "—"})
_STOPS = frozenset(".!?")
_QUOTES = frozenset({'"', "“", "”", "‘", "’", "'", "`", "``", "''"})


@dataclass(frozen=True)
class TokenizedClaim:
    """A claim's text, the parsed tokens that it was built from, and each token's span in that text."""

    text: str
    tokens: list[Token]
    spans: list[Span]

    def span_of(self, tokens: Sequence[Token]) -> Span | None:
        """Return the character span that `tokens` cover in the claim, or None if any token is absent."""
        places = [at for token, at in zip(self.tokens, self.spans, strict=True) if _among(token, tokens)]
        return (places[0][0], places[-1][1]) if places and len(places) == len(tokens) else None

    def replace(self, span: Span, new: str) -> tuple[str, Span]:
        """Return the text with a span replaced, and the span of the replacement."""
        start, end = span
        if self.text[0].isupper() and start == 0:
            new = new[0].upper() + new[1:]
        return self.text[:start] + new + self.text[end:], (start, start + len(new))


def _among(token: Token, tokens: Sequence[Token]) -> bool:
    return any(token.doc is other.doc and token.i == other.i for other in tokens)


def _is_quote(token: Token) -> bool:
    return token.text in _QUOTES and token.tag_ != "POS"


def whole_sentence(doc: Doc) -> TokenizedClaim:
    """Wrap a parsed sentence as a `TokenizedClaim`, without changing its text."""
    return TokenizedClaim(doc.text, list(doc), [(token.idx, token.idx + len(token)) for token in doc])


def detokenize(tokens: Sequence[Token]) -> TokenizedClaim:
    """Join spaCy tokens, which may come from different sentences, into one well-formed sentence.

    Stray commas and quotation marks are dropped, capitals are corrected, and a full stop is added.
    """
    kept: list[Token] = []
    balanced = sum(map(_is_quote, tokens)) % 2 == 0
    for token in tokens:
        stray_quote = _is_quote(token) and not balanced
        stray_separator = token.text in _SEPARATORS and (not kept or kept[-1].text in _SEPARATORS)
        if not (stray_quote or stray_separator or token.text in _STOPS):
            kept.append(token)
    while kept and kept[-1].text in _SEPARATORS:
        kept.pop()

    text, spans = "", []
    for previous, token in zip([None, *kept], kept, strict=False):
        word = token.text
        if previous is None:
            word = word[0].upper() + word[1:] if token.doc.text != token.doc.text.lower() else word
        else:
            text += " " * _spaced(previous, token)
            if _opens(token) and not _is_quote(previous) and token.pos_ != "PROPN" and word != "I":
                word = word.lower() if word.istitle() and not token.ent_type_ else word
        spans.append((len(text), len(text) + len(word)))
        text += word
    return TokenizedClaim(text if text.endswith(".") else f"{text}.", kept, spans)


def _opens(token: Token) -> bool:
    """Return whether a token was the first word of its original sentence."""
    return all(before.is_punct for before in token.doc[: token.i])


def _spaced(previous: Token, token: Token) -> bool:
    """Return whether a space belongs between two tokens that are now neighbours."""
    if previous.doc is token.doc and previous.i + 1 == token.i:
        return bool(previous.whitespace_)
    clings = token.i > 0 and not token.nbor(-1).whitespace_ and not token.text[0].isalnum()
    opens = previous.is_punct and not previous.whitespace_ and previous.text not in _SEPARATORS
    return not (clings or opens)
