"""The examples in the public docstrings."""

from pathlib import Path

import samples
from examples import run_examples
from silversmith.flows.keyphrases import ExtractConfig, TrainConfig, extract, train
from silversmith.models.keyphrases.extractor import Extractor
from silversmith.models.keyphrases.ranking.ranker import ExtractedPhrases, Keyphrase
from silversmith.spacy_component import KeyphraseComponent


def test_the_predictors_examples_run(keyphrases):
    run_examples(Extractor, Keyphrase, ExtractedPhrases, KeyphraseComponent)


def test_the_flows_examples_run(keyphrases, tiny_encoder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("my-encoder").symlink_to(tiny_encoder)
    samples.write_jsonl(tmp_path / "abstracts.jsonl", map(samples.document, range(30)))
    run_examples(TrainConfig, ExtractConfig, train, extract)
