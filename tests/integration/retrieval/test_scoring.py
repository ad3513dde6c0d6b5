"""Scores and top k, against brute force and bm25s. Compiling the kernels makes these tests slow."""

import tempfile
from unittest.mock import patch

import bm25s
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array

import samples
from segments import index_of, segment_of
from silversmith.models.retrieval.index.collection import Collection
from silversmith.models.retrieval.index.embeddings import Embeddings
from silversmith.models.retrieval.index.postings import Postings, top_k_indices
from silversmith.models.retrieval.search import bm25
from silversmith.models.retrieval.search.query_terms import query_terms
from silversmith.models.retrieval.text import analyser


def compiled(kind, is_compiled):
    return patch.object(kind, "numpy_budget", 0 if is_compiled else 10**18)


@given(st.integers(0, 10**6), st.integers(1, 700), st.integers(1, 30), st.booleans())
def test_sparse_vectors_give_the_top_k_of_brute_force(seed, documents, count, is_compiled):
    rng = np.random.default_rng(seed)
    # Small whole numbers add up exactly, and tie often.
    matrix, query = (rng.integers(1, 4, shape) * (rng.random(shape) < 0.3) for shape in ((documents, 9), 9))
    terms, ours, scores = np.flatnonzero(query), np.zeros(documents, "f4"), matrix @ query
    with compiled(Postings, is_compiled):
        Postings.of(csr_array(matrix.astype("f4"))).add(ours, terms, query[terms].astype("f4"))
    assert top_k_indices(ours, count).tolist() == [
        at for at in np.argsort(-scores, kind="stable")[:count] if scores[at]
    ]


@given(st.integers(0, 10**6), st.integers(2, 900), st.integers(1, 12))
def test_pruned_bm25_over_segments_gives_the_hits_of_brute_force_over_what_is_left(seed, size, count):
    rng = np.random.default_rng(seed)

    def text(most):
        return " ".join(f"{number}" for number in rng.zipf(1.4, rng.integers(1, most)) % 200)

    papers, queries, cut = [{"text": text(25)} for _ in range(size)], [text(15) for _ in range(8)], size // 2
    removed = np.flatnonzero(rng.random(cut) < 0.2).tolist()
    left = [number for number in range(size) if number not in removed]
    with tempfile.TemporaryDirectory() as folder:
        parted = index_of(
            segment_of(papers[:cut], folder, removed=removed), segment_of(papers[cut:], folder, first=cut)
        )
        whole = Collection([segment_of([papers[number] for number in left], folder)])
    with compiled(Postings, False):
        each = [whole.bm25_scores(query_terms(whole, query)) for query in queries]
    expected = [
        [(str(left[at]), scores[at]) for at in np.argsort(-scores, kind="stable")[:count] if scores[at]]
        for scores in each
    ]
    for is_compiled in (False, True):
        with compiled(Postings, is_compiled):
            assert list(parted.rank(queries, count)) == expected


@given(st.integers(0, 10**6), st.integers(1, 40))
def test_pruned_bm25_is_exact_for_long_queries_high_counts_and_very_uneven_lengths(seed, count):
    rng = np.random.default_rng(seed)
    size = int(rng.choice([30, 3_000, 70_000], p=[0.4, 0.55, 0.05]))
    held = rng.random((size, 40)) < rng.random(40) ** 3
    postings = Postings.of(csr_array((held * rng.zipf(1.8, held.shape).clip(max=60_000)).astype("u2")))
    norms = bm25.norms(rng.zipf(1.5, size).clip(max=50_000), 20)
    terms = np.argsort(held.sum(0))[np.count_nonzero(held.sum(0) == 0) :]
    factors = rng.lognormal(0, rng.choice([0.1, 3]), len(terms)).astype("f4")
    every, ours = np.zeros((2, size), "f4")
    every[barred := rng.random(size) < rng.choice([0, 0.99])] = ours[barred] = -np.inf
    with compiled(Postings, False):
        postings.add(every, terms, factors, norms)
    with compiled(Postings, True):
        found = bm25.Pruner(postings, norms).candidates(ours, terms, factors, count)
    found = found[top_k_indices(ours[found], count)]
    assert found.tolist() == top_k_indices(every, count).tolist()
    assert ours[found].tolist() == every[found].tolist()


@given(st.integers(0, 10**6), st.integers(1, 700), st.integers(1, 300))
def test_eight_bit_products_are_near_the_true_ones_and_the_same_when_compiled(seed, count, width):
    vectors = np.random.default_rng(seed).standard_normal((count + 1, width), "f4") / width**0.5
    vectors[0] = 0
    stored, results = Embeddings.unpacked(Embeddings.of(vectors).packed()), []
    for is_compiled in (False, True):
        with compiled(Embeddings, is_compiled):
            results.append(stored.products(vectors[-1]))
    assert results[0].tolist() == results[1].tolist()
    assert results[0] == pytest.approx(vectors @ vectors[-1], abs=0.03)


def test_bm25_scores_as_bm25s_does(tmp_path):
    texts = [samples.article(n)[: 60 + 9 * n] for n in range(40)]
    query = "Who opened the new bridges in Boston, Boston?"
    peer = bm25s.BM25(k1=1.5, b=0.75)
    peer.index([analyser.stems(text).split() for text in texts])
    theirs = peer.get_scores(analyser.stems(query).split())
    hits = index_of(segment_of([{"text": text} for text in texts], tmp_path)).search(query, 99)
    assert {int(hit.id): hit.score for hit in hits} == pytest.approx(
        {n: s for n, s in enumerate(theirs) if s}, rel=1e-5
    )
    assert sum(hits[0].words.values()) == pytest.approx(hits[0].score)
