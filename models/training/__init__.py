"""The one training path, for every neural model. It needs only torch, Accelerate and fsspec."""
