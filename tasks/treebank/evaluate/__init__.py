"""Summarise and report an audit, measure it against known errors, and compare model versions."""
