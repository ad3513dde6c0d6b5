"""Read what earlier releases recorded about the local services."""


def deployed_names(record: str) -> list[str]:
    """Return the deployments that a home has had. Releases 0.1 and 0.2 left the record empty."""
    return record.split() or ["factcheck", "treebank", "keyphrases", "retrieval"]
