"""Manifests for Docker and Kubernetes, and Prefect's deployments."""
