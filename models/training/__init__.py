"""The training loop that all neural models share. It needs only torch, Accelerate and fsspec."""
