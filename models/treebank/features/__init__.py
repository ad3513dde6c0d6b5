"""The features of arcs and tokens that the detectors learn from."""
