"""Parse and validate a checker's input, in the shapes and under the field names that RAG tools use."""

import json
import math
import re
from collections.abc import Mapping, Sequence, Sized
from dataclasses import dataclass
from functools import cached_property
from typing import Any, cast

from silversmith.errors import SilversmithError
from silversmith.models.factcheck.claims.sentences import count_sentences
from silversmith.models.factcheck.evidence.structured_data import read_lines
from silversmith.models.input_checks import DOCUMENT_NAMES, replace_surrogates
from silversmith.models.text.language import is_english

# The keys under which an input row may hold its passages, response, question, source and claim. They include
# the names that ragas and DeepEval use. If a row has several keys from the same tuple, the first one wins.
PASSAGES_NAMES = ("contexts", "retrieved_contexts", "retrieval_context", "passages")
RESPONSE_NAMES = ("response", "actual_output", "answer")
QUESTION_NAMES = ("question", "user_input", "query", "input")
SOURCE_NAMES = ("text", *PASSAGES_NAMES, *DOCUMENT_NAMES, "context")
CLAIM_NAMES = ("claim", "summary", "hypothesis", "statement", "sentence", "highlights", *RESPONSE_NAMES)

# The longest claim that is accepted. Checking one of this size takes about twenty seconds on two cores.
MAX_CLAIM_CHARACTERS, MAX_CLAIM_SENTENCES = 50_000, 1000
_NOT_ENGLISH = "is not English, the one language of this model"

_TEXT_OF_A_PASSAGE = ("page_content", "text", "content")
# Matches the metadata keys that retrievers attach to a passage, such as "score" or "url". A dict that has
# only a text and metadata keys is read as a passage. Any other dict is read as JSON data, in which every
# value counts as evidence.
_ABOUT_A_PASSAGE = re.compile(
    r"title|meta|id$|score|rank|index|distance|similar|embed|source|ur[il]|file|path|page|chunk|type", re.I
)


def _passage(value: Any) -> str | None:
    """Return the text of a retrieved passage, or None if the value is not a passage.

    A passage is a string, or a dict or an object with a `page_content`, `text` or `content`. A dict's title
    is appended after the text, so that offsets into the text stay valid.
    """
    if not isinstance(value, Mapping):
        texts = (value, *(getattr(value, name, None) for name in _TEXT_OF_A_PASSAGE))
        return next((text for text in texts if isinstance(text, str)), None)
    text = next((value[name] for name in _TEXT_OF_A_PASSAGE if name in value), None)
    is_passage = all(name in _TEXT_OF_A_PASSAGE or _ABOUT_A_PASSAGE.search(str(name)) for name in value)
    if not (is_passage and isinstance(text, str)):
        return None
    return f"{text}\n\n{title}" if (title := value.get("title")) else text


def as_source(value: Any) -> str | list[str]:
    """Convert the source that a caller gave into a string, or into a list of passage strings.

    A dict, or a list that does not hold passages, is structured data and becomes a JSON string. Any other
    type raises a TypeError.
    """
    if isinstance(value, str):
        return str(value)
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, Sequence) and None not in (passages := list(map(_passage, value))):
        return passages  # type: ignore[return-value]
    if not isinstance(value, Mapping | Sequence):
        raise TypeError(f"is a {type(value).__name__}, not text, passages or JSON")
    return json.dumps(value, ensure_ascii=False, default=str)


def source_in(row: Mapping[str, Any]) -> Any:
    """Return the source text or passages from an input row, or None if the row has none.

    The keys are tried in this order:
    1. "text", and the keys for retrieved passages (`PASSAGES_NAMES`).
    2. Keys such as "article" (`DOCUMENT_NAMES`), only if the row has no key from step 1.
    3. "context", only if the row has no key for retrieved passages, not even a null one. Next to
       passages, "context" tends to hold something else, such as a chat channel's name.

    DeepEval's "retrieval_context" does not block step 3, because DeepEval also puts sources in "context".
    """
    names = [name for name in ("text", *PASSAGES_NAMES) if name in row] or [*DOCUMENT_NAMES]
    has_retriever = any(name in row for name in PASSAGES_NAMES if name != "retrieval_context")
    given = map(row.get, names if has_retriever else [*names, "context"])
    return next(
        (value for value in given if value is not None and not (isinstance(value, str) and not value)), None
    )


def source_problem(passages: Sequence[str]) -> str | None:
    """Return an error message if a claim's source is unusable, or None if the source is fine.

    A source must be English prose, or JSON or a table in any language. A bare number is refused.
    """
    text = "\n".join(passages)
    if re.fullmatch(r"\s*-?\d+(?:\.\d+)?\s*", text):
        return f"is only the number {text.strip()[:20]}: give the source's text"
    if is_english(text) or any(line.is_field for passage in passages for line in read_lines(passage)):
        return None
    return _NOT_ENGLISH


def claim_problem(claim: str) -> str | None:
    """Return the reason why a claim cannot be judged, or None if it can."""
    if len(claim) > MAX_CLAIM_CHARACTERS:
        return f"is longer than {MAX_CLAIM_CHARACTERS:,} characters: split it"
    if len(claim) > MAX_CLAIM_SENTENCES and count_sentences(claim) > MAX_CLAIM_SENTENCES:
        return f"has more than {MAX_CLAIM_SENTENCES:,} sentences, cells or fields: split it"
    return None if is_english(claim) else _NOT_ENGLISH


@dataclass(frozen=True)
class Pair:
    """A claim with its source.

    Attributes:
        passages: The source's passages. A source of one text has one passage.
        claim: The sentence, summary or answer to judge.
        question: The question that the claim answers, or "".
        is_listed: Whether the source was given as a list, in which case a verdict names a passage.
    """

    passages: tuple[str, ...]
    claim: str
    question: str = ""
    is_listed: bool = False

    @cached_property
    def text(self) -> str:
        """Return the passages joined by line breaks. The offsets of evidence spans refer to this text."""
        return "\n".join(self.passages)

    @classmethod
    def of(cls, given: Any, number: int = 1) -> "Pair":
        """Build a validated pair from `(text, claim)`, `(text, claim, question)` or a mapping.

        Every entry point validates its input here: the CLI, the flows, the Python API, MLflow and the server.
        `number` is the pair's position in the input, for error messages. An existing `Pair` is returned
        unchanged, because it has already been validated or is training data.
        """
        if isinstance(given, Pair):
            return given
        pair = cls.unchecked(given, number)
        for name, problem in (
            ("claim", claim_problem(pair.claim)),
            ("source", source_problem(pair.passages)),
        ):
            if problem:
                raise SilversmithError(f"The {name} of pair {number} {problem}.")
        return pair

    @classmethod
    def unchecked(cls, given: Any, number: int = 1) -> "Pair":
        """Build a pair from a tuple or a mapping, without validating its texts' language or length."""
        if isinstance(given, Mapping):
            if not given.keys() & {*SOURCE_NAMES}:
                names = ", ".join(["text", *PASSAGES_NAMES, "context"])
                raise SilversmithError(f"Pair {number} has no source. Give it one of {names}.")
            groups = CLAIM_NAMES, QUESTION_NAMES
            values = [next((given[n] for n in group if given.get(n) is not None), None) for group in groups]
            given = ("" if (found := source_in(given)) is None else found, *values)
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
            tuple(map(replace_surrogates, passages)),
            replace_surrogates(str(claim)),
            replace_surrogates(asked),
            not isinstance(source, str),
        )
