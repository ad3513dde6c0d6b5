"""spaCy's pipelines, loaded to be fast and kept from growing without end."""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Any

# spaCy keeps every word that it has met, and each takes about 450 bytes.
_MOST_WORDS = 200_000


def _numpy_products() -> Any:
    """They are about three times as fast as those of the BLIS that spaCy brings."""
    from thinc.api import use_ops

    return use_ops("numpy", use_blis=False)


def load_pipeline(folder: Path, excluded: Sequence[str] = ()) -> Any:
    import spacy

    with _numpy_products():
        return spacy.load(folder, exclude=excluded)


def has_met_many_words(nlp: Any) -> bool:
    return len(nlp.vocab) >= _MOST_WORDS


def within_memory(nlp: Any) -> Any:
    """The pipeline, or a copy that has met no words. It needs no folder, which may be gone."""
    if not has_met_many_words(nlp):
        return nlp
    from spacy.util import load_model_from_config

    with _numpy_products():
        copy = load_model_from_config(nlp.config).from_bytes(nlp.to_bytes(exclude=["strings"]))
    for label in chain(*nlp.pipe_labels.values()):
        copy.vocab.strings.add(label)
    return copy
