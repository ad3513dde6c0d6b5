"""Text that is edited before it is read, and still knows where each character came from."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from silversmith.models.text.spans import Span


@dataclass(frozen=True)
class Traced:
    text: str
    origins: tuple[Span, ...]

    @classmethod
    def of(cls, text: str) -> "Traced":
        return cls(text, tuple((at, at + 1) for at in range(len(text))))

    def cut(self, span: Span) -> "Traced":
        return Traced(self.text[span[0] : span[1]], self.origins[span[0] : span[1]])

    def origin(self, span: Span) -> Span:
        """Where a span that is not empty lay in the original."""
        origins = self.origins[span[0] : span[1]]
        return min(start for start, _ in origins), max(end for _, end in origins)

    def replaced(self, edits: list[tuple[Span, str]]) -> "Traced":
        """The edits are in order, and none has an empty span. New text comes from all that it replaces."""
        text, origins, done = [], list[Span](), 0
        for (start, end), new in edits:
            if new != self.text[start:end]:
                text += [self.text[done:start], new]
                origins += [*self.origins[done:start], *[self.origin((start, end))] * len(new)]
                done = end
        return Traced("".join([*text, self.text[done:]]), (*origins, *self.origins[done:]))

    def sub(self, pattern: re.Pattern[str], new: str | Callable[[re.Match[str]], str] = "") -> "Traced":
        matches = (match for match in pattern.finditer(self.text) if match[0])
        return self.replaced([(m.span(), new if isinstance(new, str) else new(m)) for m in matches])
