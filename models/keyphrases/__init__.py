"""The keyphrase extractor: candidate phrases, INSPECT's topic network, and the ranker."""
