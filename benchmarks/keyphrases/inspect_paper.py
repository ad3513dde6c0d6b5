"""Train INSPECT as published, with an encoder that two cores allow, and measure each model on every set.

    python -m benchmarks.keyphrases.inspect_paper DATA [causes scierc semeval kpcrowd bbc]
        [--alpha A] [--pooling mean]

`causes` changes one setting at a time on SciERC's 350 abstracts, to show why CorEx's topics go unlearned.
A model that is measured on another set than its own is the paper's INSPECT-Gen.
"""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path

from benchmarks.harness import platform, show
from benchmarks.keyphrases.data import split, trained, write_documents
from silversmith.tasks.common.readers.records import read_all
from silversmith.tasks.common.readers.request import Request
from silversmith.tasks.keyphrases.evaluate import evaluation

# benepar's model and roberta-base are beyond two cores.
PAPER = {
    "profile": "paper",
    "encoder": "sentence-transformers/paraphrase-MiniLM-L3-v2",
    "candidates": "chunks",
    "max_length": 256,
    "overlap": 64,
}
HIGHER_RATES = PAPER | {"learning_rate": 1e-4, "head_learning_rate": 3e-3}
BALANCED = HIGHER_RATES | {"balance_topics": True}
MENDED = BALANCED | {"fast_embeddings": True}
PIECE_WORDS = 120
MEASURES = {"scierc": "mean_f1", "semeval": "mean_f1", "kpcrowd": "mean_f1", "inspec": "f1_at_10"}
SIGNS = {"document-minus-phrase": "its own sign", "phrase-minus-document": "the opposite sign"}


def scirex_pieces(data, scratch):
    """Cut SciREX's papers into texts of an abstract's length, with hyphens joined as in SciERC."""
    papers = [
        row["text"].replace(" - ", "-").split()
        for row in read_all([str(data / "scirex_train.jsonl.gz")], Request())
    ]
    starts = ((words, at) for words in papers for at in range(0, len(words) - PIECE_WORDS // 2, PIECE_WORDS))
    rows = ({"text": " ".join(words[at : at + PIECE_WORDS])} for words, at in starts)
    return write_documents(scratch / "scirex.jsonl", rows)


def measure(name, extractor, tests):
    """Print a model's score on each test set, with each sign of relevance, and the share that it selects."""
    rows = {label: [] for label in (*SIGNS.values(), "all candidates")}
    for test, key in MEASURES.items():
        analyses = evaluation.analyse(extractor, tests[test])
        for sign, label in SIGNS.items():
            signed = replace(extractor, ranker=replace(extractor.ranker, relevance=sign))
            result = evaluation.evaluate(signed, analyses, tests[test])
            rows[label].append(f"{100 * result['model'][key]:.1f} ({result['kept']:.0%})")
        rows["all candidates"].append(f"{100 * result['all_candidates'][key]:.1f}")
    show(name, ["Selection", *MEASURES], [[label, *cells] for label, cells in rows.items()])


def causes(documents):
    """Train on SciERC with one more setting changed each time, to show what CorEx's topics need."""
    steps = {
        "as published": PAPER,
        "higher rates": HIGHER_RATES,
        "balanced": BALANCED,
        "fast embeddings": MENDED,
        "10 topics": MENDED | {"topics": 10},
    }
    for name, settings in steps.items():
        trained(name, documents, **settings, validation_share=0.2)


def main(data, parts, scratch, changes):
    splits = {name: split(data, name, scratch) for name in (*MEASURES, "bbc")}
    tests = {name: gold for name, (_, gold) in splits.items()}
    inputs = {name: [documents] for name, (documents, _) in splits.items()}
    inputs["scierc"].append(scirex_pieces(data, scratch))
    recipes = {
        "scierc": MENDED | {"epochs": 4, "validation_share": 0.04},
        "semeval": MENDED | {"validation_share": 0.2},
        "kpcrowd": HIGHER_RATES | {"epochs": 6, "validation_share": 0.2},
        "bbc": HIGHER_RATES | {"epochs": 2},
    }
    if "causes" in parts:
        causes(inputs["scierc"][0])
    for name in filter(parts.__contains__, recipes):
        extractor = trained(f"paper {name}", *inputs[name], **recipes[name], **changes)
        if any(document.topic in extractor.topics for document in tests[name]):
            result = evaluation.evaluate(extractor, evaluation.analyse(extractor, tests[name]), tests[name])
            print(f"{name}: topic F1 on {len(tests[name])} test documents {result['topic_f1']:.3f}")
        measure(f"Trained on {name}", extractor, tests)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", default=["causes", "scierc", "semeval", "kpcrowd", "bbc"])
    parser.add_argument("--alpha", type=float, default=0.5)
    parser.add_argument("--pooling", default="sum")
    arguments = parser.parse_args()
    changes = {"alpha": arguments.alpha, "pooling": arguments.pooling}
    with platform(), tempfile.TemporaryDirectory() as scratch:
        main(arguments.data / "keyphrases", arguments.parts, Path(scratch), changes)
