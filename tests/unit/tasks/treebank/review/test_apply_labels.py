"""`apply` on tags, features and entities."""

import pytest

import samples
import trees
from silversmith.models.treebank.formats.tag_schemes import recode

SCHEMES = ["IOB1", "BIO", "BIOES", "BILOU"]
PAIRS = [trees.entities(number) for number in range(3)]


def in_scheme(pairs, scheme):
    return list(zip((word for word, _ in pairs), recode([tag for _, tag in pairs], scheme), strict=True))


@pytest.fixture
def apply(cli, tmp_path):
    def run(text, rows, *flags, status=0):
        (tmp_path / "a.txt").write_bytes(text.encode())
        about = {"file": "a.txt", "sent_id": "1", "token_id": 1, "decision": "edit"}
        decisions = samples.write_jsonl(tmp_path / "d.jsonl", [about | row for row in rows])
        arguments = [tmp_path / "a.txt", "--decisions", decisions, "--out", tmp_path / "out", *flags]
        result = cli("treebank", "apply", *arguments, status=status)
        return result.err if status else (tmp_path / "out" / "a.txt").read_bytes().decode()

    return run


NEIGHBOURS = [("Ada", "B-LOC"), ("Moss", "I-LOC"), ("Ed", "B-PER"), ("sings", "O")]
RETYPED = {"column": "ner", "last_token_id": 2, "form": "Ada Moss", "label": "LOC", "new_label": "PER"}


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize("save", [trees.conll2003, trees.entity_records])
def test_an_entity_is_mended_as_a_span_in_the_files_own_scheme(apply, scheme, save):
    fixed = [("Ada", "B-PER"), ("Moss", "I-PER"), *NEIGHBOURS[2:]]
    before, after = (
        save([in_scheme(one, scheme) for one in (pairs, *PAIRS)]) for pairs in (NEIGHBOURS, fixed)
    )
    assert apply(before.replace("\n", "\r\n"), [RETYPED]) == after.replace("\n", "\r\n")


def test_tags_that_are_numbers_need_their_names_and_stay_numbers(apply):
    text = '{"meta": {"ner_tags": [3]}, "tokens": ["Ada", "Moss"], "ner_tags":[ 3,4 ]}\n'
    assert "--tag-names" in apply(text, [RETYPED], status=2)
    names = ["--tag-names", "O", "B-PER", "I-PER", "B-LOC", "I-LOC"]
    assert apply(text, [RETYPED], *names) == text.replace("3,4", "1,2")


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"label": "ORG"}, "now has 'Ada Moss' (LOC)"),
        ({"last_token_id": 1, "form": "Ada"}, "a part of the entity"),
        ({"last_token_id": 9}, "with a word 9"),
        ({"new_label": "O O O"}, "does not fit 2 words"),
    ],
)
def test_a_stale_or_unfit_decision_about_an_entity_is_refused(apply, row, message):
    assert message in apply(trees.conll2003([NEIGHBOURS]), [RETYPED | row], status=2)


def test_tags_features_and_arcs_are_mended_in_one_go(apply):
    line = "1\tCats\tcat\t{}\tNNS\t{}\t{}\t_\t_\n2\tpurr\tpurr\tVERB\tVBP\t{}\t0\troot\t_\t_\n"
    rows = [
        {"column": "upos", "form": "Cats", "label": "ADJ", "new_label": "NOUN"},
        {"column": "Number", "form": "Cats", "label": "_", "new_label": "Plur"},
        {"column": "Case", "token_id": 2, "form": "purr", "label": "Nom", "new_label": "_"},
        {"form": "Cats", "head": 2, "label": "obj", "new_label": "nsubj"},
    ]
    before = line.format("ADJ", "Case=Nom|NumType=Card", "2\tobj", "Case=Nom")
    assert apply(before, rows) == line.format("NOUN", "Case=Nom|Number=Plur|NumType=Card", "2\tnsubj", "_")
