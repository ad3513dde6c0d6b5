"""Write and read model references, and format them for display in reports."""

from silversmith.pipelines import BUILT_IN, BUILT_IN_RECIPES


def built_in_reference(pipeline: str) -> str:
    """Return the reference that always means a pipeline's built-in model, such as `factcheck@built-in`."""
    return f"{pipeline}@{BUILT_IN}"


def built_in_pipeline(reference: str) -> str | None:
    """Return "factcheck" for `factcheck@built-in`, and None for a reference to any other model."""
    wanted = reference.removeprefix("models:/")
    return next((pipeline for pipeline in BUILT_IN_RECIPES if wanted == built_in_reference(pipeline)), None)


def shown_name(reference: str) -> str:
    """Return a model's name as reports show it: `models:/factcheck/3` gives "factcheck version 3".

    The path of an exported model gives "the model in PATH".
    """
    if built_in_pipeline(reference):
        return f"the built-in model ({reference})"
    if not reference.startswith("models:/"):
        return f"the model in {reference}"
    return " version ".join(reference.removeprefix("models:/").rsplit("/", 1))
