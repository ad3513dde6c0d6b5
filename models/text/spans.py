"""Helpers for spans, which are (start, end) character offsets with the end excluded."""

Span = tuple[int, int]


def overlaps(a: Span, b: Span) -> bool:
    """Return whether two spans share a character."""
    return a[0] < b[1] and b[0] < a[1]


def trim(text: str, span: Span) -> Span:
    """Shrink a span to leave out the white space at its ends."""
    piece = text[span[0] : span[1]]
    start = span[0] + len(piece) - len(piece.lstrip())
    return start, start + len(piece.strip())


def halve(text: str, span: Span) -> tuple[Span, Span]:
    """Split a span of `text` into two spans of roughly equal length.

    The cut is made in the middle half of the span: at the first semicolon, or else the first comma, or else
    the first space. If there is none of these, the span is cut at its midpoint. The span must have no white
    space at its ends.
    """
    start, end = span
    quarter = (end - start) // 4
    cut = (start + end) // 2
    for mark in ("; ", ", ", " "):
        found = text.find(mark, start + quarter, end - quarter)
        if found > start:
            cut = found + len(mark)
            break
    return trim(text, (start, cut)), trim(text, (cut, end))
