"""What a step needs to train a network: its start, its held-back rows and its run."""
