"""The input that a transformation gets when it turns a true sentence into a training claim."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from spacy.tokens import Doc
from spacy.tokens import Span as Mention

from silversmith.models.factcheck.evidence.source_index import IndexedSource, index_passages
from silversmith.models.factcheck.scoring.features import ComparedWord, compare_words
from silversmith.tasks.factcheck.transforms.detokenizer import TokenizedClaim
from silversmith.tasks.factcheck.transforms.insertions import Details


@dataclass(frozen=True)
class Context:
    """A true sentence with its source.

    Attributes:
        sentence: The parsed sentence.
        claim: The true claim to edit: the sentence itself, or a rewrite or paraphrase of the sentence.
        source_text: The article or other source that supports the sentence.
        mentions: The named entities, numbers and dates that may replace those of the claim.
        same_type_swaps: Whether a mention may only be replaced by a mention of the same entity type.
        previous: The sentence just before this one. Only sentences of articles have it.
        others: The other parsed sentences of the article. Only sentences of articles have them.
        details: Phrases that may be inserted as invented details. They are not given for sentences sampled
            from articles.
    """

    sentence: Doc
    claim: TokenizedClaim
    source_text: str
    mentions: Sequence[Mention] = ()
    same_type_swaps: bool = True
    previous: Doc | None = None
    others: Sequence[Doc] = ()
    details: Details = field(default_factory=dict)

    @property
    def source(self) -> IndexedSource:
        """Return the source text with a search index, which finds the sentences that contain a given word."""
        return index_passages((self.source_text,))

    @cached_property
    def words(self) -> list[ComparedWord]:
        """Return the sentence's words, each marked with whether it occurs in the source text."""
        return compare_words(self.sentence.text, self.source, ())
