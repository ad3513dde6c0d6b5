"""The fact checker: claim splitting, evidence retrieval, the FactCCX network, scoring, and the predictor."""
