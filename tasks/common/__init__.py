"""The steps and helpers that several pipelines share."""
