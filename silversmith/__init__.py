"""Silversmith trains NLP models from corpora that nobody labelled.

The public API is listed in `docs/python.md`. It consists of the names that this module exports, the objects
that they return, and the flows and configs in `silversmith.flows.<pipeline>`. Everything else is internal.
"""

import os
from typing import TYPE_CHECKING, Any, Literal, overload

from silversmith.errors import SilversmithError

if TYPE_CHECKING:
    from silversmith.models.factcheck.checker import Checker
    from silversmith.models.keyphrases.extractor import Extractor
    from silversmith.models.retrieval.encoders.base import Encoder
    from silversmith.models.retrieval.search.searcher import Index
    from silversmith.models.treebank.auditor import Auditor

__all__ = ["SilversmithError", "__version__", "load", "open_index"]
__version__ = "0.3.0"


@overload
def load(model: Literal["factcheck"], *, device: str = "auto") -> "Checker": ...
@overload
def load(model: Literal["treebank"], *, device: str = "auto") -> "Auditor": ...
@overload
def load(model: Literal["keyphrases"], *, device: str = "auto") -> "Extractor": ...
@overload
def load(model: Literal["retrieval"], *, device: str = "auto") -> "Encoder": ...
@overload
def load(model: str | os.PathLike[str], *, device: str = "auto") -> Any: ...
def load(model: str | os.PathLike[str], *, device: str = "auto") -> Any:
    """Load a model of any pipeline.

    Args:
        model: A name in the MLflow registry, a `models:/` URI, or the folder of an exported model. A bare
            name loads the version that has the alias `champion`. Until "factcheck" or "keyphrases" has one,
            that name loads the built-in model and logs a warning. "factcheck@built-in" always loads it.
        device: `cpu`, `cuda`, or `auto`, which takes a GPU if there is one.

    Returns:
        The pipeline's predictor: a `Checker`, an `Auditor`, an `Extractor` or an `Encoder`.

    Raises:
        SilversmithError: If there is no such model, or it is damaged.

    Example:
        >>> import silversmith
        >>> checker = silversmith.load("factcheck")
        >>> 0 <= checker.check("The ferry left Oban at noon.", "The ferry left Mull at noon.").score <= 1
        True
    """
    from silversmith.tasks.common.registry.lookup import load_model

    return load_model(model, device=device)


def open_index(folder: str | os.PathLike[str], *, device: str = "auto") -> "Index":
    """Open a search index.

    Args:
        folder: The path or URL of the folder that `silversmith retrieval index` wrote.
        device: Where queries are encoded: `cpu`, `cuda`, or `auto`, which takes a GPU if there is one.

    Returns:
        An `Index`, with the methods `search`, `like` and `rank`.

    Raises:
        SilversmithError: If the folder holds no index, or a damaged one.

    Example:
        >>> import silversmith
        >>> index = silversmith.open_index("my-index")
        >>> len(index.search("tidal power", top_k=5)) <= 5
        True
    """
    from silversmith.tasks.retrieval.index import manifest

    return manifest.open_index(os.fspath(folder), device)
