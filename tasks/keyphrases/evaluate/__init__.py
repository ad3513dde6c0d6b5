"""Measure an extractor beside its baselines, and report the results."""
