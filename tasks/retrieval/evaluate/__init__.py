"""Measure search and keyphrases on benchmarks, and report the results."""
