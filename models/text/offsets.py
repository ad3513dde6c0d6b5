"""Edit a text while tracing each character back to its offset in the original."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import reduce

from silversmith.models.text.spans import Span

# A string, or a function that returns the string for a match.
Replacement = str | Callable[[re.Match[str]], str]
Rule = tuple[re.Pattern[str], Replacement]


@dataclass(frozen=True)
class TracedText:
    """An edited `text`, where `origins[i]` is the span of the original that character i came from."""

    text: str
    origins: tuple[Span, ...]

    @classmethod
    def of(cls, text: str) -> "TracedText":
        """Start tracing an unedited text."""
        return cls(text, tuple((at, at + 1) for at in range(len(text))))

    def cut(self, span: Span) -> "TracedText":
        """Return a slice of the edited text, with its origins."""
        return TracedText(self.text[span[0] : span[1]], self.origins[span[0] : span[1]])

    def origin(self, span: Span) -> Span:
        """Map a non-empty span of the edited text to its span in the original."""
        origins = self.origins[span[0] : span[1]]
        return min(start for start, _ in origins), max(end for _, end in origins)

    def replaced(self, edits: list[tuple[Span, str]]) -> "TracedText":
        """Apply edits, each a non-empty span and its new text, which must be given from left to right.

        Every new character is traced to the whole span that it replaces.
        """
        text, origins, done = [], list[Span](), 0
        for (start, end), new in edits:
            if new != self.text[start:end]:
                text += [self.text[done:start], new]
                origins += [*self.origins[done:start], *[self.origin((start, end))] * len(new)]
                done = end
        return TracedText("".join([*text, self.text[done:]]), (*origins, *self.origins[done:]))

    def sub(self, pattern: re.Pattern[str], new: Replacement = "") -> "TracedText":
        """Replace each non-empty match, or only its group named `cut` if the pattern has that group."""
        group = pattern.groupindex.get("cut", 0)
        edits = [
            (match.span(group), new if isinstance(new, str) else new(match))
            for match in pattern.finditer(self.text)
            if match[0]
        ]
        return self.replaced(edits) if edits else self

    def edited(self, rules: Iterable[Rule]) -> "TracedText":
        """Apply `sub` with each rule in turn."""
        return reduce(lambda traced, rule: traced.sub(*rule), rules, self)
