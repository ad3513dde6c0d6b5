"""The steps of each pipeline, and those that they share."""
