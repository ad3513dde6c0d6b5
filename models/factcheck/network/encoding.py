"""The network's input for one sentence of a claim, and the interface of the preprocessors that make it."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, fields
from typing import Any, ClassVar

from silversmith.models.factcheck.evidence.refutation import ComparedSentence
from silversmith.models.factcheck.inputs import Pair
from silversmith.models.factcheck.verdicts import Assessment
from silversmith.models.text.spans import Span, overlaps


@dataclass(frozen=True)
class Window:
    """The limits on one input: the number of retrieved source sentences (0 for no limit), and of tokens."""

    evidence_sentences: int
    max_length: int


@dataclass(frozen=True)
class Encoded:
    """One input of the network: the evidence followed by a sentence of the claim.

    Attributes:
        input_ids: The token ids.
        sides: For each token, whether it is SPECIAL, or comes from the SOURCE or the CLAIM.
        matches: For each token, a code or bit flags for how its word occurs in the other text.
        offsets: For each token, its character span in the source or the claim, where the preprocessor knows
            it.
        context: The spans of the source that the input holds.
    """

    input_ids: list[int]
    sides: list[int]
    matches: list[int]
    offsets: list[Span]
    context: list[Span]

    def token_positions(self, side: int, span: Span | None) -> list[int]:
        """Return the positions of the tokens that overlap a character span of the source or the claim."""
        if span is None:
            return []
        return [i for i, at in enumerate(self.offsets) if self.sides[i] == side and overlaps(at, span)]

    def network_input(self) -> dict[str, Any]:
        """Return the fields that `collate` puts into a batch."""
        return {"input_ids": self.input_ids, "sides": self.sides, "matches": self.matches}


@dataclass(frozen=True)
class Prepared:
    """A sentence after preprocessing.

    Attributes:
        assessment: What is known about the sentence without the network.
        encoded: The network's input, or None if the sentence is decided without the network.
        comparison: What is needed to choose the refuting evidence, once the network has located the error.
    """

    assessment: Assessment
    encoded: Encoded | None = None
    comparison: ComparedSentence | None = None


@dataclass(eq=False)
class Preprocessor(ABC):
    """The base of the two ways to turn a source and a claim into network inputs.

    A model's card stores the `name` of its preprocessor, and `--reader` chooses between the names.
    """

    name: ClassVar[str]
    tokenizer: Any
    window: Window

    def __post_init__(self) -> None:
        # A tokenizer may have been saved with truncation or padding switched on.
        self.tokenizer.backend_tokenizer.no_truncation()
        self.tokenizer.backend_tokenizer.no_padding()
        # A literal "[SEP]" in a user's text must be tokenized as ordinary text.
        self.tokenizer.backend_tokenizer.encode_special_tokens = True
        # The number of tokens that the claim and its evidence may have together.
        self.room = self.window.max_length - self.tokenizer.num_special_tokens_to_add(pair=True)

    def __reduce__(self) -> tuple[Any, ...]:
        """Unpickle through the constructor, because a pickled tokenizer forgets `encode_special_tokens`."""
        return type(self), tuple(getattr(self, field.name) for field in fields(self))

    def length(self, text: str) -> int:
        """Return the number of tokens in a text, without special tokens."""
        return len(self.tokenizer.backend_tokenizer.encode(f" {text}", add_special_tokens=False))

    @abstractmethod
    def prepare_pair(self, pair: Pair) -> Iterator[Prepared]:
        """Yield the claim's sentences in order, each prepared for the network. There is at least one."""

    @abstractmethod
    def encode_for_training(self, text: str, claim: str, evidence: Span | None) -> Encoded | None:
        """Encode a synthetic claim of one sentence, whose `evidence` in the source `text` may be known.

        The result is None if the claim does not fit the input, or if the input lacks the evidence.
        """
