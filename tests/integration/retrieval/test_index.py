"""Segments and what searches them, each against brute force or an independent implementation."""

import tempfile
from unittest.mock import patch

import bm25s
import numpy as np
import pytest
import Stemmer
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array

import samples
from segments import found, index_of, segment_of
from silversmith import SilversmithError
from silversmith.models.retrieval.index.collection import Collection
from silversmith.models.retrieval.index.embeddings import Embeddings
from silversmith.models.retrieval.index.postings import Postings, best
from silversmith.models.retrieval.search import bm25
from silversmith.models.retrieval.text.analysers import BASIC, SCIENTIFIC
from silversmith.tasks.retrieval.index import update

PAPERS = [
    {"title": "Sea ice", "text": "Thin sea ice melts.", "year": 2019, "venue": "Polar", "tags": ["a", "b"]},
    {"title": "Ice at sea", "text": "Ships meet ice.", "year": "2021", "venue": "Ships", "day": "2021-03-09"},
    {
        "title": "Ice cores",
        "text": "Cores date the ice.",
        "year": 2023.0,
        "meta": {"code": "007"},
        "day": "n.d.",
    },
    {
        "title": "Ice",
        "text": "",
        "year": "unknown",
        "tags": ["b"],
        "meta": {"code": "7"},
        "day": "2022-01-01",
    },
]


def compiled(kind, is_compiled):
    return patch.object(kind, "left_to_numpy", 0 if is_compiled else 10**18)


@pytest.fixture(scope="module")
def ice(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ice")
    return index_of(segment_of(PAPERS[:1], folder), segment_of(PAPERS[1:], folder, first=1))


@given(st.integers(0, 10**6), st.integers(1, 700), st.integers(1, 30), st.booleans())
def test_sparse_vectors_give_the_top_k_of_brute_force(seed, documents, count, is_compiled):
    rng = np.random.default_rng(seed)
    # Small whole numbers add up exactly, and tie often.
    matrix, query = (rng.integers(1, 4, shape) * (rng.random(shape) < 0.3) for shape in ((documents, 9), 9))
    terms, ours, scores = np.flatnonzero(query), np.zeros(documents, "f4"), matrix @ query
    with compiled(Postings, is_compiled):
        Postings.of(csr_array(matrix.astype("f4"))).add(ours, terms, query[terms].astype("f4"))
    assert best(ours, count).tolist() == [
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
        each = [whole.word_scores(whole.words(query)) for query in queries]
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
        found = bm25.Pruner(postings, norms).contenders(ours, terms, factors, count)
    found = found[best(ours[found], count)]
    assert found.tolist() == best(every, count).tolist()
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
    peer, options = bm25s.BM25(k1=1.5, b=0.75), {"stopwords": "en", "stemmer": Stemmer.Stemmer("english")}
    peer.index(bm25s.tokenize(texts, **options))
    theirs = peer.get_scores(bm25s.tokenize(query, return_ids=False, **options)[0])
    segment = segment_of([{"text": text} for text in texts], tmp_path, BASIC)
    hits = index_of(segment, analyser=BASIC).search(query, 99)
    assert {int(hit.id): hit.score for hit in hits} == pytest.approx(
        {n: s for n, s in enumerate(theirs) if s}, rel=1e-5
    )
    assert sum(hits[0].words.values()) == pytest.approx(hits[0].score)


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ("year>=2020", "12"),
        ("year = 2023", "2"),
        (["year≥2019", "year<2021"], "0"),
        (["venue=Polar", "venue=Ships"], "01"),
        ("venue!=Polar", "123"),
        ({"tags": "b"}, "03"),
        ({"year": [2019, 2021]}, "01"),
        ("meta.code=007", "2"),
        ("day>=2021-03", "13"),
        ("day>2021", "3"),
        ({"year": np.int64(2021)}, "1"),
        ({"year": range(2020, 2030)}, "12"),
    ],
)
def test_filters_are_exact(ice, where, expected):
    assert found(ice.search("ice", where=where)) == expected


def test_years_compare_with_dates_and_truth_has_any_spelling(tmp_path):
    values = [(2019, True), ("2020", "TRUE"), ("2021-05-01", False), ("2018-01-01", None)]
    index = index_of(
        segment_of([{"text": "ice", "date": date, "open": free} for date, free in values], tmp_path)
    )
    assert [found(index.search("ice", where=one)) for one in ("date>=2020", "open=True")] == ["12", "01"]


def test_operators_tell_an_acronym_from_a_word_and_are_off_with_the_first_analyser(tmp_path):
    papers = [{"text": "AIDS cohort"}, {"text": "hearing aid cohort"}]
    index, old = (index_of(segment_of(papers, tmp_path, one), analyser=one) for one in (SCIENTIFIC, BASIC))
    assert [found(one.search("cohort -AIDS")) for one in (index, old)] == ["1", "01"]
    assert found(index.search("cohort", concepts=["hearing aids"])) == "1"


def test_a_filter_acts_before_the_top_k_and_changes_no_score(ice):
    last = ice.search("sea ice")[-1]
    assert ice.search("sea ice", 1, where={"year": last.fields["year"]}) == [last]


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("yaer>1", "Choose among day, meta.code"),
        ("year", "is no condition"),
        ("venue>3", "cannot be compared"),
    ],
)
def test_a_bad_filter_says_what_to_write(ice, where, message):
    with pytest.raises(SilversmithError, match=message):
        ice.search("ice", where=where)


@pytest.mark.parametrize(
    ("query", "expected"),
    [('"sea ice"', "0"), ("ice -ships", "023"), ('ice -"sea ice" -core', "13"), ('"ice melted"', "0")],
)
def test_a_phrase_is_required_and_a_minus_excludes(ice, query, expected):
    assert found(ice.search(query)) == expected
    assert found(ice.search(query, operators=False)) == "0123"


def test_a_paper_is_not_like_itself(ice):
    assert ice.like(0)[0].id == "1"
    assert found(ice.like("0")) == "123"
    with pytest.raises(SilversmithError, match="no document '9'"):
        ice.like(9)


def test_a_hit_names_the_passage_of_a_long_text(tmp_path):
    text = f"{samples.article(1) * 8} Narwhals dive deep. {samples.article(2) * 8}"
    (hit,) = index_of(segment_of([{"text": text, "year": 2020}], tmp_path)).search("narwhal")
    assert (hit.text, hit.fields) == (text, {"year": 2020})
    assert "Narwhals" in text[slice(*hit.passage)]
    assert hit.passage[1] - hit.passage[0] < len(text) / 3
    assert [hit.snippet[slice(*span)] for span in hit.matches] == ["Narwhals"]


def test_a_document_of_stop_words_upsets_no_other(tmp_path):
    assert found(index_of(segment_of([{"text": "of the"}, {"text": "ice"}], tmp_path)).search("ice")) == "1"
    assert not index_of(segment_of([{"text": "of the"}], tmp_path)).search("the ice")


def test_only_a_document_whose_passages_are_unchanged_keeps_its_vectors():
    vector = {"encoded_by": "model", "vectors": [b"1234"]}
    new = {"id": "a", "title": "Tides", "text": "Two a day.", "fields": '{"year": 1}'} | dict.fromkeys(vector)
    for text, expected in (("Two a day.", vector), ("One a day.", dict.fromkeys(vector))):
        old = new | vector | {"text": text, "fields": "{}", "passages": [[0, 10]]}
        (kept,) = update.keep_vectors.function("a", [dict(new)], [old], 50)
        assert kept.items() >= (new | expected).items()
    # Release 0.1.0 encoded a long text whole.
    (kept,) = update.keep_vectors.function("a", [dict(new)], [old | {"text": new["text"]}], 1)
    assert kept == new | vector | {"passages": [(0, 10)]}


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ('"bird migration happens"', "01"),
        ('bird -"migration happens"', "234"),
        ('"long term information"', "2"),
        ('"no effect"', "3"),
        ('effect -"no effect"', "4"),
    ],
)
def test_a_phrase_matches_across_a_broken_word_and_keeps_its_negation(tmp_path, query, expected):
    texts = [
        "Bird migra-\ntion hap-\r\npens at night.",
        "Bird migration happens by day.",
        "Migra-\ntion of a bird happens with long-\nterm in-\nformation.",
        "Light had no effect on the bird.",
        "No bird felt an effect.",
    ]
    assert found(index_of(segment_of([{"text": text} for text in texts], tmp_path)).search(query)) == expected
