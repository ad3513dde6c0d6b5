"""Find sentences that paraphrase other parts of the same article, to use as true training claims.

When such a sentence is cut out, the remaining article still supports the sentence, but in different words.
These sentences substitute for LLM responses when a corpus has no responses.
"""

from collections.abc import Iterator

from silversmith.infra.engine import Row, drop, step
from silversmith.models.factcheck.evidence.source_index import IndexedSource, index_passages
from silversmith.models.factcheck.scoring.features import compare_words
from silversmith.tasks.factcheck.data.consensus import SUPPORTED
from silversmith.tasks.factcheck.data.sentences import usable_sentences

_MIN_COVERAGE, _EVIDENCE_LINES, _MAX_PER_ARTICLE = 0.6, 3, 2


def _coverage(source: IndexedSource, number: int) -> float:
    """Measure, from 0 to 1, how much of the sentence at index `number` is repeated elsewhere in its article.

    Greedily choose the three other sentences that cover the most content words of this sentence, and return
    the fraction of words covered. Return 0 if the sentence has a name or a numeral that occurs nowhere else
    in the article.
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
    """Find sentences whose content is repeated elsewhere in their article, to use as true training claims.

    The sentence is cut out to become the claim, and the remaining article becomes the source. Each article
    yields up to two claims. The search uses only word overlap, which is weak evidence, so a later step
    confirms each claim with a pretrained NLI model.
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
