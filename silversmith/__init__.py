"""Silversmith trains NLP models from corpora that nobody labelled.

The public API is what `docs/python.md` lists: the names below, and each pipeline's flows and
configs in `silversmith.flows.<pipeline>`. Everything else is internal.
"""

from typing import Any

from silversmith.errors import SilversmithError

__all__ = ["SilversmithError", "__version__", "load"]
__version__ = "0.1.0"


def load(model: str, *, device: str = "auto") -> Any:
    """Load a model by registered name (its champion), `models:/` URI or exported folder."""
    from silversmith.tasks.loading import load_model

    return load_model(model, device=device)
