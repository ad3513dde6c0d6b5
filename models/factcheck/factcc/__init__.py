"""FactCC's own preprocessing and back-translation, which the `paper` profile uses."""
