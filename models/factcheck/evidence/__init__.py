"""Index a source, and retrieve the sentences and fields that support or refute a claim."""
