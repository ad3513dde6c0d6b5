"""Steps and parts that several pipelines use."""
