"""Read documents and their gold keyphrases, and find each document's candidate phrases."""
