"""What a GPU would run, on the CPU: half precision, a second thread, and too little memory."""

import subprocess
import sys
import threading
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from transformers import AutoModelForMaskedLM, AutoTokenizer, ModernBertConfig, ModernBertModel

import samples
import silversmith
import tiny
from silversmith import SilversmithError
from silversmith.models.nn import inference
from silversmith.models.nn.pretrained import Pretrained, half_type
from silversmith.models.treebank.detectors.encoder_context import pooling_for
from silversmith.models.treebank.detectors.word_encoder import WordEncoder, save_encoder
from silversmith.tasks.common.training.hub_revisions import pin

CPU = torch.device("cpu")
TEXTS = [samples.document(number)["text"] for number in range(12)]


def on_both(monkeypatch, network, work):
    """What the work gives as on a CPU and as on a GPU, where it must have used half precision."""
    plain, kinds = work(), set()
    linear = next(module for module in network.modules() if isinstance(module, torch.nn.Linear))
    with (
        monkeypatch.context() as patch,
        linear.register_forward_hook(lambda *given: kinds.add(given[2].dtype)),
    ):
        patch.setattr(inference, "is_gpu", lambda device: True)
        halved = work()
    assert kinds == {torch.bfloat16}
    return plain, halved


def test_a_full_gpu_halves_the_batch_says_so_and_remembers(caplog):
    network, lengths, sizes = torch.nn.Linear(1, 1), [100, 10, 100, 100] * 10, []

    def run(numbers):
        sizes.append(len(numbers) * max(lengths[number] for number in numbers))
        if sizes[-1] > room:
            raise torch.OutOfMemoryError
        return numbers

    room = 600
    for _ in range(2):
        assert inference.in_batches(network, lengths, run) == list(range(40))
    assert [size for size in sizes if size > room] == [2000, 1000]
    assert [message.partition("halved to ")[2] for message in caplog.messages] == [
        "1,000 tokens.",
        "500 tokens.",
    ]
    room = 99
    with pytest.raises(SilversmithError, match="no memory for even one text of 100 tokens"):
        inference.in_batches(network, lengths, run)


def test_the_next_chunk_is_prepared_while_a_gpu_runs_this_one():
    prepared, threads = [threading.Event() for _ in range(4)], set()

    def chunks():
        for number in range(3):
            threads.add(threading.current_thread())
            prepared[number].set()
            yield number
        prepared[3].set()

    results = inference.overlapped(
        chunks(), lambda number: prepared[number + 1].wait(10), torch.device("cuda")
    )
    assert (list(results), threads) == ([(0, True), (1, True), (2, True)], {threading.current_thread()})


@pytest.mark.parametrize("is_native", [True, False])
def test_a_gpu_that_only_emulates_bfloat16_gets_float16(monkeypatch, is_native):
    monkeypatch.setattr(
        torch.cuda, "is_bf16_supported", lambda including_emulation=True: is_native or including_emulation
    )
    assert half_type(torch.device("cuda")) == (torch.bfloat16 if is_native else torch.float16)


def test_a_checker_gives_nearly_the_same_scores_in_half_precision(trained, monkeypatch):
    checker, pairs = replace(silversmith.load("factcheck/1"), int8=False), samples.labelled(6)
    monkeypatch.setattr("silversmith.models.factcheck.checker._PAIRS_AT_ONCE", 5)
    plain, halved = on_both(
        monkeypatch, checker.network, lambda: [one.score for one in checker.check_many(pairs)]
    )
    assert halved == pytest.approx(plain, abs=0.02)


def test_a_treebank_encoder_gives_nearly_the_same_states_in_half_precision(
    tiny_encoder, tmp_path, monkeypatch
):
    monkeypatch.setattr("silversmith.models.treebank.detectors.word_encoder.has_int8", lambda device: False)
    save_encoder(pin(tiny_encoder), pooling_for("tree"), tmp_path)
    encoder = WordEncoder.load(tmp_path, CPU)
    plain, halved = on_both(
        monkeypatch, encoder.network, lambda: encoder.states([text.split() for text in TEXTS])
    )
    assert np.allclose(plain, halved, atol=0.05)


@pytest.fixture(params=[torch.bfloat16, torch.float16], ids=str)
def half_encoder(request, tiny_encoder, tmp_path):
    AutoModelForMaskedLM.from_pretrained(tiny_encoder, dtype=request.param).save_pretrained(tmp_path / "half")
    AutoTokenizer.from_pretrained(tiny_encoder).save_pretrained(tmp_path / "half")
    return str(tmp_path / "half")


def test_keyphrases_trains_from_an_encoder_saved_in_half_precision(
    client, half_encoder, tmp_path, monkeypatch
):
    from silversmith.flows.keyphrases import TrainConfig, train

    documents = samples.write_jsonl(tmp_path / "a.jsonl", map(samples.document, range(30)))
    # One goes through the transformer's layers, and the other through a table and its teacher.
    layers = (
        {"network": "transformer", "ranker": "weights"}
        if "bfloat16" in Path(half_encoder, "config.json").read_text()
        else {}
    )
    config = TrainConfig(
        documents=[documents], encoder=half_encoder, profile="quick", max_steps=2, name="half", **layers
    )
    extractor = silversmith.load(f"half/{train(config).model.version}")
    assert all(extractor.extract_many(TEXTS, top_k=3))
    if layers:
        plain, halved = on_both(
            monkeypatch,
            extractor.network,
            lambda: [analysis.features["similarity"] for analysis in extractor.analyse(TEXTS)],
        )
        assert np.allclose(np.concatenate(plain), np.concatenate(halved), atol=0.02)


@pytest.mark.parametrize("half_encoder", [torch.bfloat16], indirect=True)
@pytest.mark.parametrize("head", ["blend", "mlm"])
def test_retrieval_trains_from_an_encoder_saved_in_half_precision(
    client, papers, half_encoder, head, monkeypatch
):
    from silversmith.flows.retrieval import TrainConfig, train

    limits = {"max_steps": 2, "validation_triplets": 4, "splits": 2 if head == "mlm" else 1}
    config = TrainConfig(
        papers=[str(papers)], encoder=half_encoder, head=head, profile="quick", name=f"half-{head}", **limits
    )
    encoder = silversmith.load(f"half-{head}/{train(config).model.version}")
    network = encoder.network if head == "mlm" else encoder.transformer.network
    plain, halved = on_both(
        monkeypatch, network, lambda: [one.weighted(1) for one in encoder.encode_queries(TEXTS)]
    )
    totals = [[np.abs(getattr(one, "weights", one)).sum() for one in vectors] for vectors in (plain, halved)]
    assert totals[1] == pytest.approx(totals[0], rel=0.02)


# It fails on the import of any package that torch, transformers and accelerate do not bring.
BARE = """
import runpy, sys
from importlib import metadata
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

needed, waiting = {"silversmith"}, ["torch", "transformers", "accelerate"]
while waiting:
    if (name := canonicalize_name(waiting.pop())) not in needed:
        needed.add(name)
        needs = map(Requirement, metadata.requires(name) or [])
        waiting += [one.name for one in needs if not one.marker or one.marker.evaluate({"extra": ""})]
for module, names in metadata.packages_distributions().items():
    if module not in sys.modules and needed.isdisjoint(map(canonicalize_name, names)):
        sys.modules[module] = None
sys.argv = sys.argv[1:]
runpy.run_path(sys.argv[0], run_name="__main__")
"""


def test_the_gpu_benchmark_runs_small_with_only_torch_transformers_and_accelerate():
    script = Path(__file__).parents[3] / "benchmarks" / "gpu.py"
    said = subprocess.check_output([sys.executable, "-c", BARE, script, "--small"], text=True)
    assert (said.count(": agrees with the CPU"), said.count("a plain loop")) == (5, 8)


def test_a_modernbert_is_cut_to_the_layers_that_an_audit_uses(tmp_path):
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_attention_heads": 2, "num_hidden_layers": 6}
    ids = {f"{name}_token_id": 0 for name in ("pad", "bos", "eos", "cls", "sep")}
    ModernBertModel(
        ModernBertConfig(vocab_size=len(words := tiny.tokenizer()), **sizes, **ids)
    ).save_pretrained(tmp_path)
    words.save_pretrained(tmp_path)
    save_encoder(Pretrained(str(tmp_path)), pooling_for("tree"), tmp_path / "cut")
    network = WordEncoder.load(tmp_path / "cut", torch.device("cpu")).network
    assert 0 < len(network.layers) == len(network.config.layer_types) < 6
    with torch.no_grad():
        assert network(torch.tensor([[5, 6, 7]])).last_hidden_state.shape == (1, 3, 32)
