"""Find sentences that paraphrase other parts of the same article, to use as true training claims.

When such a sentence is cut out, the remaining article still supports the sentence, but in different words.
These sentences substitute for LLM responses when a corpus has no responses.
"""

from collections.abc import Iterator

from silversmith.infra.engine import Device, Row, drop, step
from silversmith.models.factcheck.checker import Checker
from silversmith.models.factcheck.evidence.source_index import IndexedSource, index_passages
from silversmith.models.factcheck.inputs import Pair
from silversmith.models.factcheck.scoring.features import compare_words
from silversmith.models.factcheck.verdicts import CORRECT
from silversmith.models.nn.pretrained import Pretrained
from silversmith.network_cache import keep_loaded
from silversmith.tasks.factcheck.data.consensus import SUPPORTED
from silversmith.tasks.factcheck.data.sentences import usable_sentences
from silversmith.tasks.factcheck.zero_shot import zero_shot_checker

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


@keep_loaded()
def _checker(nli_model: Pretrained, device: Device) -> Checker:
    return zero_shot_checker(nli_model, device.type)


@step.per_shard(SUPPORTED, "confirm", may_be_empty=True)
def keep_entailed(sources: list[Row], nli_model: Pretrained, device: Device) -> Iterator[Row]:
    """Keep only the restatements that a pretrained NLI model finds entailed by the rest of their article."""
    pairs = [Pair((row["text"],), row["sentences"][0]) for row in sources]
    verdicts = _checker(nli_model, device).check_many(pairs)
    kept = [row for row, verdict in zip(sources, verdicts, strict=True) if verdict.label == CORRECT]
    drop("not entailed by the rest of the article", len(sources) - len(kept))
    yield from kept
