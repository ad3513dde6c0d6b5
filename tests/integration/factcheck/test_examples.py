"""The examples in the docstrings of the public API, and the manual's example of a new transformation."""

import random
import re
from pathlib import Path

import pytest

import samples
from examples import run_examples
from silversmith.flows import factcheck as flows
from silversmith.infra.english import english
from silversmith.models.factcheck.checker import Checker
from silversmith.models.factcheck.verdicts import SentenceVerdict, Verdict
from silversmith.tasks.factcheck.data.article_claims import make_claims
from silversmith.tasks.factcheck.transforms import registry
from silversmith.tasks.factcheck.transforms.context import Context
from silversmith.tasks.factcheck.transforms.detokenizer import whole_sentence


@pytest.mark.usefixtures("client")
def test_the_examples_of_the_public_api_run(tiny_encoder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("my-encoder").symlink_to(tiny_encoder)
    samples.write_jsonl(Path("articles.jsonl"), samples.articles(30))
    for name in ("labelled.jsonl", "pairs.jsonl"):
        samples.write_jsonl(Path(name), samples.labelled(2))
    run_examples(flows.SynthesizeConfig, flows.TrainConfig, flows.CalibrateConfig, flows.CheckConfig)
    run_examples(*(flow.fn for flow in (flows.synthesize, flows.train, flows.calibrate, flows.check)))
    run_examples(Checker, Verdict, SentenceVerdict)


def test_the_manuals_new_transformation_makes_claims(request):
    manual = (Path(__file__).parents[3] / "docs" / "factcheck-training.md").read_text()
    request.addfinalizer(lambda: registry.TRANSFORMATIONS.pop("antonym_swap"))
    source = re.search(r"```python\n(@transformation.*?)```", manual, re.S)[1]
    exec(f"from __future__ import annotations\n{source}", dict(vars(registry)))
    doc = english("lemmatizer")("Prices rose in May.")
    context = Context(doc, whole_sentence(doc), doc.text)
    _, false = make_claims(context, None, ["antonym_swap"], random.Random(0))
    assert (false["claim"], false["label"], false["error_span"]) == (
        "Prices fell in May.",
        "INCORRECT",
        (7, 11),
    )
