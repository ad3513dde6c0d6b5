"""Manifests for Docker and Kubernetes, and the deployments that `silversmith up` registers."""
