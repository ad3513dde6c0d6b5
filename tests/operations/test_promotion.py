"""Which records two versions are compared on, and when a version is judged again."""

import json
import re
from pathlib import Path

import pytest
from prefect import flow

from silversmith.infra.engine import Device, Folder
from silversmith.infra.engine.jobs import holding
from silversmith.infra.storage.digests import folder_digest
from silversmith.infra.tracking import runs
from silversmith.tasks.common.promotion.registering import register
from silversmith.tasks.common.promotion.sharing import Comparison
from silversmith.tasks.common.training.holdout import Split


@pytest.fixture
def version(audited, runner, cli, tmp_path, request):
    """Registers one auditor under a new `number`. The comparison's data says what each number scores."""
    cli("models", "export", "treebank", "--out", tmp_path / "model")
    model, compared_on = Folder(str(tmp_path / "model"), folder_digest(tmp_path / "model")), []

    def score(scores, *given):
        *unseen, shared, _ = given
        compared_on.extend(split.cut for split in unseen)
        return scores[json.loads(Path(shared.folder.local(), "silversmith.json").read_text())["number"]]

    @flow(validate_parameters=False)
    def registered(number, scores, share=None):
        config = {"name": re.sub(r"\W", "-", request.node.name), "profile": "standard", "seed": 0}
        with runs.start_run("treebank", "promotion", config, {}) as run, holding(runs.RUN, run):
            comparison = Comparison("score", score, (scores,), Device(), held_back=bool(share))
            return register(model, {"number": number}, comparison, {}, share and Split(share))

    registered.compared_on = compared_on
    return registered


def test_a_challenger_is_judged_again_on_new_data_and_a_rollback_stands(version, cli):
    version(0, [2, 1])
    challenger = version(1, [2, 1])
    assert (challenger.version, challenger.champion, version(1, [2, 1]).is_judged) == (2, 1, False)
    again = version(1, [1, 2])
    assert (again.version, again.is_new, again.champion) == (2, False, 2)
    cli("models", "promote", again.name, 1)
    assert version(1, [1, 2]).champion == 1


def test_versions_are_compared_on_what_neither_trained_on(version):
    version(0, [1, 2], share=0.05)
    assert (version(1, [1, 2], share=0.3).champion, version.compared_on) == (2, [0.05, 0.05])


@pytest.mark.parametrize(("seed", "champion"), [(0, 2), (1, 1)])
def test_seed_of_the_first_release(version, seed, champion):
    """It held back other records for each seed, so only its default can be compared on ours."""
    name, mlflow = version(0, [1, 2], share=0.05).name, runs.connect()
    mlflow.delete_model_version_tag(name, "1", "held_back")
    mlflow.set_model_version_tag(name, "1", "seed", str(seed))
    mlflow.set_model_version_tag(name, "1", "config", json.dumps({"validation_share": 0.1}))
    assert version(1, [1, 2], share=0.2).champion == champion
    assert version.compared_on == [0.1, 0.1] * (champion == 2)
