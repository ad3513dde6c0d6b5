"""The review page, and the decisions that it exports and `apply` writes."""
