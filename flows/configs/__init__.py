"""The config class of each flow. They are kept apart from the flows' heavy imports, so `--help` is quick."""
