"""Choose a retrieval model's vocabulary of keyphrases ("concepts") by greedy maximum coverage."""
