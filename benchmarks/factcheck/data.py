"""The labelled sets of the fact checker's benchmarks."""

from pathlib import Path

from silversmith.tasks.factcheck.data.pairs import read_labelled

DOMAINS = {
    "LFQA": "lfqa_dev",
    "ExpertQA": "expertqa_dev",
    "SummEdits": "summedits_dev",
    "WiCE": "wice_dev",
    "FactCC": "factcc_val",
    "AggreFact, CNN/DailyMail": "aggrefact_cnndm_val",
    "AggreFact, XSum": "aggrefact_xsum_val",
}
# Texts that a model wrote and labelled: 200 pairs of a faithful and a wrong answer, and 400 single sentences.
MODEL_WRITTEN = Path(__file__).with_name("model_written")


def labelled(data, name):
    """Read a public set from the folder of benchmark data. RAGTruth's rows are grouped by task."""
    file = data / "factcheck" / f"{name}.jsonl.gz"
    return read_labelled(str(file), by="task" if name.startswith("ragtruth") else None)


def development_sets(data):
    """Return the rows of the seven domains, of RAGTruth dev's tasks, and of the model-written answers."""
    sets = {title: labelled(data, name).rows for title, name in DOMAINS.items()}
    for row in labelled(data, "ragtruth_dev").rows:
        sets.setdefault(f"RAGTruth {row['group']}", []).append(row)
    return sets | {"Model-written": read_labelled(str(MODEL_WRITTEN / "answers.jsonl")).rows}
