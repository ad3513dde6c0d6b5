"""Reading sources and labelled claims from files. The texts are model-written."""

from types import SimpleNamespace

import pytest

import samples
from silversmith import SilversmithError
from silversmith.tasks.factcheck.data.pairs import as_passages, read_labelled


@pytest.mark.parametrize(
    ("given_as", "source"),
    [
        ("['One.', \"It's two.\"]", ["One.", "It's two."]),
        ("['One.'\n 'Two.']", ["One.", "Two."]),
        ("['One.\nTwo.']", ["One.\nTwo."]),
        ([{"title": "Ports", "text": "One.", "chunk_id": 3}], ["One.\n\nPorts"]),
        ([SimpleNamespace(page_content="One.")], ["One."]),
        ([{"stars": 5, "text": "Good."}], '[{"stars": 5, "text": "Good."}]'),
        ('["One.", "Two."]', ["One.", "Two."]),
        ("['Tis the season]", "['Tis the season]"),
        ([{"text": "One.", "score": 0.9}], ["One."]),
        ([{"port": "Oban"}], '[{"port": "Oban"}]'),
        ({"open": False}, '{"open": false}'),
    ],
)
def test_sources_as_tools_write_them(given_as, source):
    assert as_passages(given_as) == source


def test_deepevals_context_stands_in_only_if_nothing_was_asked_of_the_retriever(tmp_path):
    row = {"input": "When?", "actual_output": "1887", "context": ["Known."], "label": 1}
    rows = [row | {"retrieval_context": found} for found in (None, [], ["Found."])] + [
        row | {"label": 0, "retrieval_context": None}
    ]
    read = read_labelled(samples.write_jsonl(tmp_path / "a.jsonl", rows)).rows
    assert [one["text"] for one in read] == [["Known."], [], ["Found."], ["Known."]]
    (tmp_path / "a.csv").write_text(
        "actual_output,retrieval_context,context,label\n7,One.|Two.,,1\n8,,Known.,0\n"
    )
    assert [one["text"] for one in read_labelled(str(tmp_path / "a.csv")).rows] == [
        ["One.", "Two."],
        ["Known."],
    ]


def test_a_row_with_its_source_in_another_column_is_refused(tmp_path):
    rows = [{"contexts": ["One."], "answer": "A", "label": 1}, {"context": "Two.", "answer": "B", "label": 0}]
    with pytest.raises(SilversmithError, match="line 2: the text is empty"):
        read_labelled(samples.write_jsonl(tmp_path / "a.jsonl", rows))


def test_a_long_labelled_file_is_not_taken_for_ranked_pairs(tmp_path):
    rows = [{"text": "One.", "claim": "Two.", "label": number % 2} for number in range(1500)]
    labelled = read_labelled(samples.write_jsonl(tmp_path / "a.jsonl", rows))
    assert (len(labelled.rows), labelled.paired) == (1500, False)


def test_only_training_needs_error_spans_to_be_offsets(tmp_path):
    rows = [{"text": "One.", "claim": "Two.", "label": label, "error_spans": ["Two"]} for label in (0, 1)]
    file = samples.write_jsonl(tmp_path / "a.jsonl", rows)
    assert len(read_labelled(file).rows) == 2
    with pytest.raises(SilversmithError, match="not a list of"):
        read_labelled(file, to_train=True)
