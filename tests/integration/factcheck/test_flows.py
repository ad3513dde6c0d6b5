"""The commands, through real Prefect, Dask and MLflow."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from prefect import get_client
from prefect.client.schemas.filters import ArtifactFilter

import samples
import silversmith
from silversmith.flows.factcheck import SynthesizeConfig, synthesize, train
from silversmith.flows.retrieval import SampleConfig, sample
from silversmith.infra.engine import runner
from silversmith.infra.tracking import runs
from silversmith.models.factcheck.evidence.terms import NEGATION

pytestmark = pytest.mark.usefixtures("client")


@pytest.fixture(scope="module")
def claims(trained, tmp_path_factory):
    out = tmp_path_factory.mktemp("claims")
    synthesize(SynthesizeConfig(articles=trained.config.articles, out=str(out)))
    assert [reject["line"] for reject in samples.read_jsonl(out / "_rejects.jsonl")] == [112]
    return pd.read_parquet(out)


def test_claims_keep_the_contract(claims):
    assert "copy" not in set(claims["id"])
    assert set(claims["transformation"]) >= {
        "none",
        "entity_swap",
        "pronoun_swap",
        "negation",
        "clause_deletion",
        "fusion",
    }
    assert claims.groupby("id")["split"].nunique().max() == 1
    for row in claims.itertuples():
        assert (row.error_span is None) == (row.label == "CORRECT")
        assert row.label == "CORRECT" or row.claim[slice(*row.error_span)].strip()
        if row.transformation == "none" and not row.noised:
            assert row.text[slice(*row.evidence_span)] == row.claim


def test_classes_are_balanced_and_negation_is_no_clue(claims):
    negated = claims["claim"].map(lambda claim: bool(NEGATION.search(claim)))
    counts = pd.crosstab([claims["split"], negated], claims["label"])
    assert len(counts) == 4
    assert list(counts["CORRECT"]) == list(counts["INCORRECT"])


def test_claims_do_not_depend_on_how_the_input_is_cut(claims, cli, tmp_path):
    files = [samples.write_jsonl(tmp_path / f"{at}.jsonl", samples.articles(55, at)) for at in (55, 0)]
    assert "sees only the claim" in cli("factcheck", "synthesize", *files, "--out", tmp_path / "out").out
    again, columns = pd.read_parquet(tmp_path / "out"), ["id", "claim", "label", "split"]
    assert sorted(again[columns].values.tolist()) == sorted(claims[columns].values.tolist())


def test_the_seed_does_not_change_which_articles_are_held_out(claims, trained, tmp_path):
    synthesize(
        SynthesizeConfig(articles=trained.config.articles, out=str(tmp_path), seed=1, sentences_per_article=1)
    )
    again = pd.read_parquet(tmp_path)
    sides = pd.concat([claims, again]).groupby("id")["split"].nunique()
    assert (sides.max(), set(again["split"]), set(again["claim"]) <= set(claims["claim"])) == (
        1,
        {"train", "validation"},
        False,
    )


def test_a_run_is_in_mlflow_and_prefect(trained):
    mlflow = runs.connect()
    run = mlflow.get_run(trained.outcome.run_id)
    assert (run.info.status, run.data.params["max_steps"]) == ("FINISHED", "60")
    assert {"eval_auc", "eval_baseline_auc", "claim_only_balanced_accuracy", "loss"} <= set(run.data.metrics)
    assert mlflow.get_model_version_by_alias("factcheck", "champion").run_id == run.info.run_id
    assert silversmith.load("factcheck").threshold == run.data.metrics["eval_threshold"]
    with get_client(sync_client=True) as prefect:
        of_run = ArtifactFilter(flow_run_id={"any_": [run.data.tags["prefect.flow_run_id"]]})
        artifacts = prefect.read_artifacts(artifact_filter=of_run)
    assert {a.type for a in artifacts} == {"markdown", "table"}
    assert "Stages" in {a.description for a in artifacts if a.type == "table"}


def test_an_unchanged_rerun_computes_and_registers_nothing(trained):
    again = train(trained.config)
    assert [stage["computed"] for stage in again.stages] == [0] * len(trained.outcome.stages)
    assert (again.model.version, again.model.is_new) == (trained.outcome.model.version, False)


def test_a_first_version_that_is_not_shown_to_beat_the_built_in_model_says_how_to_use_it(trained):
    summary = trained.outcome.summary
    assert "challenger: it is not known to be better than the built-in model: its own 20 labelled" in summary
    assert "in place of the built-in model: silversmith models promote factcheck 1" in summary
    assert "silversmith factcheck check pairs.jsonl --model factcheck/1" in summary


def test_the_report_shows_the_run(trained, page):
    page.goto(Path(trained.outcome.report).as_uri())
    assert page.locator("svg polyline").count() == 2
    assert page.locator("mark.bad").count() > 0
    assert all(words in page.inner_text("body") for words in ("Bigram baseline", "duplicate article: 1"))


def test_a_quick_model_never_replaces_a_real_champion_until_promoted(trained, cli):
    paper_like = {
        "evidence_sentences": 0,
        "match_features": False,
        "max_steps": 2,
        "eval": None,
        "name": "other",
    }
    assert train(trained.config.model_copy(update=paper_like)).model.champion == 1
    quick = train(trained.config.model_copy(update=paper_like | {"profile": "quick", "max_steps": 3})).model
    assert (quick.version, quick.champion) == (2, 1)
    cli("models", "promote", "other", 2)
    listed = json.loads(cli("models", "list", "--json").out)
    assert [(v["version"], v["aliases"]) for v in listed if v["name"] == "other"] == [
        (2, ["champion"]),
        (1, []),
    ]
    assert "It has: champion, 2, 1" in cli("models", "promote", "other", 3, status=2).err


def test_a_failed_flow_says_why_and_marks_its_run(cli, tiny_encoder, tmp_path):
    file = samples.write_jsonl(tmp_path / "one.jsonl", samples.articles(1))
    assert "at least two articles" in cli("factcheck", "train", file, "--encoder", tiny_encoder, status=2).err
    mlflow = runs.connect()
    run = mlflow.search_runs([mlflow.get_experiment_by_name("factcheck").experiment_id])[0]
    assert (run.info.status, "at least two articles" in run.data.tags["error"]) == ("FAILED", True)


def test_check_writes_a_row_for_each_row_here_or_distributed(trained, cli, tmp_path):
    rows = samples.labelled(60)
    file = samples.write_jsonl(tmp_path / "pairs.jsonl", rows)
    cli("factcheck", "check", file, "--out", tmp_path / "here.jsonl")
    cli(
        "factcheck",
        "check",
        file,
        "--out",
        tmp_path / "there.jsonl",
        "--distributed",
        "--model",
        "models:/factcheck/1",
    )
    here, there = (samples.read_jsonl(tmp_path / name) for name in ("here.jsonl", "there.jsonl"))
    for results in (here, there):
        assert [(row["id"], row["claim"]) for row in results] == [(row["id"], row["claim"]) for row in rows]
    assert [row["score"] for row in there] == pytest.approx([row["score"] for row in here], abs=1e-4)


def test_an_empty_claim_stops_check_before_anything_is_written(trained, cli, tmp_path):
    (tmp_path / "pairs.csv").write_text("text,summary\nA source.,A claim.\nA source.,\n")
    result = cli("factcheck", "check", tmp_path / "pairs.csv", "--out", tmp_path / "out.jsonl", status=2)
    assert "line 3: the claim is empty" in result.err
    assert not (tmp_path / "out.jsonl").exists()


def test_users_text_stays_text_in_the_terminal_and_the_page(trained, cli, page, tmp_path):
    claim = "[red]The <img src=x onerror=alert(1)> :smile: bridge\x1b[2J opened[/]"
    (tmp_path / "source.txt").write_text("The <script>alert(2)</script> bridge opened.")
    out = cli(
        "factcheck",
        "check",
        "--source",
        tmp_path / "source.txt",
        "--claim",
        claim,
        "--html",
        tmp_path / "a.html",
    ).out
    assert claim.replace("\x1b", "\ufffd") in out.replace("«", "").replace("»", "")
    page.goto((tmp_path / "a.html").as_uri())
    assert page.locator("img, main script").count() == 0
    assert "Checked by factcheck version 1," in page.inner_text("summary")
    assert page.inner_text("#source mark.evidence") == "The <script>alert(2)</script> bridge opened."


def test_evaluate_reads_labels_or_ranked_pairs(trained, cli, tmp_path):
    result = json.loads(cli("factcheck", "evaluate", trained.config.eval, "--json").out)
    assert result["model"]["auc"] == pytest.approx(trained.outcome.metrics["eval_auc"])
    pair = {"text": "The ferry left Oban.", "correct": "The ferry left.", "incorrect": "The ferry sank."}
    result = json.loads(
        cli("factcheck", "evaluate", samples.write_jsonl(tmp_path / "a.jsonl", [pair]), "--json").out
    )
    assert result["baseline"]["ranked_right"] == 1
    one_sided = samples.write_jsonl(tmp_path / "b.jsonl", samples.labelled(2)[::2])
    assert "both kinds" in cli("factcheck", "evaluate", one_sided, status=2).err


def test_the_model_loads_exported_and_through_plain_mlflow(trained, cli, tmp_path):
    cli("models", "export", "factcheck", "--out", tmp_path / "exported")
    code = """
import json, sys, silversmith
row = {"text": "The bridge opened in Boston.", "claim": "The bridge opened."}
exported = silversmith.load("exported").check(**row).score
assert not {"mlflow", "prefect", "dask", "spacy"} & set(sys.modules)
import mlflow, pandas
model = mlflow.pyfunc.load_model("models:/factcheck@champion")
print(json.dumps([exported, *(model.predict(rows)[0]["score"] for rows in ([row], pandas.DataFrame([row])))]))
"""
    environment = os.environ | {"MLFLOW_TRACKING_URI": runs.connect().tracking_uri, "HF_HUB_OFFLINE": "1"}
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    exported, *served = json.loads(done.stdout)
    assert served == pytest.approx([exported] * 2)
    requirements = Path(trained.outcome.report).with_name("model").joinpath("requirements.txt").read_text()
    assert "silversmith @ file://" in requirements


def test_a_slow_step_has_a_progress_bar_in_prefect_until_it_ends(client, papers, tmp_path, monkeypatch):
    def bars():
        with get_client(sync_client=True) as prefect:
            return prefect.read_artifacts(artifact_filter=ArtifactFilter(type={"any_": ["progress"]}))

    shown, before, delete = [], bars(), runner._delete_artifact
    monkeypatch.setattr(runner, "_ARTIFACT_SECONDS", -1)
    monkeypatch.setattr(runner, "_delete_artifact", lambda bar: (shown.extend(bars()), delete(bar)))
    sample(SampleConfig(papers=[str(papers)], size=77, out=str(tmp_path / "out")))
    assert len(shown) > 0
    assert bars() == before
