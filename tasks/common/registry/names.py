"""How pages and summaries name a model."""


def shown_name(reference: str) -> str:
    """A pinned `models:/` URI as "factcheck version 3", or else the exported folder."""
    if not reference.startswith("models:/"):
        return f"the model in {reference}"
    return " version ".join(reference.removeprefix("models:/").rsplit("/", 1))
