"""Reading gold phrases."""

import json

import pytest

from silversmith import SilversmithError
from silversmith.tasks.common.readers.request import Request
from silversmith.tasks.keyphrases.data.documents import read_gold


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.json", json.dumps({"sentences": [["A", "-LRB-"], ["sea", "wall"]], "ner": [[], [[2, 3, "X"]]]})),
        ("a.txt", "A\r\n( sea wall"),
        ("a.csv", 'Text;Keywords\nA ( sea wall;"sea wall; "'),
        ("a.tsv", "text\tkeyphrases\nA ( sea wall\t['sea wall']"),
        ("a.jsonl", json.dumps({"abstract": "A ( sea wall", "keyphrases": ["sea wall"]})),
    ],
)
def test_each_format_gives_its_gold(tmp_path, name, content):
    (tmp_path / name).write_bytes(content.encode())
    (tmp_path / "a.ann").write_text(
        "T1\tX 4 7;8 12\tsea wall\nT2\tY 4 12\tsea wall\nR1\tOf Arg1:T1 Arg2:T2\n"
    )
    (document,) = read_gold([str(tmp_path)], Request())
    assert (document.text.split(), document.phrases) == (["A", "(", "sea", "wall"], ["sea wall"])


def test_a_bad_brat_line_is_named(tmp_path):
    (tmp_path / "a.txt").write_text("Short.")
    (tmp_path / "a.ann").write_text("#1\tnote\nT1\tX 4 70\tsea\n")
    with pytest.raises(SilversmithError, match=r"a\.ann, line 2"):
        read_gold([str(tmp_path)], Request())
