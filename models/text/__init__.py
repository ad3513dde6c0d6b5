"""Text processing that several pipelines share: sentences, spans, markup and noun phrases."""
