"""From text to a network's input, in which a phrase of the vocabulary may be one token."""

from collections.abc import Sequence
from typing import Any

from silversmith.models.nn.sentence_encoder import readable_start
from silversmith.models.retrieval.text.concepts import concept_keys
from silversmith.models.text.noun_phrases import PhraseFinder
from silversmith.models.text.spans import Span


class PhraseTokenizer:
    """Phrase n has the id `tokens + n`. With no `phrases`, this is the plain tokenizer."""

    def __init__(self, tokenizer: Any, tokens: int, phrases: Sequence[str], max_length: int) -> None:
        self.tokenizer, self.max_length = tokenizer, max_length
        self._ids = {key: tokens + at for at, phrase in enumerate(phrases) for key in concept_keys(phrase)}
        self._finder = PhraseFinder(self._ids)

    def phrases(self, text: str) -> list[tuple[int, Span]]:
        """Whole words only, so "phage" is not found in "macrophage". The leftmost wins, then the longest."""
        found: list[tuple[int, Span]] = []
        for key, span in sorted(self._finder.find(text), key=lambda one: (one[1][0], -one[1][1])):
            if not found or span[0] >= found[-1][1][1]:
                found.append((self._ids[key], span))
        return found

    def ids(self, text: str) -> list[int]:
        return self.ids_of([text])[0]

    def ids_of(self, texts: Sequence[str]) -> list[list[int]]:
        starts = [readable_start(text, self.max_length) for text in texts]
        encoded = self.tokenizer(
            starts,
            add_special_tokens=False,
            return_offsets_mapping=True,
            split_special_tokens=True,
            verbose=False,
        )
        return list(map(self._with_phrases, starts, encoded["input_ids"], encoded["offset_mapping"]))

    def _with_phrases(self, text: str, pieces: list[int], offsets: list[Span]) -> list[int]:
        ids, waiting, last = [], self.phrases(text)[::-1] if self._ids else [], None
        for piece, (start, end) in zip(pieces, offsets, strict=True):
            while waiting and waiting[-1][1][1] <= start:
                waiting.pop()
            if not waiting or end <= waiting[-1][1][0]:
                ids.append(piece)
            elif waiting[-1] is not last:
                last = waiting[-1]
                ids.append(last[0])
        return [self.tokenizer.cls_token_id, *ids[: self.max_length - 2], self.tokenizer.sep_token_id]
