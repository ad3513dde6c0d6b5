"""Load spaCy pipelines with fast matrix products, and bound the memory of their vocabularies."""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Any

# spaCy's vocabulary keeps every word that the pipeline has seen, at about 450 bytes a word.
_MOST_WORDS = 200_000


def _numpy_matmul() -> Any:
    """Return a context manager that makes spaCy models built inside it use NumPy for matrix multiplication.

    NumPy is about three times as fast as spaCy's default, the BLIS library.
    """
    from thinc.api import use_ops

    return use_ops("numpy", use_blis=False)


def load_pipeline(folder: Path, excluded: Sequence[str] = ()) -> Any:
    """Load the spaCy pipeline in `folder`, without the `excluded` components."""
    import spacy

    with _numpy_matmul():
        return spacy.load(folder, exclude=excluded)


def has_met_many_words(nlp: Any) -> bool:
    """Return whether a spaCy pipeline's vocabulary is so large that it must be reset to save memory."""
    return len(nlp.vocab) >= _MOST_WORDS


def within_memory(nlp: Any) -> Any:
    """Return the spaCy pipeline `nlp`, or a copy with an empty vocabulary if its own takes too much memory.

    The copy is made in memory, since the folder that the pipeline was loaded from may be gone.
    """
    if not has_met_many_words(nlp):
        return nlp
    from spacy.util import load_model_from_config

    with _numpy_matmul():
        copy = load_model_from_config(nlp.config).from_bytes(nlp.to_bytes(exclude=["strings"]))
    for label in chain(*nlp.pipe_labels.values()):
        copy.vocab.strings.add(label)
    return copy
