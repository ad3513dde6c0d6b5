"""Embed a treebank's words, and train parsers or taggers by cross-validation to predict its annotation."""
