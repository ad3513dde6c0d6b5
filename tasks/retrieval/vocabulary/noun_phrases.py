"""The fast keyphrase extractor: noun phrases by TF-IDF and position, with no tagger in the loop.

Tagging is most of the cost of finding noun phrases. So spaCy tags only a sample, and each word then
keeps the role that it mostly had there.
"""

import math
import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any

from silversmith.models.text.idf import Idf
from silversmith.models.text.noun_phrases import analysed, word_key, word_keys, word_roles

_TOKEN = re.compile(r"[^\W_]+(?:[-‐][^\W_]+)*[+#]*|\S")
_PHRASE = re.compile(r"[AN]*N")
_LONGEST = 3
_POSITION_WORDS = 30


@dataclass(frozen=True)
class WordRoles:
    """`roles` has N for a noun, A for what can go before one, and a dot for the rest."""

    roles: dict[str, str]
    idf: Idf

    @classmethod
    def learn(cls, nlp: Any, texts: list[str]) -> "WordRoles":
        seen: dict[str, Counter[str]] = defaultdict(Counter)
        for *_, doc in analysed(nlp, texts):
            for word, role in word_roles(doc):
                seen["".join(token.lower_ for token in word)][role] += 1
        counts = Counter(key for text in texts for key in set(word_keys(text)))
        roles = {word: roles.most_common(1)[0][0] for word, roles in seen.items()}
        return cls(roles, Idf(len(texts), dict(sorted(counts.items()))))

    def _role(self, word: str) -> str:
        if len(word) < 2 or not re.search(r"[^\W\d]", word) or word.endswith("ly"):
            return self.roles.get(word, ".") if len(word) > 1 else "."
        return self.roles.get(word) or (
            "A" if word.endswith(("ed", "al", "ive", "ic", "ous", "able")) else "N"
        )

    def keyphrases(self, text: str, count: int) -> list[str]:
        """A longer run gives its last three words, and its last two."""
        words = _TOKEN.findall(text.lower())
        scores: dict[tuple[str, ...], float] = defaultdict(float)
        spelled: dict[tuple[str, ...], str] = {}
        for match in _PHRASE.finditer("".join(map(self._role, words))):
            start, end = match.span()
            for first in {max(start, end - _LONGEST), max(start, end - 2)}:
                key = tuple(map(word_key, words[first:end]))
                spelled.setdefault(key, " ".join(words[first:end]))
                scores[key] += 1 + _POSITION_WORDS / (_POSITION_WORDS + first)
        weights = {key: tf * self.idf.of(spelled[key]) / math.sqrt(len(key)) for key, tf in scores.items()}
        return [spelled[key] for key in sorted(weights, key=lambda key: (-weights[key], key))[:count]]
