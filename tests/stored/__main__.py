import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file

import samples
import stored
import tiny
import trees


def make(scratch, out):
    from silversmith.flows import factcheck, keyphrases, retrieval, treebank
    from silversmith.tasks.common.registry.lookup import export_model
    from silversmith.tasks.retrieval.data.synthetic_papers import write_papers

    articles = [samples.write_jsonl(scratch / "articles.jsonl", samples.articles(24))]
    small = {
        "encoder": tiny.save_encoder(scratch / "encoder", width=8, positions=64),
        "max_length": 64,
        "max_steps": 2,
    }
    (out / "a.conllu").write_text(trees.conllu(map(trees.sentence, range(20))))
    labelled = samples.write_jsonl(scratch / "labelled.jsonl", samples.labelled(3))
    factcheck.train(factcheck.TrainConfig(articles=articles, eval=labelled, name="checker", **small))
    factcheck.monitor(factcheck.MonitorConfig(logs=[labelled], model="checker", out=str(scratch / "monitor")))
    shutil.copy(scratch / "monitor" / "history.json", out)
    shutil.copy(next(scratch.glob("storage/labels/*.json")), out / "labels.json")
    shutil.copytree(next(scratch.glob("storage/mlflow/factcheck/*/artifacts/validation")), out / "validation")
    keyphrases.train(keyphrases.TrainConfig(documents=articles, **small))
    retrieval.train(
        retrieval.TrainConfig(papers=[titled(scratch)], vocabulary_size=5, table_width=8, **small)
    )
    rounds = {"label_rounds": 2, "head_rounds": 2, "vector_size": 2, "encoder": small["encoder"]}
    treebank.audit(treebank.AuditConfig(files=[str(out / "a.conllu")], out=str(scratch / "audit"), **rounds))
    export_model("checker", out / "factcheck")
    for name in ("treebank", "keyphrases", "retrieval"):
        export_model(name, out / name)
    retrieval.sample(retrieval.SampleConfig(papers=[titled(scratch)], size=3, out=str(out / "papers")))
    retrieval.index(
        retrieval.IndexConfig(corpus=[titled(scratch)], model="retrieval", out=str(out / "index"))
    )
    write_papers(scratch / "cited")
    retrieval.index(
        retrieval.IndexConfig(corpus=[str(scratch / "cited")], model="retrieval", out=str(out / "cited"))
    )
    first = samples.read_jsonl(scratch / "audit" / "candidates.jsonl")[0]
    samples.write_jsonl(
        out / "decisions.jsonl", [first | {"format_version": 1, "decision": "edit", "new_label": "dep"}]
    )
    # Only unknown words use this large table, which packs to nothing as zeros.
    vectors = load_file(file := out / "treebank" / "fasttext.safetensors")
    save_file(vectors | {"ngrams": np.zeros_like(vectors["ngrams"])}, file)
    # So do the second opinion's large matrices, but for a few rows.
    for file in (out / "treebank").glob("network-*.safetensors"):
        weights = {name: one.copy() for name, one in load_file(file).items()}
        for matrix in (one for one in weights.values() if one.size > 5000):
            matrix[2:] = 0
        save_file(weights, file)
    for file in out.glob("*/.inputs.json"):
        file.write_text(file.read_text().replace(str(scratch), "/corpus"))
    (out / "answers.json").write_text(json.dumps(stored.answers(out), indent=1))
    for folder in [out / "out", *out.rglob("spacy")]:
        shutil.rmtree(folder)


def titled(scratch):
    rows = [row | {"title": f"Report {row['id']} of the council"} for row in samples.articles(12)]
    return samples.write_jsonl(scratch / "papers.jsonl", rows)


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch,
        tempfile.TemporaryDirectory() as out,
    ):
        os.environ["SILVERSMITH_HOME"] = scratch
        from silversmith.flows.runtime.session import shared_cluster

        with shared_cluster():
            make(Path(scratch), Path(out))
        shutil.make_archive(str(Path(__file__).with_name(sys.argv[1])), "xztar", out)
