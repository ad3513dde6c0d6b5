"""Static embeddings and their training."""

import numpy as np
import pytest
import torch

from silversmith.models.retrieval.encoders.static import StaticEmbeddings
from silversmith.models.retrieval.encoders.static_loss import StaticRankingLoss, random_rows
from silversmith.models.retrieval.index.embeddings import unit_rows

STEMS = [f"s{number}" for number in range(40)]


def embeddings():
    return StaticEmbeddings(STEMS, np.linspace(1, 3, 40, dtype="f4"), random_rows(40, 32, 0))


def example(key, query, positive, negative=None, negative_key=None):
    names = ("distinct", "query", "positive", "negative", "negative_key")
    return dict(zip(names, (key, query, positive, negative, negative_key), strict=True))


def bags_of(batch):
    return [set(bag.tolist()) for bag in batch["bags"]["input"].tensor_split(batch["bags"]["offsets"][1:])]


def test_training_and_search_give_a_text_the_same_vector():
    texts, ours = ["s1 s1 s7 unknown", "", "s39"], embeddings()
    assert ours.vector(texts[0]) == pytest.approx(
        (2 * ours.idf[1]) ** 0.5 * ours.rows[1] + ours.idf[7] ** 0.5 * ours.rows[7], abs=1e-6
    )
    assert StaticRankingLoss(ours).vectors(texts) == pytest.approx(
        unit_rows(np.stack(list(map(ours.vector, texts)))), abs=1e-6
    )


def test_a_crop_is_a_run_that_mostly_leaves_its_document():
    torch.manual_seed(0)
    bags = bags_of(
        StaticRankingLoss(embeddings()).collate([example(n, None, " ".join(STEMS)) for n in range(300)])
    )
    assert all(6 <= len(crop) == max(crop) - min(crop) + 1 <= 20 for crop in bags[:300])
    assert np.mean(
        [bool(crop & rest) for crop, rest in zip(bags[:300], bags[300:], strict=True)]
    ) == pytest.approx(0.1, abs=0.05)


def test_a_positive_of_the_batch_is_no_negative():
    batch = StaticRankingLoss(embeddings()).collate(
        [example(1, "s1", "s2", "s4", 2), example(2, "s3", "s4", "s5", 3)]
    )
    assert len(bags_of(batch)) == 5


def test_training_brings_together_words_that_never_match_and_leaves_fixed_rows():
    torch.manual_seed(0)
    loss = StaticRankingLoss(embeddings(), fixed=20)
    examples = [example(n, f"s{n}", f"s{20 + n} " * 9) for n in range(20)]
    optimizer = torch.optim.Adam(loss.parameters(), 0.05)
    for _ in range(40):
        optimizer.zero_grad()
        loss(loss.collate(examples)).backward()
        optimizer.step()
    assert (loss.vectors(STEMS[:20]) @ loss.vectors(STEMS[20:]).T).argmax(1).tolist() == list(range(20))
    assert loss.rows()[:20].tolist() == embeddings().rows[:20].tolist()
