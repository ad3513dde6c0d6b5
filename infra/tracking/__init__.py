"""Record runs in MLflow, and manage the models in its registry."""
