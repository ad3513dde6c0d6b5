"""The HTTP routes, in a module for each pipeline."""
