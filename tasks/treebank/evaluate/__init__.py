"""Measure an audit against known errors, and report the results."""
