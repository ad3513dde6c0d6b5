"""Edit a text while tracing each character back to its offset in the original."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import chain

from silversmith.models.text.spans import Span

# What replaces a regular expression's match: a fixed string, or a function from the match to a string.
Replacement = str | Callable[[re.Match[str]], str]
Rule = tuple[re.Pattern[str], Replacement]


@dataclass(frozen=True)
class TracedText:
    """An edited text that remembers where each of its characters came from.

    `origins[i]` is the span of the original text that gave character i.
    """

    text: str
    origins: tuple[Span, ...]

    @classmethod
    def of(cls, text: str) -> "TracedText":
        """Wrap an unedited text, in which each character maps to its own position."""
        return cls(text, tuple((at, at + 1) for at in range(len(text))))

    @classmethod
    def joined(cls, pieces: Sequence["TracedText"]) -> "TracedText":
        """Concatenate pieces that are traced to the same original."""
        origins = chain.from_iterable(piece.origins for piece in pieces)
        return cls("".join(piece.text for piece in pieces), tuple(origins))

    @property
    def span(self) -> Span:
        """Return the span of the original that the whole text came from. The text must not be empty."""
        return self.origin((0, len(self.text)))

    def rewritten(self, new: str) -> "TracedText":
        """Return `new` in place of the whole text, which must not be empty."""
        return self.replaced([((0, len(self.text)), new)])

    def cut(self, span: Span) -> "TracedText":
        """Return a slice of the edited text, whose characters still map to their offsets in the original."""
        return TracedText(self.text[span[0] : span[1]], self.origins[span[0] : span[1]])

    def origin(self, span: Span) -> Span:
        """Map a non-empty span of the edited text to its span in the original."""
        origins = self.origins[span[0] : span[1]]
        return min(start for start, _ in origins), max(end for _, end in origins)

    def replaced(self, edits: list[tuple[Span, str]]) -> "TracedText":
        """Return a copy of the text in which some spans are replaced.

        `edits` has (span, new text) pairs, in order from left to right. No span may be empty. Each new
        character's origin is the whole span that it replaces.
        """
        text, origins, done = [], list[Span](), 0
        for (start, end), new in edits:
            if new != self.text[start:end]:
                text += [self.text[done:start], new]
                origins += [*self.origins[done:start], *[self.origin((start, end))] * len(new)]
                done = end
        return TracedText("".join([*text, self.text[done:]]), (*origins, *self.origins[done:]))

    def sub(self, pattern: re.Pattern[str], new: Replacement = "") -> "TracedText":
        """Replace each non-empty match of the pattern with `new`, keeping track of the original offsets.

        If the pattern has a group named "cut", only that group is replaced, and the rest of the match is
        kept.
        """
        group = pattern.groupindex.get("cut", 0)
        edits = [
            (match.span(group), new if isinstance(new, str) else new(match))
            for match in pattern.finditer(self.text)
            if match[0]
        ]
        return self.replaced(edits) if edits else self

    def edited(self, rules: Iterable[Rule]) -> "TracedText":
        """Apply each (pattern, replacement) rule in turn, keeping track of the original offsets."""
        return reduce(lambda traced, rule: traced.sub(*rule), rules, self)
