"""FactCCX: the network that classifies a sentence, and points at its evidence and its error."""
