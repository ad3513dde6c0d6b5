"""The review page, the decisions files that the page exports, and `apply`, which writes the fixes."""
