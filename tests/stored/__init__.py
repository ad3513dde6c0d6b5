"""Tiny examples of each stored format, in one archive for each release that changed one.

Never remake an old archive. The texts in them are model-written.
To add one: cd tests && python -m stored VERSION
"""

import json
import uuid
from types import SimpleNamespace
from unittest import mock

import pandas as pd

import silversmith
from silversmith.infra.english import english
from silversmith.infra.tracking.runs import connect
from silversmith.models.text.noun_phrases import NOT_FOR_TAGGING
from silversmith.tasks.common.readers.opening import File
from silversmith.tasks.common.registry import stored_validation
from silversmith.tasks.factcheck.data.user_labels import LabelSets, UserLabels
from silversmith.tasks.factcheck.review.monitoring import History
from silversmith.tasks.treebank.config import FileSettings
from silversmith.tasks.treebank.review.apply import apply_decisions
from silversmith.tasks.treebank.review.decisions import read_decisions

TEXT = "The old bridge was closed because the market roof had started to leak."


def since_third_release(folder):
    """Citations, the history of `monitor`, and the labels and validation data that a version keeps."""
    hit = silversmith.open_index(folder / "cited").search("groups that examined coral bleaching", 1)[0]
    history, client, name = History.load(str(folder)), connect(), f"stored-{uuid.uuid4().hex}"
    client.create_registered_model(name, {"labels": str(folder / "labels.json")})
    run = client.create_run(client.create_experiment(name, str(folder / "out"))).info.run_id
    client.log_artifacts(run, str(folder / "validation"), "validation")
    with mock.patch.object(stored_validation, "store_table", len):
        version = SimpleNamespace(run_id=run, tags={"validation": ""})
        validation = stored_validation.load(version, [SimpleNamespace(key="labelled_auc")])
    return {
        "citations": {hit.id: hit.score, hit.cited_as.id: hit.cited_by},
        "history": [len(history.seen), *map(len, history.samples)],
        "labels": [row["label"] * 1 for row in UserLabels.gather(name, LabelSets()).calibration.rows],
        "validation": validation.rows,
    }


def answers(folder):
    """What each example gives. spaCy's pipeline is too large to keep, and is put back first."""
    english(*NOT_FOR_TAGGING).to_disk(folder / "keyphrases" / "spacy")
    models = {
        name: silversmith.load(str(folder / name))
        for name in ("factcheck", "treebank", "keyphrases", "retrieval")
    }
    treebank, index = File(str(folder / "a.conllu"), "a.conllu"), str(folder / "index")
    manifest = json.loads((folder / "papers" / "_manifest.json").read_text())
    return (since_third_release(folder) if (folder / "cited").exists() else {}) | {
        "factcheck": models["factcheck"].check(TEXT, "The bridge was open.").score,
        "treebank": [
            finding.score for finding in models["treebank"].audit((folder / "a.conllu").read_text())[:5]
        ],
        "keyphrases": {phrase.text: phrase.score for phrase in models["keyphrases"].extract(TEXT, 3)},
        "retrieval": sum(models["retrieval"].encode(TEXT).tokens.values()),
        "index": {hit.id: hit.score for hit in silversmith.open_index(index).search(TEXT, 3)},
        "index parts": len(silversmith.open_index(index)),
        "shards": [manifest["rows"], len(pd.read_parquet(folder / "papers"))],
        "decisions": apply_decisions(
            [treebank], read_decisions([str(folder / "decisions.jsonl")]), str(folder / "out"), FileSettings()
        ).changed,
    }
