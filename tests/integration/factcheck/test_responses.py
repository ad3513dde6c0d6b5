"""Training on logs and labels, and the commands on RAG answers, through real Prefect, Dask and MLflow."""

import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest

import samples
import silversmith
from silversmith import SilversmithError
from silversmith.flows.factcheck import CalibrateConfig, TrainConfig, calibrate, train
from silversmith.infra.tracking import registry
from silversmith.models.bundle import amend_card
from silversmith.models.factcheck.scoring.weights import ScoreWeights
from silversmith.tasks.common.registry.lookup import export_model
from silversmith.tasks.factcheck.data.pairs import Labelled
from silversmith.tasks.factcheck.data.user_labels import LabelSets, UserLabels
from silversmith.tasks.factcheck.evaluate.evaluation import evaluate
from silversmith.tasks.factcheck.train.calibration import Candidate, Stage

pytestmark = pytest.mark.usefixtures("client")

WRONG = " It was funded by Zanzibar pirates with 7 galleons."


def kept_labels(name):
    return UserLabels.gather(name, LabelSets()).kept


def answers(count, start):
    """Half of them end in an invention."""
    for number in range(start, start + count):
        text, wrong = samples.article(number), number % 2
        true = f"Here is what I found:\nReportedly, {text.partition(', ')[0]}."
        yield {
            "user_input": "What was opened?",
            "retrieved_contexts": ["The market was closed.", text],
            "response": true + WRONG * wrong,
            "label": "INCORRECT" if wrong else "CORRECT",
            "error_spans": [[len(true) + 18, len(true) + 34]] * wrong,
            "llm": f"llm-{number % 3}",
        }


@pytest.fixture(scope="module")
def taught(client, tiny_encoder, tmp_path_factory):
    """Its only input is a log, and then some labels."""
    folder = tmp_path_factory.mktemp("logs")
    config = TrainConfig(
        articles=[samples.write_jsonl(folder / "log.jsonl", answers(60, 0))],
        labelled=samples.write_jsonl(folder / "labelled.jsonl", answers(40, 100)),
        encoder=tiny_encoder,
        name="taught",
        max_steps=6,
        invented_records=30,
        validation_claims=40,
    )
    file = samples.write_jsonl(folder / "answers.jsonl", answers(12, 200))
    return SimpleNamespace(config=config, outcome=train(config), file=file)


def test_logs_and_labels_teach_a_checker_whose_network_knows_nothing(taught):
    checker, rows = silversmith.load("taught"), list(answers(12, 200))
    assert [verdict.label for verdict in checker.check_many(rows)] == [row["label"] for row in rows]
    assert checker.scoring.weights["opposed_field"] < -0.3
    assert checker.preprocessor.rates.surprise("report", False) < 0.1
    metrics, stages = taught.outcome.metrics, {stage["stage"]: stage for stage in taught.outcome.stages}
    assert metrics["labelled_auc"] == 1 >= metrics["labelled_start_auc"]
    assert stages["encode"]["rows_in"] <= 6 * 16 < stages["balance"]["rows_out"] / 2


def test_check_carries_columns_and_gives_a_status(taught, cli, tmp_path):
    command = ["factcheck", "check", taught.file, "--model", "taught", "--out", tmp_path / "out.jsonl"]
    assert "50.0% of the claims" in cli(*command, "--keep", "llm", "label", "--fail-under", 0.6, status=1).err
    here = samples.read_jsonl(tmp_path / "out.jsonl")
    assert [(row["llm"], row["input_label"], row["label"]) for row in here] == [
        (row["llm"], row["label"], row["label"]) for row in answers(12, 200)
    ]
    assert ([one["skipped"] for one in here[0]["sentences"]], here[0]["passage"]) == ([True, False], 1)
    cli(*command, "--keep", "llm", "label", "--fail-under", 0.6, "--distributed", status=1)
    there = samples.read_jsonl(tmp_path / "out.jsonl")
    assert [row | {"score": 0, "sentences": 0} for row in there] == [
        row | {"score": 0, "sentences": 0} for row in here
    ]
    cli(*command, "--fail-under", 1, "--threshold", 0)
    assert "no column 'lm'" in cli(*command, "--keep", "lm", status=2).err


@pytest.mark.parametrize("suffix", ["csv", "parquet", "json"])
def test_a_table_of_answers_is_read_as_pandas_saves_it(taught, cli, tmp_path, suffix):
    rows = [*answers(2, 200), {"retrieved_contexts": [], "response": "It opened."}]
    rows.append({"retrieved_contexts": None, "response": "I could not find that in the context."})
    getattr(pd.DataFrame(rows), f"to_{suffix}")(file := tmp_path / f"a.{suffix}")
    results = json.loads(cli("factcheck", "check", file, "--model", "taught", "--json").out)
    assert [(row["label"], row["passage"]) for row in results] == [
        ("CORRECT", 1),
        ("INCORRECT", results[1]["passage"]),
        ("INCORRECT", None),
        ("CORRECT", None),
    ]


@pytest.mark.parametrize(
    ("name", "content", "evidence"),
    [
        ("inn.json", '{"sauna": false, "beds": 4}', '"sauna": false'),
        ("inns.csv", "inn,has\nAlder,gym\nIvel,sauna", "Ivel,sauna"),
    ],
)
def test_a_source_may_be_a_file_of_data(taught, cli, tmp_path, name, content, evidence):
    (tmp_path / name).write_text(content)
    flags = ["--source", tmp_path / name, "--question", "Does it have a sauna?", "--claim", "Yes", "--json"]
    assert json.loads(cli("factcheck", "check", "--model", "taught", *flags).out)["evidence"] == evidence


def test_evaluate_compares_groups_and_three_baselines(taught, cli):
    result = json.loads(
        cli("factcheck", "evaluate", taught.file, "--model", "taught", "--by", "llm", "--json").out
    )
    assert {name: (one["claims"], one["model"]["auc"]) for name, one in result["groups"].items()} == {
        f"llm-{number}": (4, 1) for number in range(3)
    }
    assert result["new_words"]["auc"] == result["baseline"]["auc"] == 1
    assert result["start"].keys() >= {"auc", "balanced_accuracy"}
    assert result["lengths"] == {"1": {"claims": 6, "passed": 1}}


def test_calibrating_the_champion_makes_a_champion_with_the_same_order(taught, cli, tmp_path):
    cli("models", "export", "taught", "--out", tmp_path / "model")
    rows = [row | {"label": "INCORRECT"} if at % 4 else row for at, row in enumerate(answers(24, 300))]
    file = samples.write_jsonl(tmp_path / "strict.jsonl", rows)
    assert (
        "version 1 as the champion"
        in cli("factcheck", "calibrate", file, "--model", tmp_path / "model", "--name", "own").out
    )
    again = cli("factcheck", "calibrate", taught.file, "--model", "own").out
    assert "version 2 as the champion: it is own/1, calibrated on 36 claims" in again
    before, after = (
        [one.score for one in silversmith.load(name).check_many(rows)] for name in ("taught", "own/1")
    )
    assert pd.Series(before).corr(pd.Series(after), "spearman") == pytest.approx(1)
    assert sum(after) == pytest.approx(6, abs=0.5)
    assert "Nothing changed" in cli("factcheck", "calibrate", file, "--model", "own/1", "--forget-labels").out
    assert int(registry.champion_of("own").version) == 2


def test_labels_stay_with_the_name_and_calibrate_and_judge_a_later_training(taught, tmp_path):
    config = taught.config.model_copy(update={"name": "nightly", "labelled": None})
    train(config)
    # These users also reject every other faithful answer, which has one word of its own more.
    rows = [*answers(40, 300)]
    for row in rows[::4]:
        row.update(response=row["response"].replace("Reportedly,", "Grudgingly,"), label="INCORRECT")
    file = samples.write_jsonl(Path(taught.file).with_name("strict.jsonl"), rows)
    assert calibrate(CalibrateConfig(file=file, model="nightly")).model.champion == 2
    later = train(config.model_copy(update={"max_steps": 5}))
    assert "It used 40 labelled claims that earlier runs were given" in later.summary
    assert "on its own 40 labelled claims" in later.model.reason
    verdicts = silversmith.load(later.model.reference).check_many(rows)
    assert [verdict.label for verdict in verdicts] == [row["label"] for row in rows]

    # Labels that fit far worse than the kept ones neither join them nor make a champion.
    kept, champion = kept_labels("nightly"), int(registry.champion_of("nightly").version)

    def relabelled(labels):
        others = [row | {"label": label} for row, label in zip(answers(24, 900), labels, strict=True)]
        return samples.write_jsonl(tmp_path / "more.jsonl", others)

    with pytest.raises(SilversmithError, match="worse than chance"):
        train(config.model_copy(update={"eval": relabelled([0, 1] * 12)}))
    at_random = relabelled([0, 0, 1, 1] * 6)
    for outcome in (
        train(config.model_copy(update={"eval": at_random})),
        calibrate(CalibrateConfig(file=at_random, model="nightly")),
    ):
        assert (outcome.model.champion, "may be chance" in outcome.model.reason) == (champion, True)
    assert kept_labels("nightly") == kept


def test_labels_that_the_scores_do_not_follow_make_no_champion(taught, cli, tmp_path):
    def calibrated(labels, status=0):
        rows = [row | {"label": label} for row, label in zip(answers(12, 200), labels, strict=True)]
        file = samples.write_jsonl(tmp_path / "a.jsonl", rows)
        return cli("factcheck", "calibrate", file, "--model", "taught", status=status)

    assert "worse than chance" in calibrated([0, 1] * 6, status=2).err
    assert "as the challenger" in calibrated([0, 0, 1, 1] * 3).out
    assert (int(registry.champion_of("taught").version), kept_labels("taught").calibration) == (1, None)


def test_a_model_of_the_first_release_can_be_calibrated(taught, cli, tmp_path):
    shutil.unpack_archive(Path(__file__).parents[2] / "stored" / "0.1.0.tar.xz", tmp_path, filter="data")
    cli("factcheck", "calibrate", taught.file, "--model", tmp_path / "factcheck", "--name", "old")
    old, new = (silversmith.load(str(name)) for name in (tmp_path / "factcheck", "old"))
    assert (new.scoring.weights, new.scoring.intercept != 0) == (old.scoring.weights, True)


def test_a_model_that_is_worse_than_its_start_gives_way_to_it(taught, tmp_path):
    export_model("taught", tmp_path)
    checker, rows = silversmith.load(str(tmp_path)), list(answers(12, 200))
    checker.scoring = ScoreWeights({"new_words": 1})
    labelled = [
        {"text": row["retrieved_contexts"], "claim": row["response"], "label": row["label"] == "CORRECT"}
        for row in rows
    ]
    result = evaluate(checker, Labelled(labelled))
    amend_card(tmp_path, **Candidate(None, checker.card_fields(), [Stage("eval", result)]).best_card())
    registered = silversmith.load(str(tmp_path))
    assert registered.scoring.weights == {"network": 1}
    ours, its = (
        [one.features["network"] for _, found in model.assess(rows) for one in found if one.features]
        for model in (registered, checker.zero_shot())
    )
    assert ours == pytest.approx(its)


def test_too_few_labels_are_refused_before_the_work(cli, taught, tiny_encoder, tmp_path):
    few = samples.write_jsonl(tmp_path / "few.jsonl", answers(2, 0))
    result = cli("factcheck", "train", taught.file, "--labelled", few, "--encoder", tiny_encoder, status=2)
    assert "each side needs both labels" in result.err
    assert "read:" not in result.err


def test_the_highlights_of_stories_and_logs_of_json_give_freely_worded_claims(cli, tmp_path):
    (folder := tmp_path / "in").mkdir()
    for number in range(12):
        text = samples.article(number)
        (folder / f"{number}.story").write_text(
            f"{text}\n\n@highlight\n\n{text.partition(' in ')[0]} lately\n"
        )
    cli("factcheck", "synthesize", folder, "--out", tmp_path / "stories")
    claims = pd.read_parquet(tmp_path / "stories")
    true = claims.query("origin == 'response' and label == 'CORRECT'")
    assert true["claim"].str.endswith("lately").sum() == len(true) > 6
    assert not claims["text"].str.contains("lately").any()
    rows = [{"context": {"room": n, "sauna": True}, "answer": f"Room {n} has a sauna."} for n in range(12)]
    cli(
        "factcheck",
        "synthesize",
        samples.write_jsonl(tmp_path / "log.jsonl", rows),
        "--out",
        tmp_path / "log",
    )
    assert set(pd.read_parquet(tmp_path / "log")["origin"]) == {"record"}
