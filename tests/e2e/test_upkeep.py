"""Outputs by run, `status`, `prune`, and a home that has moved."""

import json
import shutil
import time
from pathlib import Path
from types import SimpleNamespace

import mlflow
import pytest
from filelock import FileLock

import silversmith
import trees
from silversmith.cli.models import promote
from silversmith.flows.treebank import AuditConfig, audit
from silversmith.infra import storage
from silversmith.infra.engine.cache import note_use, unused_since
from silversmith.infra.storage import leases
from silversmith.infra.tracking import registry
from silversmith.infra.tracking.runs import connect
from silversmith.server.model_store import ModelStore, model_source
from silversmith.tasks.common import prune

SMALL = {"heads": False, "label_rounds": 4, "vector_size": 2, "encoder": "none", "by_run": True}
WORSE = {"rich_features": False, "training_words": 1000}


@pytest.fixture(scope="module")
def original(client, tmp_path_factory):
    """A home with version 1, the champion 2 and the challenger 3, which is then moved away."""
    folder = tmp_path_factory.mktemp("upkeep")
    (file := folder / "a.conllu").write_text(trees.conllu(map(trees.sentence, range(300))))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SILVERSMITH_HOME", str(folder / "first"))
        config = AuditConfig(files=[str(file)], out="storage://outputs/treebank", **SMALL)
        outcomes = [audit(config), audit(config, disagreement=0.1)]
        # So small a treebank cannot show that a version is better.
        promote("treebank", 2)
        outcomes.append(audit(config, **WORSE))
    assert [outcome.model.champion for outcome in outcomes] == [1, 1, 2]
    return SimpleNamespace(home=(folder / "first").rename(folder / "moved"), file=file, outcomes=outcomes)


@pytest.fixture
def home(original, tmp_path, monkeypatch):
    """A restored backup of it."""
    monkeypatch.setenv("SILVERSMITH_HOME", str(shutil.copytree(original.home, tmp_path / "home")))
    yield tmp_path / "home"
    monkeypatch.undo()
    connect()


def versions(cli):
    return {one["version"]: one["aliases"] for one in json.loads(cli("models", "list", "--json").out)}


def run_folders(home):
    return sorted((home / "storage/outputs/treebank/runs").iterdir())


def test_a_moved_home_loads_exports_and_reuses_its_work(home, original, cli, tmp_path):
    text = trees.conllu([trees.sentence(1)])
    assert silversmith.load("treebank").audit(text)
    cli("models", "export", "treebank/1", "--out", tmp_path / "exported")
    assert mlflow.pyfunc.load_model("models:/treebank@champion").predict([{"text": text}])[0]["findings"]
    outcome = audit(AuditConfig(files=[str(original.file)], out=str(tmp_path / "out"), **SMALL))
    assert (outcome.model.is_new, {stage["computed"] for stage in outcome.stages}) == (False, {0})
    assert outcome.report.startswith(str(home))
    assert not original.home.with_name("first").exists()


def test_pruning_a_copy_leaves_the_home_that_it_came_from_whole(home, cli, tmp_path, monkeypatch):
    versions(cli)
    monkeypatch.setenv("SILVERSMITH_HOME", str(shutil.copytree(home, tmp_path / "copy")))
    before = storage.sizes(str(home))
    cli("prune", "--older-than", 0, "--keep", 0)
    assert (storage.sizes(str(home)), list(versions(cli))) == (before, [3, 2])


def test_the_latest_outputs_follow_the_champion(home, cli):
    latest = home / "storage/outputs/treebank/candidates.jsonl"
    of_runs = [(folder / latest.name).read_bytes() for folder in run_folders(home)]
    assert latest.read_bytes() == of_runs[1] != of_runs[2]
    cli("models", "promote", "treebank", 3)
    assert latest.read_bytes() == of_runs[2]
    latest.with_suffix(".csv").write_text("my decisions")
    assert "has been edited" in cli("models", "promote", "treebank", 2, status=2).err
    assert versions(cli)[3] == ["champion"]


def test_the_summary_is_in_the_report_and_in_the_registry(home, original):
    told = "Registered treebank version 3 as the challenger: it is"
    description = registry.find_version("treebank/3").description
    assert told in description
    assert "    silversmith models promote treebank 3" in description
    assert told in original.outcomes[2].summary
    page = next(
        home.glob(f"storage/mlflow/treebank/{original.outcomes[2].run_id}/artifacts/report.html")
    ).read_text()
    assert page.index("better than always answering") < page.index(told) < page.index("<table")
    metrics = connect().get_run(original.outcomes[2].run_id).data.metrics
    assert {name for name in metrics if name.endswith(("_rows_in", "_computed"))} == set()
    assert any(name.startswith("own_data/") and name.endswith("_of_champion") for name in metrics)

    former = registry.champion_of("treebank").version
    registry.set_alias(registry.find_version("treebank/3"), registry.CHAMPION, "it was promoted")
    new, old = (registry.find_version(f"treebank/{number}").description for number in (3, former))
    assert new.startswith("It is the champion: it was promoted.\n\n**By agreement")
    assert not any(word in new for word in ("challenger", "promote treebank"))
    assert (old.startswith("It was the champion, until version 3"), "Registered" in old) == (True, False)
    connect().update_model_version("treebank", "3", "My own note")
    registry.describe("treebank", 3, "Another summary")
    assert registry.find_version("treebank/3").description == "My own note"


def test_prune_removes_what_is_old_and_nothing_that_has_an_alias(home, cli):
    def disk():
        return json.loads(cli("status", "--json").out)["disk"]

    before, everything = disk(), ("prune", "--older-than", 0, "--keep", 0, "--json")
    assert {"cache", "versions", "runs", "outputs", "databases"} <= before.keys()
    assert "Nothing is old enough" in cli("prune", "--keep", 0).out
    planned = json.loads(cli(*everything, "--dry-run").out)
    assert (disk()["cache"], len(versions(cli))) == (before["cache"], 3)
    assert json.loads(cli(*everything).out)["removals"] == planned["removals"]
    assert [one["name"] for one in planned["removals"] if one["kind"] == "version"] == ["treebank/1"]
    assert (versions(cli), len(run_folders(home))) == ({3: ["challenger"], 2: ["champion"]}, 2)
    after = disk()
    assert "cache" not in after
    assert (
        sum(before[part] - after.get(part, 0) for part in before if part != "databases") == planned["bytes"]
    )
    assert silversmith.load("treebank@challenger").column == "tree"


def test_prune_leaves_the_users_own_files_and_what_another_model_points_at(home, cli):
    client, source = connect(), registry.find_version("treebank/1").source
    client.create_registered_model("production")
    client.create_model_version("production", source)
    mine = [home / name / "mine/a" for name in ("models", "indexes", "storage/models", "storage/stages")]
    copies = [home / f"{name}{'a' * 24}" / "a" for name in ("models/", "indexes/citations-")]
    for file in (*mine, *copies):
        storage.write_bytes(str(file), b"1")
    cli("prune", "--older-than", 0, "--keep", 0)
    assert [file.exists() for file in (*mine, Path(source), *copies)] == [True] * 5 + [False] * 2


def test_another_models_run_is_not_the_latest(home, original, caplog):
    before = (latest := home / "storage/outputs/treebank/candidates.jsonl").read_bytes()
    config = AuditConfig(files=[str(original.file)], out="storage://outputs/treebank", **SMALL)
    assert audit(config, name="trial").model.is_champion
    assert latest.read_bytes() == before
    assert "models promote trial 1" in caplog.text


def test_prune_keeps_a_runs_folder_in_which_someone_has_worked(home, cli):
    (mine := run_folders(home)[0] / "decisions.jsonl").write_text("{}")
    assert "added or edited" in cli("prune", "--older-than", 0, "--keep", 0).err
    assert mine.exists()


@pytest.mark.parametrize("where", ["here", "elsewhere"])
def test_prune_leaves_the_cache_and_the_versions_while_a_flow_runs(home, cli, where):
    lease = {"activity": "factcheck", "until": time.time() + (60 if where == "elsewhere" else -1)}
    storage.write_json(f"{home}/storage/leases/another-factcheck.json", lease)
    with FileLock(home / "locks" / ("factcheck.lock" if where == "here" else "other.lock")):
        result = json.loads(cli("prune", "--older-than", 0, "--keep", 0, "--json").out)
    assert (result["running"], result["removals"]) == (["factcheck"], [])


def test_prune_leaves_a_served_version_until_the_server_lets_it_go(home, cli):
    cli("models", "promote", "treebank", 1)
    store = ModelStore(lambda: [model_source("treebank", "cpu"), model_source("treebank/2", "cpu")], 1)
    store.load_all()
    cli("models", "promote", "treebank", 3)
    everything = ("prune", "--older-than", 0, "--keep", 0)
    assert "being served, and stay: treebank/1, treebank/2." in cli(*everything).out
    assert (list(versions(cli)), len(run_folders(home))) == ([3, 2, 1], 3)
    store.close()
    cli(*everything)
    assert list(versions(cli)) == [3]


def test_a_version_that_is_loaded_during_a_prune_stays(home, cli):
    (removal,) = (one for one in prune.plan(0, 0, False, set()) if one.kind == "version")
    with leases.serving(removal.name):
        removal.remove()
    assert list(versions(cli)) == [3, 2, 1]


@pytest.mark.parametrize("on_s3", [False, True])
def test_a_job_that_was_reused_is_not_old(tmp_path, s3, on_s3):
    root = f"{s3}/aging" if on_s3 else str(tmp_path)
    reused, idle = "a" * 24, "b" * 24
    for name in (f"{key}{end}" for key in (reused, idle) for end in ("-00000.parquet", "/weights", ".json")):
        storage.write_bytes(f"{root}/stages/train/{name}", b"1")
    time.sleep(1.1)
    moment = int(time.time())
    note_use(root, [f"train/{reused}"])
    old = [url.removeprefix(f"{root}/stages/train/{idle}") for url in unused_since(root, moment)]
    assert (old[0], set(old[1:])) == (".json", {"-00000.parquet", "/weights"})
