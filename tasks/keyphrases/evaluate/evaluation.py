"""Measure an extractor against gold phrases and topics, beside baselines that share its candidates."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.metrics import f1_score
from sklearn.preprocessing import MultiLabelBinarizer

from silversmith.errors import SilversmithError
from silversmith.infra.engine import report_progress
from silversmith.models.keyphrases.extractor import Extractor
from silversmith.models.keyphrases.ranking.ranker import Analysis, Keyphrase, Ranker
from silversmith.models.keyphrases.ranking.weights import UNTRAINED
from silversmith.tasks.keyphrases.data.documents import Gold
from silversmith.tasks.keyphrases.evaluate.metrics import CUTS, Ranking, phrase_f1, span_f1

_SHARES = np.linspace(0.05, 1, 20)


def topic_f1(truth: Sequence[Collection[Any]], predicted: Sequence[Collection[Any]]) -> float:
    """The topics' F1, weighted by how many documents each has."""
    marks = MultiLabelBinarizer().fit([*truth, *predicted])
    # A spare column keeps a single topic from being read as a binary target.
    pair = (np.pad(marks.transform(side), [(0, 0), (0, 1)]) for side in (truth, predicted))
    return float(f1_score(*pair, average="weighted", zero_division=0))


def _plain(phrases: Sequence[Keyphrase]) -> Ranking:
    return [(phrase.text, phrase.spans) for phrase in phrases]


def _ranked_by(analysis: Analysis, scores: np.ndarray, count: int | None) -> Ranking:
    best = np.argsort(-scores, kind="stable")[:count].tolist()
    return _plain(analysis.keyphrases(best, scores, np.zeros(len(scores), int)))


def measure(gold: Sequence[Gold], selected: Sequence[Ranking], best: Sequence[Ranking]) -> dict[str, float]:
    """Span-level F1 is of the selected phrases, and F1 at k of the best k, selected or not."""
    return (
        span_f1(gold, selected)
        | phrase_f1(gold, best)
        | {"phrases": float(np.mean(list(map(len, selected))))}
    )


def measure_ranker(ranker: Ranker, analyses: Sequence[Analysis], gold: Sequence[Gold]) -> dict[str, float]:
    selected, best = ([_plain(ranker.select(one, k)) for one in analyses] for k in (None, 2 * max(CUTS)))
    return measure(gold, selected, best)


def _annotated(analyses: Sequence[Analysis], gold: Sequence[Gold]) -> tuple[list[Analysis], list[Gold]]:
    """A document with no gold phrase at all has not been annotated."""
    return [one for one, d in zip(analyses, gold, strict=True) if d.phrases], [d for d in gold if d.phrases]


def tuned(ranker: Ranker, analyses: Sequence[Analysis], gold: Sequence[Gold]) -> Ranker:
    """The ranker, with the threshold that gives the best mean span F1."""
    analyses, gold = _annotated(analyses, gold)
    if not len(sums := np.concatenate([[], *map(ranker.sums, analyses)])):
        return ranker
    choices = [replace(ranker, threshold=float(cut) - 1e-9) for cut in np.quantile(sums, 1 - _SHARES)]
    return max(choices, key=lambda one: span_f1(gold, [_plain(one.select(a)) for a in analyses])["mean_f1"])


def analyse(
    extractor: Extractor, gold: Sequence[Gold], progress: Callable[[float], None] = report_progress
) -> list[Analysis]:
    analyses = []
    for analysis in extractor.analyse(document.text for document in gold):
        analyses.append(analysis)
        if len(analyses) % 16 == 0:
            progress(len(analyses) / len(gold))
    return analyses


def _baselines(
    extractor: Extractor, analyses: Sequence[Analysis], gold: Sequence[Gold], phrases: float
) -> dict[str, Any]:
    """Each but the first gives as many `phrases` to a document as the model does, on average."""
    start = replace(extractor, scorer=None, ranker=Ranker(extractor.ranker.relevance, UNTRAINED["table"]))
    if extractor.scorer:
        analyses = analyse(start, gold, lambda share: None)
    every = [_ranked_by(one, np.zeros(len(one.phrases)), None) for one in analyses]
    tf_idf = [(one, np.expm1(one.signals["idf"]) * np.exp(one.signals["frequency"])) for one in analyses]
    counts = (max(round(phrases), 1), 2 * max(CUTS))
    result = {
        "all_candidates": measure(gold, every, every),
        "tf_idf": measure(gold, *([_ranked_by(*scored, k) for scored in tf_idf] for k in counts)),
    }
    kept = phrases / (result["all_candidates"]["phrases"] or 1)
    if extractor.scorer:
        result["untrained"] = measure_ranker(start.ranker.calibrated(analyses, kept), analyses, gold)
    return result | {"kept": kept}


def evaluate(extractor: Extractor, analyses: Sequence[Analysis], gold: Sequence[Gold]) -> dict[str, Any]:
    result: dict[str, Any] = {"documents": len(gold)}
    labelled = [([d.topic], one.topics) for d, one in zip(gold, analyses, strict=True) if d.topic is not None]
    analyses, gold = _annotated(analyses, gold)
    if gold:
        result["annotated"] = len(gold)
        result["model"] = ours = measure_ranker(extractor.ranker, analyses, gold)
        result |= _baselines(extractor, analyses, gold, ours["phrases"])
    if any(truth[0] in extractor.topics for truth, _ in labelled):
        result["topic_f1"] = topic_f1(*zip(*labelled, strict=True))
    elif "model" not in result:
        raise SilversmithError(
            "These documents have no gold phrases, and their topics are not the model's "
            f"({'; '.join(extractor.topics[:5])}). Give documents with a column `keyphrases`."
        )
    return result
