"""Every door reads and refuses the same pairs. The texts are model-written."""

import pandas as pd
import pytest

import samples
from silversmith import SilversmithError
from silversmith.frames import answer_rows
from silversmith.models.factcheck.inputs import DOCUMENT_NAMES, Pair
from silversmith.tasks.common.readers.columns import TEXT
from silversmith.tasks.common.readers.records import read_all
from silversmith.tasks.factcheck.config import Checking
from silversmith.tasks.factcheck.data.pairs import check_request, read_labelled
from silversmith.tasks.factcheck.pyfunc import ServedPair

SOURCE, CLAIM = "The ferry left Oban at noon.", "The ferry left."
KOREAN_DATA = '{"이름": "항구 사무소", "주소": "부산 중구"}'


def from_file(folder, row):
    (read,) = read_all([samples.write_jsonl(folder / "a.jsonl", [row])], check_request(Checking()))
    return Pair.of(read)


@pytest.mark.parametrize(
    ("row", "passages"),
    [
        ({"context": "support-chat", "retrieved_contexts": [SOURCE]}, (SOURCE,)),
        ({"context": "support-chat", "retrieved_contexts": None}, ("",)),
        ({"document": "faq.pdf", "contexts": [SOURCE]}, (SOURCE,)),
        ({"text": None, "passages": [SOURCE]}, (SOURCE,)),
        ({"context": [SOURCE], "retrieval_context": None}, (SOURCE,)),
        ({"context": "support-chat", "document": SOURCE}, (SOURCE,)),
        ({"context": [SOURCE], "retrieval_context": None, "document": "faq.pdf"}, (SOURCE,)),
        ({"text": KOREAN_DATA}, (KOREAN_DATA,)),
    ],
)
def test_a_file_and_the_api_find_the_same_source(tmp_path, row, passages):
    row |= {"response": CLAIM}
    through_mlflow = Pair.of(answer_rows([row], ServedPair, list)[0].model_dump(exclude_unset=True))
    assert from_file(tmp_path, row).passages == Pair.of(row).passages == through_mlflow.passages == passages


def test_a_file_and_the_api_find_the_same_claim(tmp_path):
    row = {"text": SOURCE, "answer": "It sank.", "summary": CLAIM}
    assert from_file(tmp_path, row).claim == Pair.of(row).claim == CLAIM
    assert TEXT.aliases[0] == DOCUMENT_NAMES


@pytest.mark.parametrize(
    ("source", "claim", "problem"),
    [
        ("항구 사무소는 월요일에 문을 닫는다.", "사무소는 월요일에 연다.", "is not English"),
        (SOURCE, "Le bateau est parti du port à midi.", "is not English"),
        ("Le bateau est parti du port à midi.", CLAIM, "is not English"),
        ("2", CLAIM, "is only the number 2"),
        (SOURCE, "The ferry left at noon and " * 2000, "is longer than 50,000 characters"),
        (SOURCE, "It left. " * 1001, "has more than 1,000 sentences"),
    ],
    ids=["korean", "claim", "source", "number", "characters", "sentences"],
)
def test_a_file_and_the_api_refuse_the_same_pair(tmp_path, source, claim, problem):
    with pytest.raises(SilversmithError, match=f"of pair 1 {problem}"):
        Pair.of((source, claim))
    with pytest.raises(SilversmithError, match=f"line 1: the (text|claim) {problem}"):
        from_file(tmp_path, {"text": source, "claim": claim})


def verdicts_csv(folder, labels=("CORRECT", "INCORRECT"), **kept):
    own = [f'[{{"span": [0, 3], "label": "{label}"}}]' for label in ("CORRECT", "INCORRECT")]
    columns = {"claim": CLAIM, "label": labels, "passage": [0, 1], "passage_span": "[0, 9]", "sentences": own}
    pd.DataFrame(columns | kept).to_csv(file := folder / "verdicts.csv", index=False)
    return str(file)


def test_checks_own_output_is_no_set_of_labels_until_it_has_sources_and_a_users_labels(tmp_path):
    with pytest.raises(SilversmithError, match="verdicts without their sources"):
        read_labelled(verdicts_csv(tmp_path))
    with pytest.raises(SilversmithError, match="the checker's own verdict"):
        read_labelled(verdicts_csv(tmp_path, context=SOURCE))
    for users in ({"labels": ["INCORRECT", "CORRECT"]}, {"input_label": [0, 1]}):
        rows = read_labelled(verdicts_csv(tmp_path, context=SOURCE, **users)).rows
        assert [(row["text"], row["label"]) for row in rows] == [(SOURCE, False), (SOURCE, True)]
