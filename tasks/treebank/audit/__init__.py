"""Rank a treebank's words by their error scores, and write the audit's files."""
