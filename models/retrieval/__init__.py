"""Document retrieval: the encoders (dense, or CASPER's sparse ones) and the search index."""
