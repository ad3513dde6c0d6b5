"""CASPER's tokenizer, which can turn a known keyphrase such as "neural network" into a single token."""

from collections import deque
from collections.abc import Sequence
from typing import Any

from silversmith.models.nn.sentence_encoder import readable_start
from silversmith.models.retrieval.text.concepts import concept_keys
from silversmith.models.text.noun_phrases import PhraseFinder
from silversmith.models.text.spans import Span


class PhraseTokenizer:
    """Wraps a transformer's tokenizer, so that each of the given `phrases` becomes a single token.

    `tokens` is the size of the `base` vocabulary, and `phrases[n]` gets the id `tokens + n`. With no
    `phrases`, the ids are the same as the base tokenizer's.
    """

    def __init__(self, base: Any, tokens: int, phrases: Sequence[str], max_length: int) -> None:
        self.base, self.max_length = base, max_length
        self._ids = {key: tokens + at for at, phrase in enumerate(phrases) for key in concept_keys(phrase)}
        self._finder = PhraseFinder(self._ids)

    def phrases(self, text: str) -> list[tuple[int, Span]]:
        """Find the vocabulary's keyphrases in `text`, and return each one's token id and character span.

        Only whole words match, so "phage" is not found in "macrophage". Of overlapping matches the leftmost
        wins, and then the longest.
        """
        found: list[tuple[int, Span]] = []
        for key, span in sorted(self._finder.find(text), key=lambda match: (match[1][0], -match[1][1])):
            if not found or span[0] >= found[-1][1][1]:
                found.append((self._ids[key], span))
        return found

    def ids(self, text: str) -> list[int]:
        """Return the token ids of one text, with [CLS] and [SEP], truncated to `max_length`."""
        return self.ids_of([text])[0]

    def ids_of(self, texts: Sequence[str]) -> list[list[int]]:
        """Return the token ids of each text, with [CLS] and [SEP], truncated to `max_length`."""
        starts = [readable_start(text, self.max_length) for text in texts]
        encoded = self.base(
            starts,
            add_special_tokens=False,
            return_offsets_mapping=True,
            split_special_tokens=True,
            verbose=False,
        )
        return list(map(self._with_phrases, starts, encoded["input_ids"], encoded["offset_mapping"]))

    def _with_phrases(self, text: str, token_ids: list[int], offsets: list[Span]) -> list[int]:
        """Replace the subword tokens of each known keyphrase in `text` with that keyphrase's single id.

        The result is truncated to `max_length`, and has [CLS] and [SEP] added.
        """
        ids, last_phrase = [], None
        # A queue of the keyphrases found in the text, as (id, (start, end)). The loop drops each one when it
        # has moved past its end.
        ahead = deque(self.phrases(text) if self._ids else [])
        for token_id, (start, end) in zip(token_ids, offsets, strict=True):
            while ahead and ahead[0][1][1] <= start:
                ahead.popleft()
            if not ahead or end <= ahead[0][1][0]:
                ids.append(token_id)
            elif ahead[0] is not last_phrase:
                last_phrase = ahead[0]
                ids.append(last_phrase[0])
        return [self.base.cls_token_id, *ids[: self.max_length - 2], self.base.sep_token_id]
