"""A fast keyphrase extractor, which ranks noun phrases by TF-IDF and position without running a tagger.

Part-of-speech tagging is the slowest part of finding noun phrases. So spaCy tags only a sample of the corpus,
to build a lexicon with each word's most frequent class (noun, modifier or other). Extraction then just looks
words up in that lexicon.
"""

import math
import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any

from silversmith.models.text.idf import Idf
from silversmith.models.text.noun_phrases import run_spacy, word_key, word_keys, word_roles

_TOKEN = re.compile(r"[^\W_]+(?:[-‐][^\W_]+)*[+#]*|\S")
_PHRASE = re.compile(r"[AN]*N")
_MAX_WORDS = 3
_POSITION_WORDS = 30


@dataclass(frozen=True)
class WordRoles:
    """A lexicon of each word's usual role in a noun phrase, with the corpus's IDFs.

    A role is "N" for a noun, "A" for a word that can modify a noun, and "." for any other word.
    """

    roles: dict[str, str]
    idf: Idf

    @classmethod
    def learn(cls, nlp: Any, texts: list[str]) -> "WordRoles":
        """Tag `texts` with the spaCy pipeline `nlp`, and record each word's most frequent role."""
        seen: dict[str, Counter[str]] = defaultdict(Counter)
        for *_, doc in run_spacy(nlp, texts):
            for word, role in word_roles(doc):
                seen["".join(token.lower_ for token in word)][role] += 1
        counts = Counter(key for text in texts for key in set(word_keys(text)))
        roles = {word: role_counts.most_common(1)[0][0] for word, role_counts in seen.items()}
        return cls(roles, Idf(len(texts), dict(sorted(counts.items()))))

    def _role(self, word: str) -> str:
        """Return "N" (noun), "A" (modifier) or "." (other). An unknown word is guessed from its ending."""
        if len(word) < 2 or not re.search(r"[^\W\d]", word) or word.endswith("ly"):
            return self.roles.get(word, ".") if len(word) > 1 else "."
        return self.roles.get(word) or (
            "A" if word.endswith(("ed", "al", "ive", "ic", "ous", "able")) else "N"
        )

    def keyphrases(self, text: str, count: int) -> list[str]:
        """Return the text's top `count` noun phrases, in lower case.

        The candidates are the last three words and the last two words of each noun phrase. A candidate's
        score is TF * IDF / sqrt(length). In TF, an occurrence counts 2 at the start of the text, falling
        towards 1 later on.
        """
        words = _TOKEN.findall(text.lower())
        scores: dict[tuple[str, ...], float] = defaultdict(float)
        spellings: dict[tuple[str, ...], str] = {}
        for match in _PHRASE.finditer("".join(map(self._role, words))):
            start, end = match.span()
            for first in {max(start, end - _MAX_WORDS), max(start, end - 2)}:
                key = tuple(map(word_key, words[first:end]))
                spellings.setdefault(key, " ".join(words[first:end]))
                scores[key] += 1 + _POSITION_WORDS / (_POSITION_WORDS + first)
        weights = {key: tf * self.idf.of(spellings[key]) / math.sqrt(len(key)) for key, tf in scores.items()}
        return [spellings[key] for key in sorted(weights, key=lambda key: (-weights[key], key))[:count]]
