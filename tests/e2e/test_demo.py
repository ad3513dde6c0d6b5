"""The README's commands after its demo, in one home."""

import json

import pytest

from silversmith.cli.demos import quick_settings
from silversmith.infra.tracking import registry


@pytest.mark.usefixtures("client")
def test_an_index_searches_as_well_after_the_demo_as_before(cli, beir, tiny_encoder, tmp_path, monkeypatch):
    def run_of(name):
        cli("retrieval", "index", beir, "--encoder", tiny_encoder, "--out", tmp_path / name)
        queries, run = beir / "queries.jsonl", tmp_path / f"{name}.trec"
        cli("retrieval", "search", tmp_path / name, "--queries", queries, "--out", run)
        return run.read_text(), json.loads((tmp_path / name / "index.json").read_text())["model"]

    names, tiny = (
        set(registry.names_with_champions()),
        quick_settings("retrieval") | {"encoder": tiny_encoder},
    )
    monkeypatch.setattr("silversmith.cli.demos.retrieval.quick_settings", lambda pipeline: tiny)
    before = run_of("before")
    cli("demo", "retrieval")
    assert set(registry.names_with_champions()) - names == {"demo-retrieval"}
    assert run_of("after") == before
    assert before[1] == "best"
