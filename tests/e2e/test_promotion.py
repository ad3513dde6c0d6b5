"""When a new version replaces the champion, and when a version is judged again."""

import re

import pytest
from prefect import flow

import trees
from examples import run_examples
from silversmith.flows.runtime.outcome import Outcome
from silversmith.flows.treebank import audit
from silversmith.infra import settings, storage
from silversmith.infra.engine import Device, Folder
from silversmith.infra.engine.jobs import set_context
from silversmith.infra.storage.digests import folder_digest
from silversmith.infra.tracking import registry, runs
from silversmith.tasks.common.dataset.holdout import Split
from silversmith.tasks.common.registry.registration import Registration, register
from silversmith.tasks.common.registry.validation import (
    Comparison,
    Metric,
    ValidationSet,
    as_table,
    rows_of,
    store_table,
)


@pytest.fixture
def version(audited, runner, cli, tmp_path, request):
    """Registers one auditor under a new `number`. Its validation rows say what each number scores."""
    cli("models", "export", "treebank", "--out", tmp_path / "model")
    model, sizes = Folder(str(tmp_path / "model"), folder_digest(tmp_path / "model")), []

    def score(rows, context, shared_model, device):
        sizes.append(rows.count)
        return rows_of(rows)[0]["scores"][shared_model.card()["number"]]

    measure = Metric("score", "score", "rows", score)

    @flow(validate_parameters=False)
    def registered(number, scores, rows=200, share=None, profile="standard", doubt=None):
        config = {"name": re.sub(r"\W", "-", request.node.name), "profile": profile, "seed": 0}
        table = as_table(
            [{"scores": scores}] * rows, [(at + 0.5) / rows * (share or 0) for at in range(rows)]
        )
        with runs.start_run("treebank", "promotion", config, {}) as run, set_context(runs.RUN, run):
            comparison = Comparison(ValidationSet(measure, store_table(table)), [measure], Device())
            return register(model, {"number": number}, comparison, {}, share and Split(share), doubt)

    registered.sizes = sizes
    return registered


@pytest.mark.parametrize(
    ("old", "new", "champion", "reason"),
    [
        ({"scores": [1, 1]}, {"scores": [1, 2]}, 2, "is 100.0 points higher; on version 1's 200 rows"),
        ({"scores": [2, 1]}, {"scores": [1, 2]}, 1, "worse than version 1: on version 1's 200 rows"),
        ({"scores": [1, 2]}, {"scores": [1, 1]}, 1, "no better"),
        ({"scores": [1, 2]}, {"scores": [1, 2], "rows": 9}, 1, "its own 9 rows are too few"),
        ({"scores": [1, 2], "rows": 9}, {"scores": [1, 2]}, 1, "version 1's 9 rows are too few"),
        ({"scores": [1, None], "profile": "quick"}, {"scores": [None, 1]}, 2, "only a quick model"),
        ({"scores": [2, 1], "profile": "quick"}, {"scores": [None, 1]}, 1, "it is worse"),
    ],
    ids=["better", "junk", "tie", "few-own", "few-kept", "over-quick", "junk-over-quick"],
)
def test_a_challenger_must_win_on_its_own_data_and_hold_on_the_champions(version, old, new, champion, reason):
    version(0, **old)
    storage.remove_folder(f"{settings.storage_root()}/models")  # As `prune` does.
    registered = version(1, **new)
    assert (registered.champion, reason in registered.reason) == (champion, True), registered.reason


def test_a_challenger_is_judged_again_on_new_data_and_a_rollback_stands(version, cli):
    version(0, [1, 1])
    challenger = version(1, [2, 1])
    assert (challenger.version, challenger.champion, version(1, [2, 1]).is_judged) == (2, 1, False)
    again = version(1, [1, 2])
    assert (again.version, again.is_new, again.champion) == (2, False, 2)
    cli("models", "promote", again.name, 1)
    assert version(1, [1, 2]).champion == 1


def test_promoting_the_champion_keeps_the_reason_that_it_won(version, cli):
    first = version(0, [1, 1])
    cli("models", "promote", first.name, 1)
    assert registry.champion_of(first.name).tags["reason"] == "it is the first version"


def test_promoting_a_champion_that_was_chosen_in_mlflow_ends_its_time_as_challenger(version, cli):
    name = version(0, [1, 1]).name
    version(1, [2, 1])
    runs.connect().set_registered_model_alias(name, "champion", "2")
    cli("models", "promote", name, 2)
    champion = registry.champion_of(name)
    assert (champion.aliases, champion.tags["reason"]) == (["champion"], "it was promoted")


def test_a_doubted_version_is_champion_only_if_there_is_no_other(version):
    first, better = (version(number, [1, 2], doubt="it may be luck") for number in (0, 1))
    assert (first.champion, first.reason) == (1, "it is the first version, but it may be luck")
    assert (better.version, better.champion) == (2, 1)
    assert re.fullmatch("it is better than version 1: .*, but it may be luck", better.reason)


def test_the_examples_of_a_flows_outcome(client, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "train.conllu").write_text(trees.conllu(map(trees.sentence, range(40))))
    run_examples(Outcome, Registration)


def test_versions_are_compared_on_what_neither_trained_on(version):
    version(0, [1, 2], share=0.1)
    assert (version(1, [1, 2], share=0.4).champion, version.sizes) == (2, [50, 50, 200, 200])


def test_a_champion_that_kept_no_validation_data_stays(version):
    runs.connect().delete_model_version_tag(version(0, [1, 2]).name, "1", "validation")
    registered = version(1, [1, 2])
    assert (registered.champion, "kept no validation data" in registered.reason) == (1, True)


def test_an_audit_of_unlabelled_trees_does_not_replace_a_real_one(audited, tmp_path):
    real = audited.config.model_copy(update={"name": "real", "out": str(tmp_path / "real")})
    assert audit(real).model.champion == 1
    sentences = [
        [[*word[:3], "dep" if word[2] else "root"] for word in trees.sentence(n)] for n in range(200)
    ]
    (tmp_path / "junk.conllu").write_text(trees.conllu(sentences))
    junk = audit(
        real.model_copy(update={"files": [str(tmp_path / "junk.conllu")], "out": str(tmp_path / "junk")})
    )
    assert (junk.model.version, junk.model.champion) == (2, 1)
    assert "it is worse than version 1" in junk.model.reason
