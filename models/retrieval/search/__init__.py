"""Parse a query, score and filter the documents, and explain the hits."""
