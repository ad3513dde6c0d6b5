"""The audit flow, on trees."""

import csv
import json
import shutil

import mlflow
import pandas as pd
import pytest

import samples
import silversmith
import trees
from examples import run_examples
from silversmith.errors import SilversmithError
from silversmith.flows.treebank import AuditConfig, audit
from silversmith.infra.tracking import registry, runs
from silversmith.models.treebank.auditor import Auditor
from silversmith.models.treebank.findings import Finding
from silversmith.tasks.treebank.config import FileSettings
from silversmith.tasks.treebank.data import treebanks
from silversmith.tasks.treebank.evaluate import report
from trees import HOSTILE

pytestmark = pytest.mark.usefixtures("client")


def places(rows):
    return {(row["sent_id"], row["token_id"], row["kind"]) for row in rows}


def test_the_errors_come_first_in_the_top_tenth(audited):
    rows = samples.read_jsonl(audited.out / "candidates.jsonl")
    scores = pd.read_parquet(audited.out / "scores.parquet")
    assert places(rows[:4]) == audited.errors
    assert len(rows) == -(-len(scores) // 10)
    assert [row["score"] for row in rows] == sorted((row["score"] for row in rows), reverse=True)
    assert (rows[0]["rule"], rows[-1]["flagged"]) == ("disagreement", False)
    lines = audited.file.read_text().splitlines()
    assert all(lines[row["line"] - 1].startswith(f"{row['token_id']}\t{row['form']}\t") for row in rows)
    assert all(row["annotated"] != row["suggested"] for row in rows)
    assert [row["line"] for row in samples.read_jsonl(audited.out / "broken.jsonl")] == [len(lines)]


def test_the_page_and_the_summary_name_the_version_that_was_registered(audited, tmp_path):
    origin = f"Scored by the cross-validation of treebank version {audited.outcome.model.version}."
    assert origin in audited.outcome.summary
    assert origin in (audited.out / "report.html").read_text()
    assert report.describe_origin(str(tmp_path), False) == f"Scored by the model in {tmp_path}."


def with_broken(broken, total):
    """A treebank whose first sentences have a head that is out of range."""
    sentences = [trees.sentence(number) for number in range(total)]
    for rows in sentences[:broken]:
        rows[0][2] = 99
    return trees.conllu(sentences)


@pytest.mark.parametrize("as_predictions", [False, True])
def test_every_door_refuses_an_input_that_is_mostly_broken(audited, cli, tmp_path, as_predictions):
    (file := tmp_path / "a.conllu").write_text(text := with_broken(260, 300))
    inputs = [audited.file, "--predictions", file] if as_predictions else [file]
    error = cli("treebank", "audit", *inputs, "--encoder", "none", "--out", tmp_path / "out", status=2).err
    with pytest.raises(SilversmithError) as refusal:
        silversmith.load("treebank").audit(text)
    for part in ("260 of 300 sentences are broken", "ine 2, sentence s0: word 1 has the head 99", "257 more"):
        assert part in error
        assert part in str(refusal.value)
    assert "--max-rejects from 0.1" in error
    assert not (tmp_path / "out" / "report.html").exists()


@pytest.mark.parametrize(
    ("column", "text"),
    [
        ("tree", with_broken(3, 10)),
        # Three sentences that run together are three, and a sentence with two predicates is one.
        ("tree", with_broken(0, 10).replace("\n\n", "\n", 2)),
        ("srl", trees.propositions(map(trees.sentence, range(10))).replace("\tARG0\t_", "", 3)),
        ("ner", trees.conll2003(map(trees.entities, range(10))).replace("B-PER", "PER", 3)),
    ],
    ids=["heads", "run together", "roles", "entities"],
)
def test_max_rejects_is_a_share_of_the_sentences(runner, tmp_path, column, text):
    (file := tmp_path / "a.txt").write_text(text)
    assert len(treebanks.read([str(file)], column, FileSettings(), 0.3).broken) == 3
    with pytest.raises(SilversmithError, match="3 of 10 sentences are broken"):
        treebanks.read([str(file)], column, FileSettings(), 0.29)


def test_duplicate_sentences_share_a_fold(audited):
    sentences = (
        pd.read_parquet(audited.out / "scores.parquet")
        .groupby("sent_id")
        .agg({"form": " ".join, "fold": "first"})
    )
    assert sentences["form"].duplicated().any()
    assert sentences.groupby("form")["fold"].nunique().max() == 1


def test_mlflow_has_the_folds_and_a_model_that_scores_new_sentences(audited, cli, tmp_path):
    assert runs.connect().get_run(audited.outcome.run_id).data.metrics["fold_3_label_accuracy"] > 0.95
    rows = trees.sentence(999)
    rows[0][3] = "obl"
    (result,) = mlflow.pyfunc.load_model("models:/treebank@champion").predict(
        [{"text": trees.conllu([rows])}]
    )
    assert result["findings"][0]["suggested"] == "det"
    (tmp_path / "new.conllu").write_text(trees.conllu([rows]))
    outcome = json.loads(
        cli(
            "treebank", "audit", tmp_path / "new.conllu", "--out", tmp_path, "--model", "treebank", "--json"
        ).out
    )
    assert ([stage["stage"] for stage in outcome["stages"]], outcome["model"]) == (
        ["read", "score", "rank"],
        None,
    )
    version = f"treebank version {registry.find_version('treebank').version}"
    assert f"Scored by {version}." in outcome["summary"]
    assert f"Scored by {version}." in (tmp_path / "report.html").read_text()
    assert samples.read_jsonl(tmp_path / "candidates.jsonl")[0]["score"] == pytest.approx(
        result["findings"][0]["score"]
    )


def test_a_rejected_flag_is_not_raised_again_and_nothing_is_retrained(audited, tmp_path):
    first, *others = samples.read_jsonl(audited.out / "candidates.jsonl")
    decisions = samples.write_jsonl(tmp_path / "d.jsonl", [first | {"decision": "reject"}])
    again = audit(audited.config.model_copy(update={"decisions": [decisions], "out": str(tmp_path)}))
    assert samples.read_jsonl(tmp_path / "candidates.jsonl")[:-1] == others
    assert ([stage["stage"] for stage in again.stages if stage["computed"]], again.model.is_new) == (
        ["rank"],
        False,
    )


def test_the_papers_method_audits_nikl_json(cli, tmp_path):
    sentences = [trees.sentence(number) for number in range(150)]
    sentences[7][0][3] = "obj"
    (tmp_path / "a.json").write_text(trees.nikl(sentences))
    out = cli(
        "treebank",
        "audit",
        tmp_path / "a.json",
        "--out",
        tmp_path / "out",
        "--profile",
        "paper",
        "--name",
        "nikl",
    ).out
    rows = samples.read_jsonl(tmp_path / "out" / "candidates.jsonl")
    assert "KL divergence" in out
    assert {row["kind"] for row in rows} == {"label"}
    assert ("s7", 1, "label") in places(rows[:3])


@pytest.mark.parametrize(
    ("text", "message"), [("", "no valid sentence"), (trees.conllu([trees.sentence(0)]), "too few")]
)
def test_too_little_input_is_explained(cli, tmp_path, text, message):
    (tmp_path / "a.conllu").write_text(text)
    arguments = [tmp_path / "a.conllu", "--encoder", "none", "--out", tmp_path / "out"]
    assert message in cli("treebank", "audit", *arguments, status=2).err


def test_evaluate_measures_by_kind(audited, cli, tmp_path):
    rows = [("sent_id", "token_id", "kind"), *audited.errors, ("elsewhere", 1, "both")]
    (tmp_path / "c.tsv").write_text("".join("\t".join(map(str, row)) + "\n" for row in rows))
    result = json.loads(
        cli("treebank", "evaluate", audited.out, "--corrections", tmp_path / "c.tsv", "--json").out
    )
    assert result["all"] == {
        "errors": 4,
        "precision_at_100": 0.04,
        "precision_at_500": 0.008,
        "recall": 1,
        "average_precision": 1,
    }
    assert (result["label"]["errors"], result["head"]["errors"], result["unmatched"]) == (3, 1, 1)


def test_the_spreadsheet_is_safe_can_carry_decisions_and_is_not_overwritten(audited, cli, tmp_path):
    shutil.copytree(audited.out, out := tmp_path / "out")
    with (out / "candidates.csv").open(encoding="utf-8-sig", newline="") as stream:
        rows = list(csv.DictReader(stream))
    assert f"'{HOSTILE}" in [row["form"] for row in rows]
    pd.DataFrame([row | {"decision": "Accept"} for row in rows[:4]] + rows[4:]).to_csv(
        out / "candidates.csv", sep=";", index=False
    )
    cli("treebank", "apply", audited.file, "--decisions", out / "candidates.csv", "--out", tmp_path / "fixed")
    assert (tmp_path / "fixed" / "toy.conllu").read_text() == audited.clean
    assert "has been edited" in cli("treebank", "audit", audited.file, "--out", out, status=2).err


def test_two_roots_and_a_repeated_id_are_reported_and_audited(audited, cli, tmp_path):
    rows = trees.sentence(1)
    rows[-2][2:] = [0, "root"]
    (tmp_path / "a.conllu").write_text(trees.conllu([trees.sentence(2)]) + trees.conllu([rows]))
    out = cli("treebank", "audit", tmp_path / "a.conllu", "--model", "treebank", "--out", tmp_path).out
    assert all(cause in out for cause in ("is a root, and so is word", "on line 2 has the same id"))
    assert len(samples.read_jsonl(tmp_path / "warnings.jsonl")) == 2
    assert len(pd.read_parquet(tmp_path / "scores.parquet")) == len(rows) + len(trees.sentence(2))


def test_predictions_raise_the_words_that_they_annotate_otherwise(audited, tmp_path):
    predicted = [trees.sentence(number) for number in (200, 100)]
    predicted[1][0][3] = "amod"
    (tmp_path / "p.conllu").write_text(trees.conllu(predicted))
    changes = {"predictions": [str(tmp_path / "p.conllu")], "out": str(tmp_path / "out"), "top": 1}
    audit(audited.config.model_copy(update=changes))
    before, after = (pd.read_parquet(out / "scores.parquet") for out in (audited.out, tmp_path / "out"))
    moved = after[after["score"] != before["score"]]
    assert ("s100", 1, "amod") in set(
        moved[["sent_id", "token_id", "suggested_label"]].itertuples(index=False)
    )
    assert set(moved["token_id"]) == {1}
    assert (moved["score"] > before["score"][moved.index]).all()


def test_predictions_of_other_sentences_are_refused(audited, cli, tmp_path):
    (tmp_path / "p.conllu").write_text(trees.conllu([[["Hello", "INTJ", 0, "root"]]]))
    arguments = ["--predictions", tmp_path / "p.conllu", "--model", "treebank", "--out", tmp_path / "out"]
    assert "No sentence of --predictions" in cli("treebank", "audit", audited.file, *arguments, status=2).err


def test_a_review_moves_the_like_of_what_it_decided(audited, tmp_path):
    rows = pd.DataFrame(samples.read_jsonl(audited.out / "candidates.jsonl")[4:])
    change = rows["label"] + " " + rows["suggested_label"]
    liked, disliked = change.value_counts().index[:2]
    verdicts = change.map({liked: "accept", disliked: "reject"})
    decided = rows.assign(decision=verdicts).groupby("decision").head(8)
    decided.to_csv(tmp_path / "d.csv", index=False)
    audit(
        audited.config.model_copy(
            update={"decisions": [str(tmp_path / "d.csv")], "out": str(tmp_path / "out")}
        )
    )
    before, after = (pd.read_parquet(out / "scores.parquet") for out in (audited.out, tmp_path / "out"))
    ratios = (after["score"] / before["score"])[~before["line"].isin(decided["line"])].groupby(
        before["label"] + " " + before["suggested_label"]
    )
    assert ratios.min()[liked] > 1 > ratios.median()[disliked]


def test_the_neural_parser_is_trained_registered_and_used_again(audited, tiny_encoder, cli, tmp_path):
    changes = {"encoder": tiny_encoder, "reader_epochs": 6, "name": "read", "out": str(tmp_path / "out")}
    outcome = audit(audited.config.model_copy(update=changes))
    assert outcome.metrics["parser_head_accuracy"] > 0.9
    assert places(samples.read_jsonl(tmp_path / "out" / "candidates.jsonl")[:4]) == audited.errors

    rooted = trees.sentence(999)
    verb = next(at for at, row in enumerate(rooted) if row[3] == "root")
    rooted[verb - 1][2:], rooted[verb][2:] = [0, "root"], [verb, "obj"]
    long = [["the " * 200, "DET", 0, "root"], *(["dog", "NOUN", 1, "obj"] for _ in range(600))]
    auditor = silversmith.load("read")
    found = [
        finding
        for finding in auditor.audit(trees.conllu([rooted, long, trees.sentence(5)]))
        if finding.sent_id == "s0"
    ]
    lifted = next(finding for finding in found if finding.token_id == verb + 1)
    assert (lifted.suggested_head, lifted.suggested_label, lifted.also) == (
        0,
        "root",
        f"{verb}:{verb + 1}:nsubj",
    )
    alone = auditor.audit(trees.conllu([rooted]))
    assert [finding.score for finding in alone] == pytest.approx(
        [finding.score for finding in found], rel=0.02
    )


def test_a_folder_with_no_ledger_is_refused_and_keeps_its_decisions(audited, cli, tmp_path):
    """Release 0.1.0 wrote such folders. Its spreadsheets are still read, but never replaced."""
    out = shutil.copytree(
        audited.out, tmp_path / "out", ignore=shutil.ignore_patterns(".*", "warnings.jsonl")
    )
    rows = pd.read_csv(out / "candidates.csv", dtype=str, keep_default_na=False)
    rows[:4].assign(decision="accept").drop(columns=["also", "breach"]).to_csv(
        out / "candidates.csv", index=False
    )
    before = {file.name: file.read_bytes() for file in out.iterdir()}
    error = cli("treebank", "audit", audited.file, "--encoder", "none", "--out", out, status=2).err
    assert "choose another --out" in error
    with pytest.raises(SilversmithError, match="choose another --out"):
        audit(audited.config.model_copy(update={"out": str(out)}))
    assert {file.name: file.read_bytes() for file in out.iterdir()} == before
    cli("treebank", "apply", audited.file, "--decisions", out / "candidates.csv", "--out", tmp_path / "fixed")
    assert (tmp_path / "fixed" / "toy.conllu").read_text() == audited.clean


def test_the_examples_run(tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "train.conllu").write_text(trees.conllu(map(trees.sentence, range(60))))
    (tmp_path / "new.conllu").write_text(trees.conllu([trees.sentence(999)]))
    run_examples(AuditConfig, audit.fn)
    cli("models", "export", "my-treebank", "--out", "my-auditor")
    run_examples(Auditor, Finding)
