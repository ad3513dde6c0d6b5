"""A sentence encoder gives the vectors that sentence-transformers gives, wherever it is used."""

import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file
from sentence_transformers import SentenceTransformer

import samples
import tiny
from silversmith import SilversmithError
from silversmith.models.nn import sentence_encoder
from silversmith.models.nn.sentence_encoder import SentenceEncoder
from silversmith.models.retrieval.encoders import frozen_encoder as frozen
from silversmith.models.retrieval.encoders.dense import (
    CENTRE,
    CONCEPT_VECTORS,
    TRANSFORMER,
    Blend,
    DenseEncoder,
)
from silversmith.models.retrieval.encoders.frozen_encoder import has_modules, open_frozen, save_frozen
from silversmith.models.retrieval.encoders.static import StaticEmbeddings
from silversmith.models.retrieval.encoders.vectors import Scoring
from silversmith.models.retrieval.index.embeddings import Embeddings
from silversmith.tasks.common.training.hub_revisions import pin, pin_encoder
from silversmith.tasks.keyphrases.train import ranker
from silversmith.tasks.retrieval.evaluate.keyphrase_quality import semantic_quality
from silversmith.tasks.retrieval.train.static import BLEND

TEXTS = ["the bridge", samples.article(1)[:200], "a", samples.article(2)[:90]]
PROMPTS = {"query": "find this: ", "document": "a text: "}
KINDS = {
    "mean": {"pooling": "mean"},
    "cls": {},
    "dense": {"pooling": "mean", "dense": 12},
    "prompts": {"pooling": "mean", "prompts": PROMPTS},
    "all": {"dense": 12, "prompts": PROMPTS},
}


@pytest.fixture(scope="module")
def models(tiny_encoder, tmp_path_factory):
    return {
        kind: tiny.save_sentence_encoder(tmp_path_factory.mktemp(kind), tiny_encoder, **options)
        for kind, options in KINDS.items()
    }


def reference(model, texts, task):
    network = SentenceTransformer(model, device="cpu", local_files_only=True)
    return getattr(network, f"encode_{task}")(texts, normalize_embeddings=True)


def stored(model, folder):
    save_frozen(pin_encoder(model, 256), folder)
    return open_frozen(folder, 256, "cpu")


@pytest.mark.parametrize("kind", KINDS)
def test_a_stored_encoder_keeps_its_pooling_dense_layer_and_prompts(models, kind, tmp_path):
    encoder = stored(models[kind], tmp_path)
    assert has_modules(tmp_path) == (kind != "mean")
    for task in ("query", "document"):
        assert encoder.vectors(TEXTS, task) == pytest.approx(reference(models[kind], TEXTS, task), abs=1e-6)


@pytest.mark.parametrize("kind", ["mean", "all"])
def test_a_vector_in_eight_bits_is_near_the_real_one_and_ignores_its_neighbours(models, kind, tmp_path):
    encoder = stored(models[kind], tmp_path)
    together, exact = (encoder.vectors(TEXTS, "document", precision) for precision in ("int8", "float32"))
    assert together.tolist() == [encoder.vectors([text], "document", "int8")[0].tolist() for text in TEXTS]
    assert 0 < np.abs(together - exact).max() < 0.01


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"prompts": {"query": "q: ", "passage": "p: "}}, {"query": "q: ", "document": "p: "}),
        ({"prompts": {"query": "q: "}, "default_prompt_name": "query"}, {"query": "q: ", "document": ""}),
        ({"prompts": {"any": "a: "}, "default_prompt_name": "any"}, {"query": "a: ", "document": "a: "}),
    ],
)
def test_a_prompt_is_found_under_its_other_names(tiny_encoder, tmp_path, options, expected):
    model = tiny.save_sentence_encoder(tmp_path, tiny_encoder, **options)
    assert SentenceEncoder(pin(model), 64, "cpu").prompts == expected


def test_a_special_token_in_a_text_is_text(models):
    spelled, apart = SentenceEncoder(pin(models["cls"]), 64, "cpu").vectors(["[SEP]", "[ sep ]"], "query")
    assert spelled == pytest.approx(apart, abs=1e-7)


def test_a_blend_prompts_queries_and_concepts_as_queries_and_passages_as_documents(models, tmp_path):
    StaticEmbeddings(["bridg"], np.ones(1, "f4"), np.ones((1, 4), "f4")).save(tmp_path)
    save_frozen(pin(models["all"]), tmp_path / TRANSFORMER)
    np.save(tmp_path / CONCEPT_VECTORS, np.zeros((0, 16), "f4"))
    np.save(tmp_path / CENTRE, np.zeros(12, "f4"))
    blend = Blend(BLEND.analyser, table_share=0, max_length=256, query_concepts=5)
    encoder = DenseEncoder(tmp_path, blend, [], Scoring(0.5, "normalised", 0.5, 1), "cpu")
    query, document = (reference(models["all"], TEXTS[:1], task)[0] for task in ("query", "document"))
    assert encoder.encode_queries(TEXTS[:1])[0].weighted(0)[4:] == pytest.approx(query, abs=1e-6)
    assert encoder.concept_query(TEXTS[0])[0].weighted(0)[4:] == pytest.approx(query, abs=1e-6)
    (passage,) = Embeddings.unpacked(encoder.passage_vectors(TEXTS[:1], "float32")).rows()
    assert passage[4:] == pytest.approx(document, abs=0.005)


def test_the_judge_of_phrases_uses_the_models_own_vectors(models):
    found = [{"keyphrases": [{"text": "the bridge"}], "absent": []}]
    predicted, gold = reference(models["prompts"], ["the bridge", "a"], "query")
    measured = semantic_quality(found, [["a"]], models["prompts"], "cpu")
    assert measured["present"]["semantic_recall"] == pytest.approx(predicted @ gold, abs=1e-6)


def test_the_keyphrase_teacher_takes_a_phrase_as_a_query_for_its_document(models, monkeypatch):
    monkeypatch.setattr(ranker, "silver_labels", lambda phrases, likeness: likeness)
    teacher, names = SentenceEncoder(pin(models["prompts"]), 256, "cpu"), ["the bridge", "a"]
    ((_, likeness),) = ranker._with_labels(iter([ranker._Document(TEXTS[1], names, None)]), teacher)
    (document,) = reference(models["prompts"], [TEXTS[1]], "document")
    assert likeness == pytest.approx(reference(models["prompts"], names, "query") @ document, abs=1e-6)


@pytest.mark.parametrize(
    ("file", "key"),
    [
        ("model.safetensors", "encoder.layer.0.output.dense.bias"),
        ("2_Dense/model.safetensors", "linear.bias"),
    ],
)
@pytest.mark.parametrize("replacement", [None, torch.zeros(3)], ids=["missing", "misshapen"])
def test_an_encoder_whose_weights_do_not_all_load_is_refused(tiny_encoder, tmp_path, file, key, replacement):
    weights_file = Path(tiny.save_sentence_encoder(tmp_path, tiny_encoder, dense=12), file)
    weights = load_file(weights_file) | {key: replacement}
    save_file({name: one.clone() for name, one in weights.items() if one is not None}, weights_file)
    with pytest.raises(SilversmithError, match=key):
        SentenceEncoder(pin(str(tmp_path)), 64, "cpu")


def test_a_search_with_a_mean_encoder_does_not_import_sentence_transformers(models, tmp_path, monkeypatch):
    save_frozen(pin(models["mean"]), tmp_path)
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    runpy.run_path(sentence_encoder.__file__)
    encoder = runpy.run_path(frozen.__file__)["open_frozen"](tmp_path, 64, "cpu")
    assert encoder.vectors(["a"], "query").shape == (1, 32)


@pytest.mark.parametrize("kind", KINDS)
def test_a_cpu_with_no_int8_kernels_encodes_in_float32(models, kind, tmp_path, monkeypatch):
    encoder = stored(models[kind], tmp_path)
    monkeypatch.setattr(type(torch.backends.quantized), "supported_engines", ["qnnpack"])
    exact = encoder.vectors(TEXTS, "document", "float32")
    assert np.array_equal(encoder.vectors(TEXTS, "document", "int8"), exact)


@pytest.mark.parametrize("kind", ["mean", "all"])
def test_an_arm_cpu_encodes_in_float32(models, kind, tmp_path, monkeypatch):
    monkeypatch.setattr("platform.machine", lambda: "arm64")
    encoder = stored(models[kind], tmp_path)
    assert np.array_equal(*(encoder.vectors(TEXTS, "document", bits) for bits in ("int8", "float32")))
