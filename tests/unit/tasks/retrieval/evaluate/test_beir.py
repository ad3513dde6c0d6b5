"""Queries and judgements, as people save them."""

import pytest

import samples
from silversmith import SilversmithError
from silversmith.tasks.retrieval.evaluate.beir import read_judged, read_queries


@pytest.fixture
def queries(tmp_path):
    rows = [{"_id": 1, "text": "tides"}, {"_id": "q2", "text": "reefs", "metadata": {"paper_id": "d9"}}]
    return samples.write_jsonl(tmp_path / "queries.jsonl", rows)


@pytest.mark.parametrize(
    "text",
    [
        "query-id\tcorpus-id\tscore\n1\td1\t2\n1\td2\t0\n",
        "1\td1\t2\r\n1\td2\t0\r\n",
        "\ufeff1 0 d1 2\n\n1  Q0  d2  -1",
        "001 0 d1 2\n001 0 d2 0\n",
        "1,d1,2\n1,d2,0\n",
        "qid iteration docno rel\n1 0 d1 2\n1 0 d2 0\n".replace(" ", "\t"),
    ],
)
@pytest.mark.parametrize("name", ["a.tsv", "qrels"])
def test_qrels_read_the_same_in_every_layout(queries, tmp_path, text, name):
    (tmp_path / name).write_text(text, newline="")
    assert read_judged(queries, str(tmp_path / name), "test").qrels == {"1": {"d1": 2, "d2": 0}}


def test_two_columns_with_no_header_list_relevant_documents(queries, tmp_path):
    (tmp_path / "a.tsv").write_text("1\tMED-a\n")
    assert read_judged(queries, str(tmp_path / "a.tsv"), "test").qrels == {"1": {"MED-a": 1}}


def test_fractional_grades_keep_their_ratios_and_stay_relevant(queries, tmp_path):
    (tmp_path / "a.tsv").write_text("1\td1\t0.5\n1\td2\t0.25\n1\td3\t0.00001\n1\td4\t0\n")
    grades = read_judged(queries, str(tmp_path / "a.tsv"), "test").qrels["1"]
    assert grades == {"d1": 0.5, "d2": 0.25, "d3": 0.00001, "d4": 0}


def test_a_querys_own_document_is_that_of_its_metadata_or_an_unjudged_one_with_its_id(queries, tmp_path):
    for document, own in (("d1", {"1": "1", "q2": "d9"}), ("1", {"q2": "d9"})):
        (tmp_path / "a.tsv").write_text(f"1\t{document}\t1\nq2\td9\t1\nq2\td1\t1\n")
        judged = read_judged(queries, str(tmp_path / "a.tsv"), "test")
        assert (judged.own, judged.qrels["q2"]) == (own, {"d1": 1})


@pytest.mark.parametrize(
    "text",
    [
        "<top>\n<num> Number: 051\n<title> Topic: Tides &amp;\n waves\n<desc> Description:\nWhy?\n</top>\n",
        '<topics><topic number="51"><query>Tides &amp; waves</query><desc>Why?</desc></topic></topics>',
    ],
)
def test_trec_topics_are_queries(tmp_path, text):
    (tmp_path / "topics.txt").write_text(text)
    assert [(row["id"], row["text"]) for row in read_queries(str(tmp_path / "topics.txt"))] == [
        ("51", "Tides & waves")
    ]


def test_a_short_line_of_qrels_is_named(queries, tmp_path):
    (tmp_path / "a.txt").write_text("1 0 d1 1\n1 d2 1\n")
    with pytest.raises(SilversmithError, match="line 2: 3 cells"):
        read_judged(queries, str(tmp_path / "a.txt"), "test")


def test_queries_are_read_in_the_encoding_that_is_given(tmp_path):
    (file := tmp_path / "queries.csv").write_bytes("id,query\n1,Łódź mills\n".encode("cp1250"))
    with pytest.raises(SilversmithError, match=r"line 2: .*--encoding"):
        read_queries(str(file))
    assert [row["text"] for row in read_queries(str(file), "cp1250")] == ["Łódź mills"]
