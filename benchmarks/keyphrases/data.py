"""The keyphrase data sets and their splits, and a helper that trains a model through the real flow."""

import json
import re
from itertools import compress

import silversmith
from benchmarks.harness import timed
from silversmith.infra.engine.hashing import draw
from silversmith.tasks.common.dataset.holdout import text_key
from silversmith.tasks.common.readers.request import Request
from silversmith.tasks.keyphrases.data.documents import read_gold

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
# The train, dev and test files. A set that has one file is split by a hash of the text.
SETS = {
    "scierc": ("scierc/train.json", "scierc/dev.json", "scierc/test.json"),
    "semeval": ("semeval2017/train", None, "semeval2017/dev"),
    "inspec": ("inspec/train.jsonl.gz", "inspec/dev.jsonl.gz", "inspec/test.jsonl.gz"),
    "kpcrowd": ("kpcrowd.jsonl.gz", None, None),
    "iclr": ("iclr2021.tsv", None, None),
    "bbc": ("bbc", None, None),
}


def gold_of(file):
    return read_gold([str(file)], Request())


def write_documents(file, rows):
    file.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return str(file)


def split(data, name, scratch):
    """Return the path of a data set's training input, and its gold documents for testing."""
    train, _, test = SETS[name]
    gold = gold_of(data / (test or train))
    if test:
        return str(data / train), gold
    held = [draw("test", text_key(document.text)) < 0.15 for document in gold]
    rows = [
        {"text": document.text, "topic": document.topic, "keyphrases": document.phrases}
        for document, is_held in zip(gold, held, strict=True)
        if not is_held
    ]
    return write_documents(scratch / f"{name}.jsonl", rows), list(compress(gold, held))


def trained(name, *documents, **settings):
    """Train and load an extractor, and print its training time and its curve of topic F1."""
    from silversmith.flows.keyphrases import TrainConfig, train
    from silversmith.infra.tracking.runs import connect

    name = re.sub(r"\W+", "-", name)
    outcome, seconds = timed(train, TrainConfig(documents=documents, name=name, **settings))
    history = connect().get_metric_history(outcome.run_id, "validation_topic_f1")
    curve = " ".join(f"{point.value:.3f}" for point in sorted(history, key=lambda point: point.step))
    trivial = outcome.metrics["trivial_topic_f1"]
    print(
        f"{name}: {seconds:.0f} s; topic F1 in validation {curve}; a constant answer {trivial:.3f}",
        flush=True,
    )
    return silversmith.load(f"{name}/{outcome.model.version}")
