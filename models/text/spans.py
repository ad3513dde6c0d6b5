"""Half-open character spans."""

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
    """Split a span in two: at a semicolon or comma if possible, or else between words.

    The cut is at the first such place in the middle half of the span, or at its midpoint if there is none.
    The span must have no white space at its ends.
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
