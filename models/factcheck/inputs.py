"""What a checker is given, in the shapes and under the names that RAG tools use."""

import ast
import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from silversmith.errors import SilversmithError

# ragas's and DeepEval's names are among these. The first that a row has is used.
PASSAGES_NAMES = ("contexts", "retrieved_contexts", "retrieval_context", "passages")
RESPONSE_NAMES = ("response", "actual_output", "answer")
QUESTION_NAMES = ("question", "user_input", "query", "input")

_TEXT_OF_A_PASSAGE = ("page_content", "text", "content")


def _listed(cell: str) -> Any:
    """A CSV cell holds a list as JSON or as Python prints it."""
    if cell.startswith(("['", '["', "[]")) and cell.endswith("]"):
        with suppress(ValueError, SyntaxError, RecursionError, MemoryError):
            value = (
                json.loads(cell) if cell.startswith('["') and "', " not in cell else ast.literal_eval(cell)
            )
            if isinstance(value, list) and all(isinstance(part, str) for part in value):
                return value
    return cell


def _passage(value: Any) -> str | None:
    if isinstance(value, Mapping):
        value = next((value[name] for name in _TEXT_OF_A_PASSAGE if name in value), None)
    return value if isinstance(value, str) else None


def as_source(value: Any) -> str | list[str]:
    """One text, or a list of passages. Any other object or list is data, and is read as its JSON."""
    value = (
        _listed(value) if isinstance(value, str) else value.tolist() if hasattr(value, "tolist") else value
    )
    if isinstance(value, str):
        return value
    if isinstance(value, Sequence) and None not in (passages := list(map(_passage, value))):
        return passages  # type: ignore[return-value]
    if not isinstance(value, Mapping | Sequence):
        raise TypeError(f"is a {type(value).__name__}, not text, passages or JSON")
    return json.dumps(value, ensure_ascii=False, default=str)


def _whole(text: str) -> str:
    """Half a character, which JSON can spell, would stop the tokenizer."""
    return text.encode(errors="replace").decode()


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
        if isinstance(given, str) or len(given) not in (2, 3):
            raise SilversmithError(f"Pair {number} is not (text, claim) or (text, claim, question).")
        text, claim, question = (*given, None)[:3]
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
            tuple(map(_whole, passages)), _whole(str(claim)), _whole(asked), not isinstance(source, str)
        )
