"""The steps of the fact-checking pipeline: synthesise claims, train a checker on them, and evaluate it."""
