"""Train extractors through the real flow, and measure them beside baselines.

    python benchmarks/keyphrases.py DATA [scierc semeval kpcrowd inspec bbc variants gen]

No training sees gold phrases, and no threshold is tuned. KPCrowd and BBC are split by a hash of the text.
"The paper's method" is `paper` with MiniLM, noun chunks and blocks of 256, for a minute at higher rates.
"""

import argparse
import json
import re
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import yake
from keybert import KeyBERT

import silversmith
from harness import platform, show, timed
from silversmith.infra.engine.hashing import draw
from silversmith.models.phrases import occurrences, phrase_key
from silversmith.tasks.common.reading.records import Request
from silversmith.tasks.common.training.holdout import text_key
from silversmith.tasks.keyphrases import evaluation
from silversmith.tasks.keyphrases.documents import read_gold

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
SMALL_PAPER = {
    "profile": "paper",
    "encoder": MINILM,
    "candidates": "chunks",
    "max_length": 256,
    "overlap": 64,
    "max_minutes": 1,
    "learning_rate": 5e-5,
    "head_learning_rate": 3e-3,
    "validation_documents": 50,
}
SETS = {
    "scierc": ("scierc/train.json", "scierc/test.json"),
    "semeval": ("semeval2017/train", "semeval2017/dev"),
    "inspec": ("inspec/train.jsonl.gz", "inspec/test.jsonl.gz"),
    "kpcrowd": ("kpcrowd.jsonl.gz", None),
    "bbc": ("bbc", None),
}
COLUMNS = ["System", "Exact", "Partial", "Mean", "F1@10", "Phrases"]


def split(data, name, scratch):
    """The training input, and the gold documents to test on."""
    train, test = SETS[name]
    gold = read_gold([str(data / (test or train))], Request())
    if test:
        return str(data / train), gold
    held = [draw("test", text_key(document.text)) < 0.15 for document in gold]
    rows = [{"text": d.text, "topic": d.topic} for d, out in zip(gold, held, strict=True) if not out]
    (scratch / f"{name}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return str(scratch / f"{name}.jsonl"), [d for d, out in zip(gold, held, strict=True) if out]


def trained(name, *documents, **settings):
    from silversmith.flows.keyphrases import TrainConfig, train

    name = re.sub(r"\W+", "-", name)
    outcome, seconds = timed(train, TrainConfig(documents=documents, name=name, **settings))
    print(f"{name}: {seconds:.0f} s; topic F1 in validation {outcome.metrics['topic_f1']:.3f}", flush=True)
    return silversmith.load(f"{name}/{outcome.model.version}")


def row(name, result):
    figures = (f"{100 * result[key]:.1f}" for key in ("exact_f1", "partial_f1", "mean_f1", "f1_at_10"))
    return [name, *figures, f"{result['phrases']:.1f}"]


def both_signs(name, extractor, gold):
    analyses = evaluation.analyse(extractor, gold)
    return [
        row(
            f"{name}, {sign}",
            evaluation.measure_ranker(replace(extractor.ranker, relevance=sign), analyses, gold),
        )
        for sign in ("document-minus-phrase", "phrase-minus-document")
    ]


def ablations(ranker, analyses, gold):
    """Each signal left out, and relevance alone, all selecting the same share of the phrases."""
    sums = np.concatenate([ranker.sums(analysis) for analysis in analyses])
    choices = {f"without {name}": set(ranker.weights) - {name} for name in ranker.weights}
    for label, names in (choices | {"relevance alone": {"relevance"}}).items():
        other = replace(ranker, weights={name: ranker.weights[name] for name in names})
        cut = np.quantile(
            np.concatenate([other.sums(one) for one in analyses]), (sums <= ranker.threshold).mean()
        )
        yield row(f"  {label}", evaluation.measure_ranker(replace(other, threshold=cut), analyses, gold))


def keybert(model, texts, count):
    return model.extract_keywords(texts, keyphrase_ngram_range=(1, 3), top_n=count)


def peer(name, gold, found, count):
    """As many phrases as ours on average, each mapped to all its occurrences."""
    best = [
        [
            (phrase, [span for _, span in occurrences(document.text, {phrase_key(phrase)})])
            for phrase, _ in phrases
        ]
        for document, phrases in zip(gold, found, strict=True)
    ]
    return row(name, evaluation.measure(gold, [ranking[:count] for ranking in best], best))


def compare(name, documents, gold):
    extractor = trained(name, documents, **{"max_minutes": 1} if name in ("bbc", "kpcrowd") else {})
    analyses = evaluation.analyse(extractor, gold)
    result = evaluation.evaluate(extractor, analyses, gold)
    if "topic_f1" in result:
        print(f"{name}: topic F1 on {len(gold)} test documents {result['topic_f1']:.3f}")
    if "model" not in result:
        return
    rows = [row("standard", result["model"]), *ablations(extractor.ranker, analyses, gold)]
    rows += [row("all candidates", result["all_candidates"]), row("TF-IDF", result["tf_idf"])]
    count, texts = round(result["model"]["phrases"]), [document.text for document in gold]
    finder = yake.KeywordExtractor(top=max(count, 15))
    rows.append(peer("YAKE", gold, list(map(finder.extract_keywords, texts)), count))
    if name in ("scierc", "semeval"):
        found, theirs = timed(keybert, KeyBERT(MINILM), texts, max(count, 15))
        _, ours = timed(extractor.extract_many, texts)
        print(f"{name}: {len(texts) / ours:.1f} documents a second; KeyBERT {len(texts) / theirs:.1f}")
        rows.append(peer("KeyBERT", gold, found, count))
    if name != "inspec":
        rows += both_signs("the paper's method", trained(f"{name} paper", documents, **SMALL_PAPER), gold)
    show(name, COLUMNS, rows)


def variants(data, scratch):
    """On KPCrowd, which has real topics: the paper's method as a plain classifier, and with mean pooling."""
    documents, gold = split(data, "kpcrowd", scratch)
    trained("kpcrowd paper alpha 0", documents, **SMALL_PAPER, alpha=0)
    extractor = trained("kpcrowd paper mean", documents, **SMALL_PAPER, pooling="mean")
    show("kpcrowd", COLUMNS, both_signs("mean pooling", extractor, gold))


def generalise(data, scratch):
    for source, targets in (("iclr2021.tsv", ["scierc", "semeval"]), ("bbc", ["kpcrowd"])):
        every_sixth = [str(file) for file in sorted(data.glob("bbc/*/*.txt"))[::6]]
        documents = every_sixth if source == "bbc" else [str(data / source)]
        extractor = trained(f"gen {source}", *documents, **SMALL_PAPER, max_documents=400)
        for name in targets:
            show(
                name, COLUMNS, both_signs(f"INSPECT-Gen, {source}", extractor, split(data, name, scratch)[1])
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", default=[*SETS, "variants", "gen"])
    arguments = parser.parse_args()
    folder = arguments.data / "keyphrases"
    with platform(), tempfile.TemporaryDirectory() as scratch:
        for part in arguments.parts:
            if part in SETS:
                compare(part, *split(folder, part, Path(scratch)))
            else:
                {"variants": variants, "gen": generalise}[part](folder, Path(scratch))
