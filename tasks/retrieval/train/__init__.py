"""Train CASPER's sparse encoder or static embeddings, and validate them."""
