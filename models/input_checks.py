"""Validate the texts and options that callers pass to a predictor."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from silversmith.errors import SilversmithError

# Column names and dict keys under which users commonly put a document's text.
DOCUMENT_NAMES = (
    "article",
    "document",
    "doc",
    "body",
    "content",
    "story",
    "full_text",
    "article_text",
    "source_text",
)


def _blank_if_missing(text: Any) -> Any:
    """Return "" if `text` is a missing value (None, NaN or pandas' NA). Otherwise return it unchanged."""
    if isinstance(text, str):
        return text
    import pandas as pd

    return "" if pd.isna(text) is True else text


def replace_surrogates(text: str) -> str:
    """Replace unpaired Unicode surrogates with "?". They can arrive in JSON, and they crash tokenizers."""
    return text.encode(errors="replace").decode()


def in_chunks(texts: Iterable[str], size: int = 64, may_be_missing: bool = False) -> Iterator[list[str]]:
    """Yield the texts in lists of `size`, and raise a clear error for anything that is not a string.

    If `may_be_missing` is set, None, NaN and pandas' NA are accepted and become empty strings.
    """
    if isinstance(texts, str):
        raise SilversmithError("This takes a list of texts, and was given one text. Put it in a list.")
    if hasattr(texts, "columns"):
        raise SilversmithError(
            'This takes a list of texts, and was given a table. Give one column: df["text"].'
        )
    numbered = enumerate(map(_blank_if_missing, texts) if may_be_missing else texts, 1)
    while chunk := list(islice(numbered, size)):
        for number, text in chunk:
            if not isinstance(text, str):
                raise SilversmithError(f"Text {number} is a {type(text).__name__}. Give each as a string.")
        yield [replace_surrogates(text) for _, text in chunk]


def check_top_k(top_k: int | None) -> None:
    """Raise an error unless `top_k` is None or positive."""
    if top_k is not None and top_k < 1:
        raise SilversmithError(f"top_k is {top_k}. Give 1 or more.")
