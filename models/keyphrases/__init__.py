"""The keyphrase extractor: candidates, blocks, the INSPECT network and the ranking."""
