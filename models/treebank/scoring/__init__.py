"""Turn predicted probabilities into a score for how likely each word is misannotated, and a suggested fix."""
