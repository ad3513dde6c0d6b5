"""Pretrained models are pinned to a revision."""

from silversmith.flows.configs import factcheck, keyphrases, retrieval, treebank
from silversmith.tasks.common.training.hub_revisions import REVISIONS, pin


def test_every_default_encoder_is_pinned_and_another_revision_can_be_named(monkeypatch):
    configs = [
        (factcheck.TrainConfig, {"articles": ["a"]}),
        (keyphrases.TrainConfig, {"documents": ["a"]}),
        (retrieval.TrainConfig, {"papers": ["a"]}),
        (treebank.AuditConfig, {"files": ["a"], "out": "b"}),
    ]
    defaults = {
        kind(**given, profile=one).encoder
        for kind, given in configs
        for one in ("quick", "standard", "paper")
    }
    assert defaults - {"none"} == REVISIONS.keys()
    asked = []
    monkeypatch.setattr(
        "transformers.utils.cached_file", lambda *given, revision: asked.append(revision) or "a/1f/b"
    )
    assert {pin(name).name for name in (retrieval.MINILM, f"{retrieval.MINILM}@main")} == {retrieval.MINILM}
    assert asked == [REVISIONS[retrieval.MINILM], "main"]
