"""Deployment: Docker and Kubernetes manifests, GPU workers, and Prefect's nightly schedules."""
