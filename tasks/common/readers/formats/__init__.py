"""A parser for each general file format."""
