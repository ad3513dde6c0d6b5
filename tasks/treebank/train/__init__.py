"""Embed the words, and train the detectors by cross-validation."""
