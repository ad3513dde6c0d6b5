"""Fit the topics, INSPECT's network and the ranker."""
