"""Searching small BM25 indexes: filters, phrases, similar papers and passages."""

import numpy as np
import pytest

import samples
from segments import found, index_of, segment_of
from silversmith import SilversmithError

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


@pytest.fixture(scope="module")
def ice(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ice")
    return index_of(segment_of(PAPERS[:1], folder), segment_of(PAPERS[1:], folder, first=1))


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ("year>=2020", "12"),
        ("year: 2021", "1"),
        ("year:2021", "1"),
        ("meta.code: 007", "2"),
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


def test_operators_tell_an_acronym_from_a_word(tmp_path):
    papers = [{"text": "AIDS cohort"}, {"text": "hearing aid cohort"}]
    index = index_of(segment_of(papers, tmp_path))
    assert found(index.search("cohort -AIDS")) == "1"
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


@pytest.mark.parametrize("written", ["ground water", "ground-water", "groundwater", "ground-\r\nwater"])
@pytest.mark.parametrize("asked", ["ground water", "ground-water", "groundwater"])
def test_a_compound_matches_however_it_is_written(tmp_path, written, asked):
    papers = [{"text": "Levels"}, {"text": f"Falling {written} levels near wells"}]
    assert index_of(segment_of(papers, tmp_path)).search(f"{asked}, levels")[0].id == "1"
    assert [hit.is_weak for hit in index_of(segment_of(papers, tmp_path)).search(asked)] == [False]


def test_a_word_is_split_only_into_parts_that_a_document_has_side_by_side(tmp_path):
    assert not index_of(segment_of([{"text": "A pet in the car"}], tmp_path)).search("carpet")


@pytest.mark.parametrize(
    "written", ["nonlinear", "non-linear", "non-\nlinear", "nonlin-\r\n ear", "nonlin- ear"]
)
@pytest.mark.parametrize("asked", ["nonlinear", "non-linear"])
def test_a_quoted_phrase_matches_across_a_hyphen(tmp_path, written, asked):
    papers = [{"text": f"Its {written} colours"}, {"text": f"Colours of {written} glass"}]
    assert found(index_of(segment_of(papers, tmp_path)).search(f'"{asked} colors"')) == "0"


@pytest.mark.parametrize(
    "forms",
    [
        ("type I", "type 1", "Type-I"),
        ("stage IV", "stage 4"),
        ("type II", "type 2"),
        ("grade 3-4", "grade III-IV", "grade III/IV"),
        ("types 1 and 5", "types I and V"),
        ("phase I trial in stage IV", "phase 1 trial in stage IV", "phase I trial in stage 4"),
    ],
)
def test_a_quoted_phrase_matches_a_roman_numeral_or_its_digits(tmp_path, forms):
    others = ["Type 3 disease", "Stage 4.5 disease", "In 4 diseases of stage I, the type has 1"]
    index = index_of(segment_of([{"text": f"{text} disease"} for text in (*forms, *others)], tmp_path))
    for asked in forms:
        assert {hit.id for hit in index.search(f'"{asked} disease"')} == set(map(str, range(len(forms))))
    assert not index.search('"IV diseases of stage"')


@pytest.mark.parametrize(
    "texts", [("chromosome X", "chromosome 10"), ("received IV", "received 4"), ("day I", "day 1")]
)
def test_a_letter_in_a_quoted_phrase_is_not_a_number(tmp_path, texts):
    index = index_of(segment_of([{"text": text} for text in texts], tmp_path))
    assert [[hit.id for hit in index.search(f'"{text}"')] for text in texts] == [["0"], ["1"]]


def test_function_words_get_no_credit_and_a_poor_match_says_so(tmp_path):
    papers = [{"text": "How does vitamin D act?"}, {"text": "Sheep graze"}, {"text": "Auctions"}]
    index = index_of(segment_of(papers, tmp_path))
    (hit,) = index.search("how does vitamin D work")
    assert (set(hit.words), hit.is_weak) == ({"vitamin", "d", "(function words)"}, False)
    assert sum(hit.words.values()) == pytest.approx(hit.score)
    assert [hit.snippet[slice(*span)] for span in hit.matches] == ["vitamin", "D"]
    assert [hit.is_weak for hit in index.search("medieval Icelandic sheep farming")] == [True]


def test_a_hyphenated_word_does_not_count_in_full_twice_in_a_long_query(tmp_path):
    index = index_of(segment_of([{"text": "Nonlinear"}, {"text": "Damping"}], tmp_path))
    short, long = (index.search(f"non-linear damping{' of' * count}") for count in (0, 12))
    assert short[0].score == short[1].score == long[0].score
    assert (long[1].id, long[1].score) == ("0", pytest.approx(0.3 * short[0].score))


def test_the_count_is_of_all_the_hits_that_pass_the_filters(ice):
    assert [ice.count("ice"), ice.count("ice -ships", where="year>2018"), ice.count("zebra")] == [4, 2, 0]
    assert ice.count(like="0") == len(ice.like("0")) == 3


def test_a_long_number_equals_only_itself_and_a_name_may_have_a_colon(tmp_path):
    papers = [{"text": "Ice.", "dc:post": 1234567890123456789 + at} for at in range(3)]
    index = index_of(segment_of(papers, tmp_path))
    for where in (
        "dc:post=1234567890123456790",
        "dc:post: 1234567890123456790",
        {"dc:post": papers[1]["dc:post"]},
    ):
        assert found(index.search("ice", where=where)) == "1"
