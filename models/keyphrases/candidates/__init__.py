"""Find the spans of a text that could be keyphrases."""
