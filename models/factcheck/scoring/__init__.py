"""Combine the network's log-odds with lexical features into a calibrated score."""
