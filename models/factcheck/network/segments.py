"""Segment ids, which say whether a token is a special token, part of the source, or part of the claim."""

SPECIAL, SOURCE, CLAIM = 0, 1, 2
