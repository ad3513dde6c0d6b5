"""The static encoder."""

import pytest
import torch

from silversmith.models.keyphrases.inspect.static_embeddings import StaticEncoder


def test_a_token_shifts_towards_the_topic_that_uses_it():
    table = StaticEncoder(torch.ones(4, 2))
    table.shift_towards_topics(torch.eye(2), [[0, 2], [1, 2]], torch.eye(2))
    first, second, shared, unseen = table.table.weight.detach().numpy()
    assert first[0] > 1 > first[1]
    assert second == pytest.approx(first[::-1])
    assert [*shared, *unseen] == pytest.approx([1] * 4)
