"""Tiny examples of each stored format, in one archive for each release that changed one.

Never remake an old archive. The texts in them are model-written.
To add one: cd tests && python -m stored VERSION
"""

import json

import pandas as pd

import silversmith
from silversmith.infra.english import english
from silversmith.models.text.noun_phrases import NOT_FOR_TAGGING
from silversmith.tasks.common.readers.opening import File
from silversmith.tasks.treebank.config import FileSettings
from silversmith.tasks.treebank.review.apply import apply_decisions
from silversmith.tasks.treebank.review.decisions import read_decisions

TEXT = "The old bridge was closed because the market roof had started to leak."


def answers(folder):
    """What each example gives. spaCy's pipeline is too large to keep, and is put back first."""
    english(*NOT_FOR_TAGGING).to_disk(folder / "keyphrases" / "spacy")
    models = {
        name: silversmith.load(str(folder / name))
        for name in ("factcheck", "treebank", "keyphrases", "retrieval")
    }
    treebank, index = File(str(folder / "a.conllu"), "a.conllu"), str(folder / "index")
    manifest = json.loads((folder / "papers" / "_manifest.json").read_text())
    return {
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
