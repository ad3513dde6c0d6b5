"""Count a whole corpus's keyphrases, and compare groups of its documents."""
