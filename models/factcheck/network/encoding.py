"""The network's input for one sentence of a claim, and what the ways of making it share."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from silversmith.models.factcheck.evidence.refutation import ComparedSentence
from silversmith.models.factcheck.inputs import Pair
from silversmith.models.factcheck.verdicts import Assessment
from silversmith.models.text.spans import Span, overlaps


@dataclass(frozen=True)
class Window:
    """How much of a source the network reads for each claim sentence."""

    evidence_sentences: int
    max_length: int


@dataclass(frozen=True)
class Encoded:
    """One network input. `offsets` index the source or the claim, as `sides` says."""

    input_ids: list[int]
    sides: list[int]
    matches: list[int]
    offsets: list[Span]
    context: list[Span]

    def pieces(self, side: int, span: Span | None) -> list[int]:
        """The positions of the word pieces that a character span touches."""
        if span is None:
            return []
        return [i for i, at in enumerate(self.offsets) if self.sides[i] == side and overlaps(at, span)]

    def features(self) -> dict[str, Any]:
        return {"input_ids": self.input_ids, "sides": self.sides, "matches": self.matches}


@dataclass(frozen=True)
class Prepared:
    """What a reader knows of a sentence, and the network's input if it takes the network to judge it.

    With a `comparison`, the evidence against the sentence is chosen once the network has found its error.
    """

    assessment: Assessment
    encoded: Encoded | None = None
    comparison: ComparedSentence | None = None


class Reader(ABC):
    """A model's card has its reader's `name`."""

    name: str

    def __init__(self, tokenizer: Any, window: Window) -> None:
        self.tokenizer, self.window = tokenizer, window
        # A tokenizer may have been saved with either switched on.
        tokenizer.backend_tokenizer.no_truncation()
        tokenizer.backend_tokenizer.no_padding()
        # Users' text stays text, even if it spells "[SEP]".
        tokenizer.backend_tokenizer.encode_special_tokens = True
        self.room = window.max_length - tokenizer.num_special_tokens_to_add(pair=True)

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickled tokenizer forgets `encode_special_tokens`, so a copy is set up again."""
        return type(self), (self.tokenizer, self.window)

    def length(self, text: str) -> int:
        return len(self.tokenizer.backend_tokenizer.encode(f" {text}", add_special_tokens=False))

    @abstractmethod
    def read(self, pair: Pair) -> Iterator[Prepared]:
        """The claim's sentences, in order. There is at least one."""
