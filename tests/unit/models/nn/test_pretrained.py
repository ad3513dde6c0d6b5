"""A network is refused unless all its weights come from its checkpoint."""

import json
import shutil
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file, save_file
from transformers import AutoModel, AutoModelForMaskedLM, AutoModelForSequenceClassification

from silversmith import SilversmithError
from silversmith.models.nn.pretrained import POOLER, MissingHead, pretrained_network

QUERY = "bert.encoder.layer.1.attention.self.query.weight"
LOADS = {
    "encoder": (AutoModel, {"unused": POOLER}),
    "masked-language model": (AutoModelForMaskedLM, {}),
    "new classifier": (AutoModelForSequenceClassification, {"ignore_mismatched_sizes": True}),
}
DAMAGE = {
    "missing": lambda weights: {key: value for key, value in weights.items() if key != QUERY},
    "misshapen": lambda weights: weights | {QUERY: torch.zeros(3, 3)},
    "renamed": lambda weights: {f"student.{key}": value for key, value in weights.items()},
}


@pytest.fixture
def folder(tiny_encoder, tmp_path):
    return Path(shutil.copytree(tiny_encoder, tmp_path / "model"))


@pytest.mark.parametrize("load", LOADS)
def test_a_whole_checkpoint_loads(folder, load):
    loader, stated = LOADS[load]
    network = pretrained_network(loader, str(folder), **stated)
    loaded = network.base_model.get_parameter(QUERY.removeprefix("bert."))
    assert torch.equal(loaded, load_file(folder / "model.safetensors")[QUERY])


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("load", LOADS)
def test_a_base_model_that_would_be_partly_random_is_refused(folder, load, damage):
    save_file(DAMAGE[damage](load_file(folder / "model.safetensors")), folder / "damaged")
    (folder / "damaged").replace(folder / "model.safetensors")
    loader, stated = LOADS[load]
    with pytest.raises(SilversmithError, match=r"has no weights that fit .* left random") as refusal:
        pretrained_network(loader, str(folder), **stated)
    assert not isinstance(refusal.value, MissingHead)


@pytest.mark.parametrize("loader", [AutoModel, AutoModelForSequenceClassification])
def test_a_missing_pooler_or_head_is_refused_unless_the_caller_states_it(folder, loader):
    with pytest.raises(MissingHead, match=r"pooler\.dense\.bias"):
        pretrained_network(loader, str(folder))


def test_a_head_of_another_size_is_replaced_only_on_request(folder, tmp_path):
    AutoModelForSequenceClassification.from_pretrained(folder, num_labels=5).save_pretrained(
        tmp_path / "five"
    )
    given = AutoModelForSequenceClassification, str(tmp_path / "five")
    assert pretrained_network(*given, num_labels=2, ignore_mismatched_sizes=True).classifier.out_features == 2
    with pytest.raises(MissingHead, match=r"classifier\.bias"):
        pretrained_network(*given, num_labels=2)


def test_layers_are_cut_off_only_on_request(folder):
    assert len(pretrained_network(AutoModel, str(folder), POOLER, num_hidden_layers=1).encoder.layer) == 1
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | {"num_hidden_layers": 1}))
    with pytest.raises(SilversmithError, match=r"more layers than its config\.json says"):
        pretrained_network(AutoModel, str(folder), POOLER)


def test_a_checkpoint_that_was_cut_short_is_refused(folder):
    file = folder / "model.safetensors"
    file.write_bytes(file.read_bytes()[:-100])
    with pytest.raises(SilversmithError, match="Could not load the model"):
        pretrained_network(AutoModel, str(folder), POOLER)
