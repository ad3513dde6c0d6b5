"""An index's data structures: segments, postings, embeddings and typed fields."""
