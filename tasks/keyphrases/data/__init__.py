"""Read documents and gold phrases, and find each document's candidates."""
