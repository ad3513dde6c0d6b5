"""What all flows share: their set-up, their outcome, overrides of settings, webhooks and Prefect's server."""
