"""Write and read model references, and format them for display in reports."""

# Stands in the place of a version or an alias for a pipeline's built-in model, as in "factcheck@built-in".
BUILT_IN = "built-in"


def built_in_reference(pipeline: str) -> str:
    """Return the reference that always means a pipeline's built-in model, such as `factcheck@built-in`."""
    return f"{pipeline}@{BUILT_IN}"


def shown_name(reference: str) -> str:
    """Return a model's name as reports show it: `models:/factcheck/3` gives "factcheck version 3".

    The path of an exported model gives "the model in PATH".
    """
    if reference.endswith(f"@{BUILT_IN}"):
        return f"the built-in model ({reference})"
    if not reference.startswith("models:/"):
        return f"the model in {reference}"
    return " version ".join(reference.removeprefix("models:/").rsplit("/", 1))
