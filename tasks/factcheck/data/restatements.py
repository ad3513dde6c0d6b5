"""Freely worded sentences for a corpus that has no responses: those in which an article repeats itself."""

from collections.abc import Iterator

from silversmith.infra.engine import Row, drop, step
from silversmith.models.factcheck.evidence.source_index import IndexedSource, index_passages
from silversmith.models.factcheck.scoring.features import compare_words
from silversmith.tasks.factcheck.data.consensus import SUPPORTED
from silversmith.tasks.factcheck.data.sentences import usable_sentences

_LEAST_COVERAGE, _EVIDENCE_LINES, _EACH_ARTICLE = 0.6, 3, 2


def _coverage(source: IndexedSource, number: int) -> float:
    """The share of a line's content words that a few others have, or 0 if they lack a name or a number."""
    claim = source.lines[number].text
    content = [word for word in compare_words(claim, source, ()) if word.is_content]
    elsewhere = [set(source.postings.get(word.stem, ())) - {number} for word in content]
    if any(
        (word.is_name or word.is_number) and not lines for word, lines in zip(content, elsewhere, strict=True)
    ):
        return 0.0
    for _ in range(_EVIDENCE_LINES):
        best = max(
            sorted(set().union(*elsewhere)),
            key=lambda line: sum(line in lines for lines in elsewhere),
            default=None,
        )
        elsewhere = [lines for lines in elsewhere if best not in lines]
    return 1 - len(elsewhere) / len(content) if content else 0.0


@step.per_shard(SUPPORTED, "restatements", may_be_empty=True)
def find_restatements(articles: list[Row]) -> Iterator[Row]:
    """Take a sentence out of its article, if the rest has most of its words. A teacher must then judge it."""
    for article in articles:
        text, source = article["text"], index_passages((article["text"],))
        usable = set(usable_sentences(text))
        lines = [
            (_coverage(source, at), line.span, line.text)
            for at, line in enumerate(source.lines)
            if line.span in usable
        ]
        found = [
            one for one in sorted(lines, reverse=True) if one[0] >= _LEAST_COVERAGE and text.count(one[2]) < 2
        ]
        drop("repeats nothing", not found)
        for _, (start, end), claim in found[:_EACH_ARTICLE]:
            yield article | {"text": text[:start] + text[end:], "origin": "restatement", "sentences": [claim]}
