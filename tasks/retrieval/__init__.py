"""From papers to a vocabulary of concepts, FRIEREN triplets, a trained encoder and an index."""
