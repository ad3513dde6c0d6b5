"""Read papers from S2ORC and other corpora, give them ids, and sample them."""
