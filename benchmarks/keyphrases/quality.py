"""Train extractors through the real flow, and measure them beside baselines.

    python -m benchmarks.keyphrases.quality DATA [scierc semeval inspec kpcrowd iclr bbc speed]

Each model trains on its own set's training texts. Only the row `--labelled` sees gold phrases, those of the
training texts. No threshold is tuned on a test set. Run `speed` with nothing else running.
"""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import yake
from keybert import KeyBERT

from benchmarks.harness import platform, show, timed
from benchmarks.keyphrases.data import MINILM, SETS, split, trained
from silversmith.models.keyphrases.ranking.ranker import Keyphrase
from silversmith.models.text.noun_phrases import PhraseFinder, phrase_key
from silversmith.tasks.keyphrases.evaluate import evaluation

COLUMNS = ["System", "Exact", "Partial", "Mean", "F1@10", "Phrases"]
TIMINGS = 5


def row(name, result):
    figures = (f"{100 * result[key]:.1f}" for key in ("exact_f1", "partial_f1", "mean_f1", "f1_at_10"))
    return [name, *figures, f"{result['phrases']:.1f}"]


def measured(extractor, gold):
    return evaluation.evaluate(extractor, evaluation.analyse(extractor, gold), gold)


def without_learned_features(ranker, analyses, gold):
    """Measure the ranker without its predicted silver labels, selecting the same share of the phrases."""
    weights, order = (
        {name: weight for name, weight in present.items() if not name.startswith("expected")}
        for present in (ranker.weights, ranker.order)
    )
    other = replace(ranker, weights=weights, order=order)
    before, after = (np.concatenate(list(map(each.sums, analyses))) for each in (ranker, other))
    other = replace(other, threshold=np.quantile(after, (before <= ranker.threshold).mean()))
    return evaluation.measure_ranker(other, analyses, gold)


def without_relevance(extractor, gold):
    """Measure the extractor with every phrase's relevance replaced by the mean relevance."""

    class Indifferent(type(extractor)):
        def relevance(self, scores, count):
            return np.full(count, usual, np.float32)

    analyses = evaluation.analyse(extractor, gold)
    usual = np.concatenate([extractor.ranker.features(analysis)["relevance"] for analysis in analyses]).mean()
    return measured(Indifferent(**vars(extractor)), gold)["model"]


def keybert(model, texts, count):
    return model.extract_keywords(texts, keyphrase_ngram_range=(1, 3), top_n=count)


def peer(name, gold, found, count):
    """Measure another extractor's best `count` phrases, each mapped to all its occurrences."""
    best = [
        [
            Keyphrase(
                phrase,
                score,
                "",
                [span for _, span in PhraseFinder({phrase_key(phrase)}).find(document.text)],
            )
            for phrase, score in phrases
        ]
        for document, phrases in zip(gold, found, strict=True)
    ]
    return row(name, evaluation.measure(gold, [ranking[:count] for ranking in best], best))


def compare(name, documents, gold):
    extractor = trained(name, documents)
    result = measured(extractor, gold)
    if "topic_f1" in result:
        print(f"{name}: topic F1 on {len(gold)} test documents {result['topic_f1']:.3f}")
    if "model" not in result:
        return
    gold = [document for document in gold if document.phrases]
    analyses = evaluation.analyse(extractor, gold)
    rows = [
        row("standard", result["model"]),
        row("  without relevance", without_relevance(extractor, gold)),
        row("  without learned features", without_learned_features(extractor.ranker, analyses, gold)),
        row("fixed weights", result["untrained"]),
        row(
            "--labelled", measured(trained(f"{name} labelled", documents, labelled=documents), gold)["model"]
        ),
        row("all candidates", result["all_candidates"]),
        row("TF-IDF", result["tf_idf"]),
    ]
    count, texts = round(result["model"]["phrases"]), [document.text for document in gold]
    finder = yake.KeywordExtractor(top=max(count, 15))
    rows.append(peer("YAKE", gold, list(map(finder.extract_keywords, texts)), count))
    if name in ("scierc", "semeval"):
        rows.append(peer("KeyBERT", gold, keybert(KeyBERT(MINILM), texts, max(count, 15)), count))
    show(name, COLUMNS, rows)


def speed(documents, gold):
    """Print our median speed and KeyBERT's, with both models loaded and our word cache emptied each time."""
    texts, theirs, rates = [document.text for document in gold], KeyBERT(MINILM), []
    extractor = trained("scierc", documents)
    for _ in range(TIMINGS):
        extractor.scorer = replace(extractor.scorer, featurizer=extractor.featurizer())
        seconds = timed(extractor.extract_many, texts)[1], timed(keybert, theirs, texts, 15)[1]
        rates.append([len(texts) / taken for taken in seconds])
    ours, other = np.median(rates, axis=0)
    print(f"Documents a second: {ours:.1f}; KeyBERT {other:.2f}; {ours / other:.1f} times")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", default=[*SETS, "speed"])
    arguments = parser.parse_args()
    folder = arguments.data / "keyphrases"
    with platform(), tempfile.TemporaryDirectory() as scratch:
        for part in arguments.parts:
            if part == "speed":
                speed(*split(folder, "scierc", Path(scratch)))
            else:
                compare(part, *split(folder, part, Path(scratch)))
