"""The audit flow, and its review page in a real browser."""

import csv
import json
import shutil

import mlflow
import pandas as pd
import pytest

import samples
import trees
from silversmith.flows.treebank import audit
from silversmith.infra.tracking import runs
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
    ("text", "message"), [("", "no sound sentence"), (trees.conllu([trees.sentence(0)]), "too few")]
)
def test_too_little_input_is_explained(cli, tmp_path, text, message):
    (tmp_path / "a.conllu").write_text(text)
    assert message in cli("treebank", "audit", tmp_path / "a.conllu", "--out", tmp_path / "out", status=2).err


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


@pytest.fixture
def review(audited, page):
    page.goto((audited.out / "report.html").as_uri())
    return page


def exported(page, path):
    with page.expect_download() as download:
        page.keyboard.press("x")
    download.value.save_as(path)
    return samples.read_jsonl(path)


def test_a_review_by_keyboard_survives_a_reload_and_corrects_the_file(audited, review, cli, tmp_path):
    review.keyboard.type("aaaar")
    review.reload()
    assert review.inner_text("#tally").startswith("5 of")
    assert [row["decision"] for row in exported(review, tmp_path / "d.jsonl")] == ["accept"] * 4 + ["reject"]
    cli("treebank", "apply", audited.file, "--decisions", tmp_path / "d.jsonl", "--out", tmp_path)
    assert (tmp_path / "toy.conllu").read_text() == audited.clean


def test_a_pattern_is_settled_together_and_undone_together(review):
    review.select_option("#kind", "label")
    review.select_option("#label", "obj")
    review.keyboard.press("g")
    assert "3 undecided" in review.inner_text("#pattern")
    assert review.locator("#similar mark").all_inner_texts() == ["the"] * 3
    review.keyboard.press("Shift+A")
    assert review.inner_text("#tally").startswith("3 of")
    review.keyboard.press("z")
    assert review.inner_text("#tally").startswith("0 of")


def test_an_edit_is_drawn_and_a_cycle_is_refused(audited, review, tmp_path):
    review.select_option("#kind", "head")
    assert HOSTILE in review.inner_text("#sentence")
    assert review.locator("#tree .annotated, #tree .suggested").count() == 2
    own = next(token for _, token, kind in audited.errors if kind == "head")
    review.keyboard.type(f"e{own}\n")
    assert "cycle" in review.inner_text("#warning")
    review.keyboard.press("Escape")
    review.keyboard.type("e2")
    review.keyboard.press("Tab")
    review.keyboard.type("dep\nk")
    assert review.locator("#tree .edited").count() == 1
    (row,) = exported(review, tmp_path / "d.jsonl")
    assert (row["decision"], row["new_head"], row["new_label"]) == ("edit", 2, "dep")


def test_only_the_rows_in_sight_are_in_the_page(review):
    review.evaluate("document.getElementById('list').scrollTop = 1e6")
    review.wait_for_function("parseInt(document.querySelector('.row').style.top) > 5000")
    assert review.locator(".row").count() < 40
