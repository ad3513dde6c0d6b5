"""Registered models: finding, loading, registering and comparing them."""
