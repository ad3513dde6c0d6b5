"""The fast paths, each against its plain formula or an independent implementation."""

import numpy as np
import pyarrow as pa
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import tiny
from silversmith.infra.engine.shards import write_shard
from silversmith.models.retrieval.casper import pooling
from silversmith.models.retrieval.casper.losses import LossWeights, ranking_loss
from silversmith.models.retrieval.casper.tokenizer import PhraseTokenizer
from silversmith.models.retrieval.encoders.vectors import Vector, pruned
from silversmith.models.training.batches import stream_batches
from silversmith.tasks.retrieval.evaluate.keyphrase_quality import semantic_scores
from silversmith.tasks.retrieval.vocabulary.max_coverage import greedy


@given(st.lists(st.sets(st.integers(0, 11), min_size=1), min_size=1, max_size=14), st.integers(1, 16))
def test_the_greedy_picks_what_a_naive_one_does(sets, count):
    picks, covered = [], set()
    while len(picks) < min(count, len(sets)):
        gain, place = max((len(one - covered), -at) for at, one in enumerate(sets) if at not in picks)
        picks += [-place] * bool(gain)
        covered = covered | sets[-place] if gain else set()
    documents = np.array([document for one in sets for document in one], np.int32)
    assert greedy(np.cumsum([0, *map(len, sets)]), documents, 12, count).tolist() == picks


@pytest.mark.parametrize("how", ["max", "sum"])
@pytest.mark.parametrize("is_halved", [False, True])
def test_pooling_has_the_plain_formulas_values_and_gradients(how, is_halved, monkeypatch):
    monkeypatch.setitem(pooling._CHUNK_LOGITS, "cpu", 100)
    torch.manual_seed(0)
    # Quarters are exact in bfloat16, and a column of eighths breaks the ties between positions.
    features, table = (torch.randint(-4, 5, shape) / 4 for shape in ((3, 4, 5), (30, 5)))
    features[..., 0], table[:, 0] = torch.arange(4) / 16, 0.25
    features, table, upstream = features.requires_grad_(), table.requires_grad_(), torch.randn(3, 30)
    mask = torch.arange(4) < torch.tensor([[4], [1], [4]])
    each = (features[mask] @ table.T).relu().log1p().split([4, 1, 4])
    plain = torch.stack([one.amax(0) if how == "max" else one.sum(0) for one in each])
    with torch.autocast("cpu", enabled=is_halved):
        ours = pooling.pool(features * mask[..., None], table, how)
    close = {"atol": 0.03, "rtol": 0.02} if is_halved else {}
    torch.testing.assert_close(ours, plain, **close)
    torch.testing.assert_close(
        *(torch.autograd.grad(result, (features, table), upstream) for result in (ours, plain)), **close
    )


@pytest.mark.parametrize("how", ["max", "sum"])
def test_pooling_reads_no_value_on_the_host_and_multiplies_only_aligned_sizes(how):
    """A tensor on the meta device has no values, so whatever would wait for a GPU fails on it."""
    inputs = [
        torch.empty(shape, device="meta", requires_grad=True) for shape in ((16, 256, 769), (30_522, 769))
    ]
    with torch.profiler.profile(record_shapes=True) as profile:
        pooling.pool(*map(pooling.aligned, inputs), how).sum().backward()
    products = [event.input_shapes[:2] for event in profile.events() if event.name == "aten::mm"]
    assert 0 < len(products) <= 4
    assert not (np.array(products) % 8).any()


def test_the_concept_loss_ignores_hard_negatives_and_flops_ramps_up():
    torch.manual_seed(0)
    queries, positives, negatives = torch.rand(3, 4, 6)

    def loss(negatives, *weights, progress=0.0):
        return ranking_loss(queries, positives, negatives, 3, LossWeights(*weights), progress).item()

    assert loss(negatives, 0, 1, 0, 0) == loss(negatives * 9, 0, 1, 0, 0)
    assert loss(negatives, 1, 0, 0, 0) < loss(negatives * 9, 1, 0, 0, 0)
    flops = queries.mean(0).square().sum().item()
    assert [loss(negatives, 0, 0, 1, 0, progress=at) for at in (0.0, 1 / 6, 0.5)] == pytest.approx(
        [0, flops / 4, flops]
    )


def test_a_phrase_is_one_token_only_as_whole_words():
    tokenizer = tiny.tokenizer()
    reader = PhraseTokenizer(tokenizer, 1000, ["phage", "new bridge", "new bridge market"], 64)
    assert reader.ids("macrophage")[1:-1] == tokenizer("macrophage", add_special_tokens=False)["input_ids"]
    assert reader.ids("Phages, New-bridge market new bridges")[1:-1] == [
        1000,
        tokenizer.vocab[","],
        1002,
        1001,
    ]


def test_pruning_keeps_the_largest_weights_up_to_a_share():
    vector = Vector(np.array([0, 1, 2, 8, 9]), np.array([1, 6, 3, 0.1, 0.3]))
    assert [pruned(vector, share, 5).dimensions.tolist() for share in (0.5, 0.8, 1)] == [
        [1, 9],
        [1, 2, 8, 9],
        [0, 1, 2, 8, 9],
    ]


def test_no_batch_has_a_positive_twice_and_none_is_lost(tmp_path):
    keys = [0] * 9 + list(range(30))
    shard = write_shard(f"{tmp_path}/a.parquet", pa.table({"n": range(39), "length": keys, "distinct": keys}))
    seen = []
    for batch in stream_batches([shard], 8, 0):
        assert len({row["distinct"] for row in batch}) == len(batch) <= 8
        if len(seen := seen + [row["n"] for row in batch]) >= 39:
            break
    assert sorted(seen) == list(range(39))


def test_semantic_scores_by_hand():
    assert semantic_scores(np.eye(2), np.array([[0.6, 0.8]])) == pytest.approx((2 * 0.7 * 0.8 / 1.5, 0.8, 0))
