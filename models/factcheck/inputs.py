"""What a checker is given, in the shapes and under the names that RAG tools use."""

import json
import math
import re
from collections.abc import Mapping, Sequence, Sized
from dataclasses import dataclass
from typing import Any, cast

from silversmith.errors import SilversmithError
from silversmith.models.requests import whole_characters

# ragas's and DeepEval's names are among these. The first that a row has is used.
PASSAGES_NAMES = ("contexts", "retrieved_contexts", "retrieval_context", "passages")
RESPONSE_NAMES = ("response", "actual_output", "answer")
QUESTION_NAMES = ("question", "user_input", "query", "input")

_TEXT_OF_A_PASSAGE = ("page_content", "text", "content")
# What a retriever says about a passage. A record with any other field is data.
_ABOUT_A_PASSAGE = re.compile(
    r"title|meta|id$|score|rank|index|distance|similar|embed|source|ur[il]|file|path|page|chunk|type", re.I
)


def _passage(value: Any) -> str | None:
    """A title goes after the text, so that offsets into the text stay true."""
    if not isinstance(value, Mapping):
        texts = (value, *(getattr(value, name, None) for name in _TEXT_OF_A_PASSAGE))
        return next((text for text in texts if isinstance(text, str)), None)
    text = next((value[name] for name in _TEXT_OF_A_PASSAGE if name in value), None)
    is_passage = all(name in _TEXT_OF_A_PASSAGE or _ABOUT_A_PASSAGE.search(str(name)) for name in value)
    if not (is_passage and isinstance(text, str)):
        return None
    return f"{text}\n\n{title}" if (title := value.get("title")) else text


def as_source(value: Any) -> str | list[str]:
    """One text, or a list of passages. Any other object or list is data, and is read as its JSON."""
    if isinstance(value, str):
        return str(value)
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, Sequence) and None not in (passages := list(map(_passage, value))):
        return passages  # type: ignore[return-value]
    if not isinstance(value, Mapping | Sequence):
        raise TypeError(f"is a {type(value).__name__}, not text, passages or JSON")
    return json.dumps(value, ensure_ascii=False, default=str)


@dataclass(frozen=True)
class Pair:
    """A claim and its source. `is_listed` says that the source was given as a list of passages."""

    passages: tuple[str, ...]
    claim: str
    question: str = ""
    is_listed: bool = False

    @property
    def text(self) -> str:
        return "\n".join(self.passages)

    @classmethod
    def of(cls, given: Any, number: int = 1) -> "Pair":
        """From `(text, claim)`, `(text, claim, question)` or a mapping."""
        if isinstance(given, Mapping):
            names = [("text", *PASSAGES_NAMES, "context"), ("claim", *RESPONSE_NAMES), QUESTION_NAMES]
            if not given.keys() & {*names[0]}:
                raise SilversmithError(f"Pair {number} has no source. Give it one of {', '.join(names[0])}.")
            values = [next((given[n] for n in group if given.get(n) is not None), None) for group in names]
            given = ("" if values[0] is None else values[0], *values[1:])
        if isinstance(given, str) or not isinstance(given, Sized) or len(given) not in (2, 3):
            raise SilversmithError(f"Pair {number} is not (text, claim) or (text, claim, question).")
        text, claim, question = (*cast(Any, given), None)[:3]
        claim = str(claim) if isinstance(claim, int | float) and not math.isnan(claim) else claim
        for name, is_missing in (
            ("source text", text is None),
            ("claim", not isinstance(claim, str) or not claim.strip()),
        ):
            if is_missing:
                raise SilversmithError(f"The {name} of pair {number} is empty. Give both as text.")
        try:
            source = as_source(text)
        except TypeError as error:
            raise SilversmithError(f"The source of pair {number} {error}.") from None
        passages = (source,) if isinstance(source, str) else source
        asked = question if isinstance(question, str) else ""
        return cls(
            tuple(map(whole_characters, passages)),
            whole_characters(str(claim)),
            whole_characters(asked),
            not isinstance(source, str),
        )
