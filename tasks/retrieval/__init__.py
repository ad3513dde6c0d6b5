"""The retrieval pipeline: choose a vocabulary of keyphrases, mine triplets, train, index and evaluate."""
