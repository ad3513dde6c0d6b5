"""Read treebanks and the output of the user's own parser or tagger, and sample their sentences."""
