"""What every flow runs on: its session, its outcome, overrides, notices and the Prefect server."""
