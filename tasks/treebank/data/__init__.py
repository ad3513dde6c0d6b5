"""Read treebanks and users' predictions, and sample their sentences."""
