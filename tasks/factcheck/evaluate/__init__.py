"""Measure a checker beside its baselines, and report the results."""
