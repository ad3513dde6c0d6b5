"""Format a model's name and version for display in reports."""


def shown_name(reference: str) -> str:
    """Return a model's name as reports show it: `models:/factcheck/3` gives "factcheck version 3".

    The path of an exported model gives "the model in PATH".
    """
    if not reference.startswith("models:/"):
        return f"the model in {reference}"
    return " version ".join(reference.removeprefix("models:/").rsplit("/", 1))
