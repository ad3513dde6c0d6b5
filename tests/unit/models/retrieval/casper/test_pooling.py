"""CASPER's chunked pooling, against its plain formula."""

import numpy as np
import pytest
import torch

from silversmith.models.retrieval.casper import pooling


@pytest.mark.parametrize(("how", "max_positive"), [("max", 0), ("max", 30), ("sum", 0)])
@pytest.mark.parametrize("is_halved", [False, True])
def test_pooling_has_the_plain_formulas_values_and_gradients(how, max_positive, is_halved, monkeypatch):
    monkeypatch.setattr(pooling, "_MAX_POSITIVE", max_positive)
    monkeypatch.setitem(pooling._CHUNK_LOGITS, "cpu", 100)
    torch.manual_seed(0)
    # Quarters are exact in bfloat16, and a column of eighths breaks the ties between positions.
    features, table = (torch.randint(-4, 5, shape) / 4 for shape in ((3, 4, 5), (30, 5)))
    features[..., 0], table[:, 0] = torch.arange(4) / 16, 0.25
    features, table, upstream = features.requires_grad_(), table.requires_grad_(), torch.randn(3, 30)
    mask = torch.arange(4) < torch.tensor([[4], [1], [4]])
    each = (features[mask] @ table.T).relu().log1p().split([4, 1, 4])
    plain = torch.stack([text.amax(0) if how == "max" else text.sum(0) for text in each])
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
