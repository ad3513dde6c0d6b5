"""INSPECT's loss."""

import pytest
import torch
from transformers import AutoModel

from silversmith.models.keyphrases.inspect.network import InspectArchitecture, InspectNetwork


def test_balancing_weighs_a_rare_topics_documents_by_the_root_of_the_odds(tiny_encoder):
    shape = InspectArchitecture(1, True, "random", "sum", 0.5)
    network = InspectNetwork(AutoModel.from_pretrained(tiny_encoder), shape).eval()
    batches = [network.collate([{"ids": [2, 20, 3], "pieces": [(1, 2)], "topics": own}]) for own in ([0], [])]
    before = [network(batch).item() for batch in batches]
    network.balance(torch.tensor([0.1]))
    assert [network(batch).item() for batch in batches] == pytest.approx([3 * before[0], before[1]])


@pytest.mark.parametrize("multi_label", [False, True])
def test_the_loss_is_the_papers_and_ignores_padding(tiny_encoder, multi_label):
    network = InspectNetwork(
        AutoModel.from_pretrained(tiny_encoder), InspectArchitecture(3, multi_label, "random", "sum", 0.5)
    ).eval()
    short = {"ids": [2, 20, 21, 22, 3], "pieces": [(1, 3), (3, 4)], "topics": [1]}
    long = {"ids": [2, *range(30, 40), 3], "pieces": [(1, 2), (2, 3), (4, 8)], "topics": [0]}
    states = network.encoder(torch.tensor([short["ids"]])).last_hidden_state[0]
    logits = network.head(
        torch.stack([states[0], *(states[a:b].sum(0).relu() - states[0].relu() for a, b in short["pieces"])])
    )
    probabilities = logits.sigmoid() if multi_label else logits.softmax(1)
    losses = [
        torch.nn.functional.binary_cross_entropy(one, torch.tensor([0.0, 1, 0]))
        if multi_label
        else -one[1].log()
        for one in (probabilities[0], probabilities[1:].mean(0))
    ]
    alone, other, both = (network(network.collate(rows)).item() for rows in ([short], [long], [short, long]))
    assert alone == pytest.approx(sum(losses).item() / 2, abs=1e-5)
    assert both == pytest.approx((alone + other) / 2, abs=1e-5)
