"""Check what callers give a predictor."""

from collections.abc import Iterable, Iterator
from itertools import islice

from silversmith.errors import SilversmithError


def in_chunks(texts: Iterable[str], size: int = 64) -> Iterator[list[str]]:
    if isinstance(texts, str):
        raise SilversmithError("This takes a list of texts, and was given one text. Put it in a list.")
    numbered = enumerate(texts, 1)
    while chunk := list(islice(numbered, size)):
        for number, text in chunk:
            if not isinstance(text, str):
                raise SilversmithError(f"Text {number} is a {type(text).__name__}. Give each as a string.")
        yield [text.encode(errors="replace").decode() for _, text in chunk]


def check_top_k(top_k: int | None) -> None:
    if top_k is not None and top_k < 1:
        raise SilversmithError(f"top_k is {top_k}. Give 1 or more.")
