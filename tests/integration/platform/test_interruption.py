"""Long work can be stopped part of the way, as the server does when a client leaves."""

import pytest
import torch

from silversmith.infra.english import english
from silversmith.models.interruption import interruptible
from silversmith.models.nn.inference import in_batches
from silversmith.models.text.noun_phrases import NOT_FOR_TAGGING, noun_phrases


@pytest.mark.parametrize(
    "work",
    [
        lambda: in_batches(torch.nn.Linear(1, 1), [2000] * 9, list),
        lambda: noun_phrases(english(*NOT_FOR_TAGGING), ["The wall was mended. " * 800]),
    ],
    ids=["network", "tagger"],
)
def test_a_network_and_the_tagger_can_be_stopped_part_way(work):
    chances = iter(range(2))

    def stop_at_the_third_chance():
        if next(chances, None) is None:
            raise TimeoutError

    with pytest.raises(TimeoutError), interruptible(stop_at_the_third_chance):
        work()
    assert work()
