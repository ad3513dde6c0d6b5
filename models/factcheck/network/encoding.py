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
    """The size limits of one network input.

    Attributes:
        evidence_sentences: The maximum number of source sentences to retrieve. 0 means as many as fit.
        max_length: The maximum number of tokens.
    """

    evidence_sentences: int
    max_length: int


@dataclass(frozen=True)
class Encoded:
    """One input of the network: the evidence followed by a sentence of the claim.

    Attributes:
        input_ids: The token ids.
        sides: For each token, whether it is SPECIAL, or comes from the SOURCE or the CLAIM.
        matches: For each token, a number that encodes whether its word and its bigrams occur in the other
            text of the pair.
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
        """Return the indices of the tokens that overlap a character span, or [] if `span` is None.

        `side` is SOURCE or CLAIM, and says which of the two texts the span refers to.
        """
        if span is None:
            return []
        return [i for i, at in enumerate(self.offsets) if self.sides[i] == side and overlaps(at, span)]

    def network_input(self) -> dict[str, Any]:
        """Return the per-token lists that the network reads, as a dict that `collate` can batch."""
        return {"input_ids": self.input_ids, "sides": self.sides, "matches": self.matches}


@dataclass(frozen=True)
class Prepared:
    """A sentence of a claim after preprocessing, ready for the fact-checking network.

    Attributes:
        assessment: The results so far, such as the sentence's span and its lexical features.
        encoded: The network's input, or None if a rule has already decided the sentence.
        comparison: The sentence's words and retrieved evidence. Once the network has located an error, they
            are used to choose the evidence that refutes it.
        is_denied: Whether the sentence is wrong if the network finds its input entailed, as an abstention is.
        has_whole_source: Whether the input holds the whole source, and not just the retrieved evidence.
        doubtful_subject: The row's first cell or the list's opening line, if the source seems to lack it.
    """

    assessment: Assessment
    encoded: Encoded | None = None
    comparison: ComparedSentence | None = None
    is_denied: bool = False
    has_whole_source: bool = False
    doubtful_subject: ComparedSentence | None = None


@dataclass(eq=False)
class Preprocessor(ABC):
    """The base class of the preprocessors, which turn a source and a claim into network inputs.

    Each subclass has a `name`. The flag `--reader` selects a subclass by that name, and a saved model records
    it.
    """

    name: ClassVar[str]
    tokenizer: Any
    window: Window

    def __post_init__(self) -> None:
        # A saved tokenizer may have truncation or padding switched on, which would falsify its token counts.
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
        """Tokenize a one-sentence training claim together with its evidence from the source `text`.

        `evidence` is the span of the gold evidence, if that is known. The result is None if the claim is too
        long, or if the gold evidence did not get into the input.
        """
