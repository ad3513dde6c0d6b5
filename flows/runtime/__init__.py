"""Code that all flows share: set-up, reporting, config overrides, webhooks and Prefect's server."""
