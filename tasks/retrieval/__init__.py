"""The retrieval pipeline's steps: choose concepts, mine FRIEREN triplets, train, index and evaluate."""
