"""The data structures of a search index: BM25's postings, the model's vectors, and metadata for filters."""
