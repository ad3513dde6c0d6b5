"""The transformations that turn a sentence into a true or a false claim. `registry.py` lists them."""
