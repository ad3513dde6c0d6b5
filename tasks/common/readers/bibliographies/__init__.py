"""Parsers for the exports of reference managers and literature databases, and their `detection`."""
