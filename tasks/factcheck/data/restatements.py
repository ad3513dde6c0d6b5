"""Find freely worded true sentences in articles, for a corpus that has no responses.

A sentence that restates other sentences of its article is still supported once it is cut out of the article.
"""

from collections.abc import Iterator

from silversmith.infra.engine import Row, drop, step
from silversmith.models.factcheck.evidence.source_index import IndexedSource, index_passages
from silversmith.models.factcheck.scoring.features import compare_words
from silversmith.tasks.factcheck.data.consensus import SUPPORTED
from silversmith.tasks.factcheck.data.sentences import usable_sentences

_MIN_COVERAGE, _EVIDENCE_LINES, _MAX_PER_ARTICLE = 0.6, 3, 2


def _coverage(source: IndexedSource, number: int) -> float:
    """Return the share of a line's content words that the best three other lines cover, chosen greedily.

    The result is 0 if the line has a name or a number that no other line has.
    """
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
    """Cut out of each article up to two sentences that the rest of the article probably supports.

    Word overlap is weak evidence, so a teacher model must confirm each sentence afterwards.
    """
    for article in articles:
        text, source = article["text"], index_passages((article["text"],))
        usable = set(usable_sentences(text))
        lines = [
            (_coverage(source, at), line.span, line.text)
            for at, line in enumerate(source.lines)
            if line.span in usable
        ]
        found = [
            (span, sentence)
            for coverage, span, sentence in sorted(lines, reverse=True)
            if coverage >= _MIN_COVERAGE and text.count(sentence) < 2
        ]
        drop("repeats nothing", not found)
        for (start, end), claim in found[:_MAX_PER_ARTICLE]:
            yield article | {"text": text[:start] + text[end:], "origin": "restatement", "sentences": [claim]}
