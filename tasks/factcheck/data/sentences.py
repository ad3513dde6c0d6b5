"""Sample the sentences of an article that will become claims."""

import re
from collections.abc import Iterator
from functools import lru_cache

import pyarrow as pa

from silversmith.infra.engine import SPAN, Row, drop, step
from silversmith.infra.engine.hashing import fingerprint, seeded_random
from silversmith.models.factcheck.evidence.structured_data import parse_json
from silversmith.models.factcheck.factcc.evidence import words
from silversmith.models.text.sentences import split_sentences
from silversmith.models.text.spans import Span

MIN_TOKENS, MAX_TOKENS = 8, 60

_DATELINE = re.compile(
    r"(?:[^.!?()]{0,60}\((?:CNN|AP|AFP|Reuters|\w+\.com)[^()]{0,20}\)\s*(?:--|[-–—])?\s*)", re.I
)
_BOILERPLATE = re.compile(
    r"""\b(?:published|updated)\s?:|\blast\ updated\b|\bcontributed\ to\ this\b|\be-?mail\ to\ a\ friend
      |\bscroll\ down\b|\bclick\ here\b|\ball\ rights\ reserved|\bcopyright\ \d|©|»|\||https?://|www\.
      |\bmay\ not\ be\ published|\bopinions\ expressed\b|\bdaily\ mail\ reporter
      |\bfor\ (?:the\ )?mail\ ?online|\bfollow\ (?:us|@)|\bsign\ up\ for\ our|\b\d\d:\d\d\ (?:EST|GMT|BST)
      |^(?:editor['’]s\ note|read(?:\ more)?|watch|related|photos?|opinion|video|source)\s?:
      |^(?-i:Watch\ )
      |^(?-i:By\ (?:\.\ )?[A-Z]\w+\ (?:[A-Z]\.\ )?[A-Z][\w'’-]+(?:\ [A-Z.]|\ and\ [A-Z]|,\ [A-Z]))""",
    re.I | re.VERBOSE,
)
_COMPLETE = re.compile(r"""(?<!\.)[.!][\s"'”’)]*$""")


SAMPLED = pa.schema(
    {
        "id": pa.string(),
        "text": pa.string(),
        "article": pa.string(),
        "sentences": pa.list_(SPAN),
        "paraphrases": pa.list_(pa.string()),
    }
)


@lru_cache(maxsize=16)
def article_key(text: str) -> str:
    """Return a hash that is the same for texts that differ only in case, spacing or punctuation."""
    return fingerprint(" ".join(words(text)))


def usable_sentences(text: str) -> list[Span]:
    """Return the spans of an article's full sentences of 8 to 60 words, without datelines or boilerplate."""
    cased = text != text.lower()
    usable = []
    for start, end in split_sentences(text):
        if dateline := _DATELINE.match(text, start, end):
            start = dateline.end()
        tokens = text[start:end].split()
        sentence = " ".join(tokens)
        if (
            MIN_TOKENS <= sum(any(map(str.isalnum, token)) for token in tokens) <= MAX_TOKENS
            and _COMPLETE.search(sentence)
            and not (cased and sentence[0].islower())
            and not _BOILERPLATE.search(sentence)
        ):
            usable.append((start, end))
    return usable


@step.per_shard(SAMPLED)
def sample(articles: list[Row], sentences_per_article: int, seed: int) -> Iterator[Row]:
    """Sample the sentences of each article that will become training claims. JSON sources are skipped."""
    # In a log of LLM calls, many rows have the same source text. A small cache avoids splitting that text
    # into sentences again for every row.
    usable_in = lru_cache(16)(lambda text: usable_sentences(text) if parse_json(text) is None else [])
    for article in articles:
        usable = usable_in(article["text"])
        if not usable:
            drop("no usable sentence")
            continue
        key = article_key(article["text"])
        count = min(sentences_per_article, len(usable))
        sampled = sorted(seeded_random(seed, key).sample(usable, count))
        yield {**article, "article": key, "sentences": sampled, "paraphrases": [None] * count}
