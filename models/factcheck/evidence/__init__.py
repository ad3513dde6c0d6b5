"""Index a source, and retrieve its sentences and JSON fields that support or refute a claim."""
