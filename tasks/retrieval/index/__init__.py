"""Build an index of a corpus, and update it in place."""
