"""The segment of a token in the network's input: a special token, the source, or the claim."""

SPECIAL, SOURCE, CLAIM = 0, 1, 2
