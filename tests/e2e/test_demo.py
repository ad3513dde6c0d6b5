"""The demos that use no quick model. `.ci/installed` runs the others."""

from functools import partial

import pytest

from silversmith.flows import retrieval
from silversmith.infra.tracking import registry


@pytest.mark.usefixtures("client")
def test_the_demo_checks_and_cites_and_changes_no_default(cli, tiny_encoder, monkeypatch):
    monkeypatch.setattr(retrieval, "IndexConfig", partial(retrieval.IndexConfig, encoder=tiny_encoder))
    champions = registry.names_with_champions()
    shown = cli("demo", "factcheck", "retrieval").out
    assert all(part in shown for part in ("The built-in checker", "cited as", "A paper to cite", "--index"))
    assert registry.names_with_champions() == champions
