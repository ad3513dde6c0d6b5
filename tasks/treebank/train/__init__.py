"""Embed the words, and train the detectors by cross-validation to get out-of-fold predictions."""
