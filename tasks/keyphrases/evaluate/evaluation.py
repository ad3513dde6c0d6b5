"""Score an extractor, and baselines such as TF-IDF, against gold keyphrases and topics."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.metrics import f1_score
from sklearn.preprocessing import MultiLabelBinarizer

from silversmith.errors import SilversmithError
from silversmith.infra.engine import Row, report_progress
from silversmith.models.keyphrases.extractor import Extractor
from silversmith.models.keyphrases.ranking.ranker import Analysis, Keyphrase, Ranker
from silversmith.models.keyphrases.ranking.weights import FIXED_WEIGHTS
from silversmith.tasks.keyphrases.data.documents import Gold
from silversmith.tasks.keyphrases.evaluate.metrics import CUTOFFS, phrase_f1, span_f1

# `tune_threshold` tries the thresholds that select these fractions of the candidate phrases: 5%, 10%, ...,
# 100%.
_SHARES = np.linspace(0.05, 1, 20)
# How many of a document's top phrases are passed to the F1@k metric. The metric first merges phrases with the
# same stems. Passing twice the largest k leaves enough after that.
_RANKED = 2 * max(CUTOFFS)

# Each document's keyphrases, best first.
Rankings = Sequence[Sequence[Keyphrase]]


def topic_f1(truth: Sequence[Collection[Any]], predicted: Sequence[Collection[Any]]) -> float:
    """Return the mean of the topics' F1, weighted by the number of documents that have each topic."""
    binarizer = MultiLabelBinarizer().fit([*truth, *predicted])
    # Add an all-zero column. With only one topic, scikit-learn would otherwise treat the task as binary and
    # not as multi-label.
    pair = (np.pad(binarizer.transform(side), [(0, 0), (0, 1)]) for side in (truth, predicted))
    return float(f1_score(*pair, average="weighted", zero_division=0))


def measure_topics(extractor: Extractor, documents: Sequence[Row]) -> float:
    """Predict the documents' topics from their text, and return the weighted F1 against their labels."""
    predicted = extractor.predict_topics([document["prose"] for document in documents])
    return topic_f1([document["topics"] for document in documents], predicted)


def _pairs(rankings: Rankings) -> list[list[tuple[str, Any]]]:
    """Convert each keyphrase to a (text, spans) pair, which is the form that the metric functions take."""
    return [[(phrase.text, phrase.spans) for phrase in ranking] for ranking in rankings]


def measure(gold: Sequence[Gold], selected: Rankings, best: Rankings) -> dict[str, float]:
    """Score predicted keyphrases against the gold ones.

    The argument `selected` has the keyphrases that a system outputs for each document. It is used for span F1
    and for the mean number of phrases per document. The argument `best` has a longer ranked list for each
    document, and is used for F1@k.
    """
    phrases = float(np.mean(list(map(len, selected))))
    return span_f1(gold, _pairs(selected)) | phrase_f1(gold, _pairs(best)) | {"phrases": phrases}


def measure_ranker(ranker: Ranker, analyses: Sequence[Analysis], gold: Sequence[Gold]) -> dict[str, float]:
    """Score a ranker against gold keyphrases: span F1, F1@k, and its mean number of phrases per document."""
    selected = [ranker.select(analysis) for analysis in analyses]
    return measure(gold, selected, [ranker.select(analysis, _RANKED) for analysis in analyses])


def _annotated(analyses: Sequence[Analysis], gold: Sequence[Gold]) -> tuple[list[Analysis], list[Gold]]:
    """Filter both lists to the documents that have gold keyphrases. The rest count as not annotated."""
    return (
        [analysis for analysis, document in zip(analyses, gold, strict=True) if document.phrases],
        [document for document in gold if document.phrases],
    )


def tune_threshold(ranker: Ranker, analyses: Sequence[Analysis], gold: Sequence[Gold]) -> Ranker:
    """Return a copy of the ranker with the threshold that gives the best span F1 on the gold documents."""
    analyses, gold = _annotated(analyses, gold)
    if not len(sums := np.concatenate([[], *map(ranker.sums, analyses)])):
        return ranker
    trials = [replace(ranker, threshold=float(cut) - 1e-9) for cut in np.quantile(sums, 1 - _SHARES)]
    return max(trials, key=lambda trial: span_f1(gold, _pairs(list(map(trial.select, analyses))))["mean_f1"])


def analyse(
    extractor: Extractor, gold: Sequence[Gold], progress: Callable[[float], None] = report_progress
) -> list[Analysis]:
    """Find each gold document's candidate phrases and their features.

    `progress` is called from time to time with the fraction of the documents that are done.
    """
    analyses = []
    for analysis in extractor.analyse(document.text for document in gold):
        analyses.append(analysis)
        if len(analyses) % 16 == 0:
            progress(len(analyses) / len(gold))
    return analyses


def _ranked_by(analysis: Analysis, scores: np.ndarray, count: int | None) -> list[Keyphrase]:
    """Return a document's candidate phrases, sorted by `scores` with the highest first.

    The argument `count` limits their number, and None returns them all. Ties keep the order of the text.
    """
    best = np.argsort(-scores, kind="stable")[:count].tolist()
    return analysis.keyphrases(best, scores, np.zeros(len(scores), int))


def _best_by_tf_idf(analysis: Analysis, count: int) -> list[Keyphrase]:
    # The features are stored as log(1 + IDF) and log(TF), so undo the logarithms before multiplying.
    tf_idf = np.expm1(analysis.features["idf"]) * np.exp(analysis.features["frequency"])
    return _ranked_by(analysis, tf_idf, count)


def _baselines(
    extractor: Extractor, analyses: Sequence[Analysis], gold: Sequence[Gold], phrases: float
) -> dict[str, Any]:
    """Score the baselines that an extractor is compared with, and return the scores by baseline name.

    - "all_candidates" outputs every candidate phrase.
    - "tf_idf" outputs the best phrases by TF-IDF.
    - "untrained" ranks by fixed weights. It is included only if the extractor has a learned ranker.

    The argument `phrases` is the extractor's mean number of keyphrases per document. The last two baselines
    output about as many. The result also has the key "kept", which gives that number as a fraction of all the
    candidates.
    """
    fixed = Ranker(extractor.ranker.relevance, FIXED_WEIGHTS["table"])
    if extractor.scorer:
        analyses = analyse(replace(extractor, scorer=None, ranker=fixed), gold, lambda share: None)
    every = [_ranked_by(analysis, np.zeros(len(analysis.phrases)), None) for analysis in analyses]
    result = {
        "all_candidates": measure(gold, every, every),
        "tf_idf": measure(
            gold,
            [_best_by_tf_idf(analysis, max(round(phrases), 1)) for analysis in analyses],
            [_best_by_tf_idf(analysis, _RANKED) for analysis in analyses],
        ),
    }
    kept = phrases / (result["all_candidates"]["phrases"] or 1)
    if extractor.scorer:
        result["untrained"] = measure_ranker(fixed.calibrated(analyses, kept), analyses, gold)
    return result | {"kept": kept}


def evaluate(extractor: Extractor, analyses: Sequence[Analysis], gold: Sequence[Gold]) -> dict[str, Any]:
    """Score an extractor and its baselines, and return the dict that `keyphrases evaluate --json` prints.

    Keyphrases are scored on the documents that have gold keyphrases. Topics are scored on those that have a
    gold topic.
    """
    result: dict[str, Any] = {"documents": len(gold)}
    topics = [
        ([document.topic], analysis.topics)
        for document, analysis in zip(gold, analyses, strict=True)
        if document.topic is not None
    ]
    analyses, gold = _annotated(analyses, gold)
    if gold:
        result |= {"annotated": len(gold), "model": measure_ranker(extractor.ranker, analyses, gold)}
        result |= _baselines(extractor, analyses, gold, result["model"]["phrases"])
    if any(truth[0] in extractor.topics for truth, _ in topics):
        result["topic_f1"] = topic_f1(*zip(*topics, strict=True))
    elif "model" not in result:
        raise SilversmithError(
            "These documents have no gold phrases, and their topics are not the model's "
            f"({'; '.join(extractor.topics[:5])}). Give documents with a column `keyphrases`."
        )
    return result
