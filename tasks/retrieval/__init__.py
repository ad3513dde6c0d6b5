"""The retrieval pipeline: choose a concept vocabulary, mine training triplets, train, index and evaluate."""
