"""Which side of the network's input a word piece is on."""

SPECIAL, SOURCE, CLAIM = 0, 1, 2
