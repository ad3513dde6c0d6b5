"""Silversmith trains NLP models from corpora that nobody labelled.

The public API is what `docs/python.md` lists: the names below, their results, and each pipeline's flows and
configs in `silversmith.flows.<pipeline>`. Everything else is internal.
"""

import os
from typing import Any

from silversmith.errors import SilversmithError

__all__ = ["SilversmithError", "__version__", "load", "open_index"]
__version__ = "0.1.0"


def load(model: str, *, device: str = "auto") -> Any:
    """Load a model by registered name (its champion), `models:/` URI or exported folder."""
    from silversmith.tasks.loading import load_model

    return load_model(model, device=device)


def open_index(folder: str, *, device: str = "auto") -> Any:
    """Open the folder that `silversmith retrieval index` wrote, to search it."""
    from silversmith.tasks.retrieval import catalogue

    return catalogue.open_index(os.fspath(folder), device)
