"""The built-in models in a home where nothing was trained, and what it takes to replace one."""

import json
import os
import shutil
from pathlib import Path

import pytest
from fastapi.testclient import TestClient
from prefect import flow

import samples
import silversmith
import tiny
from ports import free_port
from silversmith import SilversmithError
from silversmith.infra import settings
from silversmith.infra.engine import Device, Folder
from silversmith.infra.engine.jobs import set_context
from silversmith.infra.storage.digests import folder_digest
from silversmith.infra.tracking import registry, runs
from silversmith.pipelines import BUILT_IN_RECIPES
from silversmith.server.app import make_app
from silversmith.server.model_store import ModelStore, discovered_sources
from silversmith.tasks.common import prune
from silversmith.tasks.common.registry import built_in
from silversmith.tasks.common.registry.lookup import resolve_model
from silversmith.tasks.common.registry.registration import register
from silversmith.tasks.common.registry.validation import (
    Comparison,
    Metric,
    ValidationSet,
    as_table,
    store_table,
)

TEXT = "Tidal turbines turn currents into power. Engineers tested tidal turbines in a narrow strait."


@pytest.fixture(scope="module")
def own_home(client, tiny_encoder, tmp_path_factory):
    """Its built-in checker distrusts the words that a source lacks."""
    home = tmp_path_factory.mktemp("first-day")
    (home / "spacy").symlink_to(Path(os.environ["SILVERSMITH_HOME"], "spacy"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SILVERSMITH_HOME", str(home))
        yield tiny.save_built_in_checker(tiny_encoder, novelty=-9.0)
    runs.connect()


@pytest.fixture
def checker(own_home):
    """The folder of the built-in checker, in a home with no registered model."""
    yield own_home
    for model in registry.pipeline_models():
        runs.connect().delete_registered_model(model.name)


@pytest.fixture
def version(checker, runner):
    """Registers a checker that scores `score`, where the built-in one scores 1."""
    measure = Metric(
        "score", "score", "rows", lambda rows, context, model, device: model.card().get("score", 1)
    )

    @flow(validate_parameters=False)
    def registered(score, name="factcheck", profile="standard", doubt=None):
        config = {"name": name, "profile": profile, "seed": 0}
        with runs.start_run("factcheck", "first day", config, {}) as run, set_context(runs.RUN, run):
            own = ValidationSet(measure, store_table(as_table([{}] * 30)))
            model = Folder(str(checker), folder_digest(checker))
            return register(model, {"score": score}, Comparison(own, [measure], Device()), {}, doubt=doubt)

    return registered


@pytest.fixture
def unavailable(monkeypatch):
    """Gives the checker a recipe that has never been run here, and whose weights cannot be loaded."""
    monkeypatch.setitem(BUILT_IN_RECIPES, "factcheck", "silversmith.models.bundle:load_spacy")


def test_every_door_says_that_the_built_in_checker_answers(checker, cli, tmp_path, caplog):
    pairs = samples.write_jsonl(tmp_path / "pairs.jsonl", samples.labelled(1))
    checked = cli("factcheck", "check", pairs, "--json")
    assert [row["label"] for row in json.loads(checked.out)] == ["CORRECT", "INCORRECT"]
    assert "Checked by the built-in model (factcheck@built-in)." in checked.err
    assert "factcheck has no champion, so it loads the built-in model" in cli("models", "list").out
    assert "the built-in model" in cli("models", "export", "factcheck", "--out", tmp_path / "model").out
    assert folder_digest(tmp_path / "model") == folder_digest(checker)
    caplog.clear()
    for name in ("factcheck", "factcheck@built-in"):
        silversmith.load(name)
    assert [message.partition(",")[0] for message in caplog.messages] == ["factcheck has no champion"]


@pytest.mark.parametrize("name", ["factchek", "factcheck/1", "factcheck@champion", "treebank@built-in"])
def test_no_other_reference_gives_the_built_in_model(checker, name):
    with pytest.raises(
        SilversmithError, match=r"no registered model.*need no training: factcheck, keyphrases"
    ):
        resolve_model(name)


def test_a_registry_that_does_not_answer_is_an_error(checker, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{free_port()}")
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    with pytest.raises(SilversmithError, match=r"127.0.0.1"):
        resolve_model("factcheck")
    assert resolve_model("factcheck@built-in") == ("factcheck@built-in", checker)


def test_a_version_must_beat_the_built_in_model_and_the_server_follows(version, cli):
    store = ModelStore(lambda: discovered_sources("cpu")[:1], 1)
    store.load_all()

    def served():
        store._refresh(discovered_sources("cpu"))
        reply = api.post("/v1/check", json={"text": TEXT, "claim": "Turbines turn."}).json()
        return reply["model"], reply["version"]

    with TestClient(make_app(store, ["testserver"], None, 9999)) as api:
        losers = [version(2, profile="quick"), version(1), version(3, doubt="it may be luck")]
        assert [loser.champion for loser in losers] == [None] * 3
        assert [loser.reason.partition(":")[0] for loser in losers] == [
            "a quick model never replaces the built-in model",
            "it is no better than the built-in model",
            "it is better than the built-in model",
        ]
        assert version(1).summary().endswith("The built-in model is still the default.")
        assert served() == ("factcheck", "built-in")
        assert (version(4).champion, served()) == (4, ("factcheck", 4))
        cli("models", "promote", "factcheck", "built-in")
        assert (version(4).champion, served()) == (None, ("factcheck", "built-in"))
        assert (version(0, name="mine").champion, served()) == (1, ("mine", 1))
    store.close()


def test_calibrating_the_built_in_checker_makes_a_champion(checker, cli, tmp_path):
    file = samples.write_jsonl(tmp_path / "labelled.jsonl", samples.labelled(10))
    told = "version 1 as the champion: it is factcheck@built-in, calibrated on 20 claims"
    assert told in cli("factcheck", "calibrate", file).out
    assert resolve_model("factcheck")[0] == "models:/factcheck/1"


def test_a_model_that_cannot_be_prepared_names_the_fix_and_blocks_no_training(version, unavailable):
    with pytest.raises(SilversmithError, match=r"(?s)Could not prepare.*huggingface.co.*models export"):
        silversmith.load("factcheck")
    assert not built_in.is_written("factcheck")
    first = version(0)
    assert (first.champion, "could not be prepared" in first.reason) == (1, True)


def test_the_real_extractor_needs_no_training_and_outdated_copies_go(checker, cli, tmp_path):
    rebuilt, pruned = (checker.parent / f"{name}-{'0' * 24}" for name in ("keyphrases", "factcheck"))
    for outdated in (rebuilt, pruned):
        shutil.copytree(checker, outdated)
    (tmp_path / "a.txt").write_text(TEXT)
    done = cli("keyphrases", "extract", tmp_path / "a.txt", "--json")
    best = json.loads(done.out)[0]["keyphrases"][0]
    assert (best["text"], best["topic"], len(best["spans"])) == ("Tidal turbines", "general", 2)
    assert "Extracted by the built-in model (keyphrases@built-in)." in done.err
    assert not rebuilt.exists()
    doomed = [removal.name for removal in prune.plan(0, 3, False, set())]
    assert [name for name in doomed if name.startswith(f"{settings.home()}/built-in")] == [str(pruned)]
