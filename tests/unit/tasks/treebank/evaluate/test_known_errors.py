"""Lists of known errors in entities."""

import pytest

import trees
from silversmith.errors import SilversmithError
from silversmith.models.treebank.formats.autodetect import parse
from silversmith.models.treebank.sentences import word_frame
from silversmith.tasks.treebank.evaluate.evaluation import suggestion_accuracy
from silversmith.tasks.treebank.evaluate.known_errors import match_corrections

PAIRS = [("in", "O"), ("Port", "B-PER"), ("Ellen", "I-PER"), ("today", "O")]
SCORES = word_frame(parse(trees.conll2003([PAIRS, [("Yes", "O")]]), "ner").sentences()).assign(
    column="ner",
    best_label=["O", "B-LOC", "I-LOC", "O", "O"],
    suggested_label="B-LOC",
    score=0.5,
    flagged=False,
    rule=None,
)


def corrected(tmp_path, text):
    (tmp_path / "known.csv").write_text(text)
    return match_corrections(SCORES, str(tmp_path / "known.csv"))[0]


@pytest.mark.parametrize(
    "text",
    [
        "line,new\n4,B-LOC\n5,I-LOC\n",
        "line,new\n4,I-LOC\n5,I-LOC\n",
        "line,new\n4,B-LOC\n5,E-LOC\n",
        "line,last_line,new_label\n4,5,LOC\n",
        "sent_id,token_id,last_token_id,kind,new_label\n1,1,3,entity,O B-LOC I-LOC\n",
    ],
)
def test_spans_and_tags_of_any_scheme_name_the_same_errors(tmp_path, text):
    found = corrected(tmp_path, text)
    assert found["new_label"].to_dict() == {1: "B-LOC", 2: "I-LOC"}
    assert suggestion_accuracy(SCORES, found) == {"errors": 2, "right": 1}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("line,last_line\n5,7\n", "does not end in its sentence"),
        ("line,last_line\n5,4\n", "does not end in its sentence"),
        ("line,last_line,new\n4,5,O O O\n", "does not fit 2 words"),
        ("line,kind\n4,head\n", "corrects tree, and this audit is of ner"),
        ("line,column\n4,UPOS\n", "corrects upos"),
    ],
)
def test_corrections_that_do_not_fit_are_refused(tmp_path, text, message):
    with pytest.raises(SilversmithError, match=message):
        corrected(tmp_path, text)
