"""The fast paths, each against its plain formula or an independent implementation."""

import tempfile
from pathlib import Path

import bm25s
import numpy as np
import pyarrow as pa
import pytest
import Stemmer
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array

import samples
import tiny
from silversmith.infra.engine.shards import write_shard
from silversmith.models.retrieval import pooling
from silversmith.models.retrieval.index import Index
from silversmith.models.retrieval.losses import LossWeights, ranking_loss
from silversmith.models.retrieval.postings import Postings, best, write_postings
from silversmith.models.retrieval.tokenizer import PhraseTokenizer
from silversmith.models.retrieval.vectors import Vector, pruned
from silversmith.models.training.batches import stream_batches
from silversmith.tasks.retrieval import indexing, inverting
from silversmith.tasks.retrieval.coverage import greedy
from silversmith.tasks.retrieval.indexing import merge
from silversmith.tasks.retrieval.phrase_quality import semantic_scores


@given(st.lists(st.sets(st.integers(0, 11), min_size=1), min_size=1, max_size=14), st.integers(1, 16))
def test_the_greedy_picks_what_a_naive_one_does(sets, count):
    picks, covered = [], set()
    while len(picks) < min(count, len(sets)):
        gain, place = max((len(one - covered), -at) for at, one in enumerate(sets) if at not in picks)
        picks += [-place] * bool(gain)
        covered = covered | sets[-place] if gain else set()
    documents = np.array([document for one in sets for document in one], np.int32)
    assert greedy(np.cumsum([0, *map(len, sets)]), documents, 12, count).tolist() == picks


@given(st.integers(0, 10**6), st.integers(1, 700), st.integers(1, 30))
def test_search_gives_the_top_k_of_brute_force(seed, documents, count):
    rng = np.random.default_rng(seed)
    # Small whole numbers add up exactly, and tie often.
    matrix, query = (rng.integers(1, 4, shape) * (rng.random(shape) < 0.3) for shape in ((documents, 9), 9))
    with tempfile.TemporaryDirectory() as folder:
        write_postings(Path(folder), "a", 9, lambda: map(csr_array, np.array_split(matrix.astype(float), 3)))
        terms = np.flatnonzero(query).astype(np.int32)
        found = best(
            Postings.open(Path(folder), "a").scores(terms, query[terms].astype("f4"), documents), count
        )
    scores = matrix @ query
    assert found.tolist() == [at for at in np.argsort(-scores, kind="stable")[:count] if scores[at]]


def test_bm25_scores_as_bm25s_does(tmp_path):
    texts = [samples.article(n)[: 60 + 9 * n] for n in range(40)]
    query = "Who opened the new bridges in Boston, Boston?"
    rows = indexing.stem.function([{"id": str(n), "title": "", "text": t} for n, t in enumerate(texts)])
    inverting.write_index(
        [write_shard(f"{tmp_path}/a.parquet", pa.Table.from_pylist(list(rows), indexing.ENTRY))],
        None,
        1,
        tmp_path,
    )
    peer, options = bm25s.BM25(k1=1.5, b=0.75), {"stopwords": "en", "stemmer": Stemmer.Stemmer("english")}
    peer.index(bm25s.tokenize(texts, **options))
    theirs = peer.get_scores(bm25s.tokenize(query, return_ids=False, **options)[0])
    hits = Index(tmp_path, None).search(query, 99)
    assert {int(hit.id): hit.score for hit in hits} == pytest.approx(
        {n: s for n, s in enumerate(theirs) if s}, rel=1e-5
    )
    assert sum(hits[0].words.values()) == pytest.approx(hits[0].score)


@pytest.mark.parametrize("how", ["max", "sum"])
def test_pooling_has_the_plain_formulas_values_and_gradients(how, monkeypatch):
    monkeypatch.setitem(pooling._CHUNK, "cpu", 7)
    torch.manual_seed(0)
    features = torch.randn(9, 5, requires_grad=True)
    table = torch.randn(30, 5, requires_grad=True)
    upstream = torch.randn(3, 30)
    each = (features @ table.T).relu().log1p().split([4, 1, 4])
    plain = torch.stack([one.amax(0) if how == "max" else one.sum(0) for one in each])
    ours = pooling.pool(features, table, [4, 1, 4], how)
    torch.testing.assert_close(ours, plain)
    torch.testing.assert_close(
        *(torch.autograd.grad(result, (features, table), upstream) for result in (ours, plain))
    )


def test_the_concept_loss_ignores_hard_negatives_and_flops_ramps_up():
    torch.manual_seed(0)
    queries, positives, negatives = torch.rand(3, 4, 6)

    def loss(negatives, *weights, progress=0.0):
        return ranking_loss(
            queries, positives, negatives, 3, LossWeights(*weights), torch.tensor(progress)
        ).item()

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


def test_only_a_document_whose_text_is_unchanged_keeps_its_vector():
    vector = {"encoded_by": "model", "dimensions": [1], "weights": [0.5]}
    new = {"id": "a", "title": "Tides", "text": "Tides. Two a day.", "stems": ["tide"]}
    new |= dict.fromkeys(vector)
    for text, expected in ((new["text"], new | vector), ("Tides. One a day.", new)):
        old = new | vector | {"text": text, "stems": ["tides"]}
        assert merge.function("a", [new], [old], False, frozenset()) == [expected]
