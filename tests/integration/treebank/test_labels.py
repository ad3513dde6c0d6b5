"""Audits of tags, features, entities and roles."""

import json
import re

import mlflow
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import samples
import silversmith
import trees
from silversmith.models.treebank.detectors.encoder_context import View, distinct_passages
from silversmith.models.treebank.features.tokens import clues
from silversmith.models.treebank.formats.detection import parse
from silversmith.models.treebank.formats.tag_schemes import decode, encode, recoded, span_label, span_tags
from silversmith.models.treebank.sentences import Broken, word_frame

SCHEMES = ["IOB1", "BIO", "BIOES", "BILOU"]
TAGS = st.lists(st.sampled_from(["O", "B-PER", "I-PER", "B-LOC", "I-LOC"]), min_size=1, max_size=8).map(
    recoded
)
PAIRS = [trees.entities(number) for number in range(3)]


def in_scheme(pairs, scheme):
    return list(zip((word for word, _ in pairs), recoded([tag for _, tag in pairs], scheme), strict=True))


@given(TAGS, st.sampled_from(SCHEMES))
def test_every_scheme_and_a_spans_label_keep_the_entities(tags, scheme):
    assert decode(encode(decode(tags), len(tags), scheme)) == decode(tags)
    assert span_tags(span_label(tags), len(tags)) == tags


@pytest.mark.parametrize(
    "text",
    [
        *(trees.conll2003([in_scheme(pairs, scheme) for pairs in PAIRS]) for scheme in SCHEMES),
        trees.conll2003(PAIRS).replace("\n", " \r\n"),
        trees.conll2003(PAIRS).replace(" NN I-NP ", "\t").replace("-DOCSTART-", "# made by a tool:"),
        "\n".join("".join(f"{n}\t{w}\t{t}\t-\n" for n, (w, t) in enumerate(pairs, 1)) for pairs in PAIRS),
        "\n".join(
            "".join(f"{w} {t} {'B-LOC' if t == 'I-LOC' else 'O'}\n" for w, t in pairs) for pairs in PAIRS
        ),
        "\n".join("".join(f"{w} I-NP {t} {t.replace('PER', 'LOC')}\n" for w, t in pairs) for pairs in PAIRS),
        trees.entity_records(PAIRS),
        json.dumps([json.loads(line) for line in trees.entity_records(PAIRS).splitlines()], indent=1),
    ],
)
def test_each_format_gives_the_same_entities(text):
    sentences = list(parse(text, "ner").sentences())
    assert [[(word.form, word.label) for word in one.words] for one in sentences] == PAIRS
    assert not any(one.notes for one in sentences)


def test_a_stray_line_before_the_records_is_broken_and_the_rest_are_read():
    broken, *rest = parse("# exported today\n" + trees.entity_records(PAIRS), "ner").sentences()
    assert (type(broken), broken.line, len(rest)) == (Broken, 1, len(PAIRS))


def test_bad_entity_tags_are_named_by_line():
    text = trees.conll2003([*PAIRS, [("#", "O"), ("Ed", "I-PER")], [("Ed", "PER")]])
    *_, odd, broken = parse(text, "ner").sentences()
    assert [(note.line, "BIO would have B-PER" in note.cause) for note in odd.notes] == [
        (broken.line - 2, True)
    ]
    assert (type(broken), broken.line) == (Broken, len(text.splitlines()))


def records_of(*documents):
    rows = (
        {"tokens": [form], "ner_tags": ["O"], "doc_id": at}
        for form, at in zip("abcd", documents, strict=True)
    )
    return "\n".join(map(json.dumps, rows))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("-DOCSTART- O\n\na O\n\nb O\n\n-DOCSTART- O\n\nc O\n\nd O\n", ["a b", "c d"]),
        ("# newdoc\ra O\r\r# newdoc id = 2\rb O\r\rc O\r\rd O\r", ["a", "b c", "d"]),
        ("-DOCSTART- O\n\na O\n\nb O\n", ["a", "b"]),
        ("a O\n\nNEW O\nYORK O\n\na O\n", ["a", "New York"]),
        (records_of(0, 0, 1, 2), ["a b", "c", "d"]),
        (records_of(None, None, "x", "x"), ["a", "b", "c d"]),
    ],
)
def test_only_the_sentences_of_one_document_are_encoded_together(text, expected):
    words = word_frame(parse(text, "ner").sentences())
    passages, rows = distinct_passages(words, View(1, 1, passage_words=2))
    assert [" ".join(passage) for passage in passages] == expected
    read = " ".join(expected).lower().split()
    assert [read[row] for row in rows] == words["form"].str.lower().tolist()


@pytest.mark.parametrize("column", ["upos", "ner", "srl"])
def test_no_clue_leaks_a_words_own_label(column):
    text = trees.conll2003(PAIRS) if column == "ner" else trees.propositions([trees.sentence(1)])
    words = word_frame(parse(text, column).sentences())
    for row in words.index:
        changed = words.assign(label=words["label"].mask(words.index == row, "B-X"))
        assert (clues(words, column, 2**20)[row] == clues(changed, column, 2**20)[row]).all()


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


def spoiled_texts(column):
    """A file with one wrong label, and the file without it."""
    if column == "ner":
        clean = trees.conll2003(map(trees.entities, range(300)))
        return clean.replace("B-LOC\nEllen NN I-NP I-LOC", "B-PER\nEllen NN I-NP I-PER", 1), clean
    clean = trees.propositions(map(trees.sentence, range(300))).replace("NOUN\t_\t_", "NOUN\t_\tNumber=Sing")
    wrong = {"upos": ("\tDET\t", "\tADJ\t"), "Number": ("Number=Sing", "_"), "srl": ("ARG1", "ARG0")}
    return clean.replace(*wrong[column], 1), clean


@pytest.mark.usefixtures("client")
@pytest.mark.parametrize("column", ["upos", "Number", "ner", "srl"])
def test_a_wrong_label_is_found_accepted_on_the_page_and_mended(cli, page, tiny_encoder, tmp_path, column):
    spoiled, clean = spoiled_texts(column)
    (file := tmp_path / "a.conll").write_text(spoiled)
    second = (
        ["--encoder", tiny_encoder, "--reader-epochs", 5]
        if column in ("ner", "srl")
        else ["--encoder", "none"]
    )
    cli(
        "treebank",
        "audit",
        file,
        "--column",
        column,
        *second,
        "--folds",
        2,
        "--out",
        out := tmp_path / "audit",
    )
    first = samples.read_jsonl(out / "candidates.jsonl")[0]
    pairs = enumerate(zip(spoiled.splitlines(), clean.splitlines(), strict=True), 1)
    lines = [number for number, (one, other) in pairs if one != other]
    assert [first["line"], first.get("last_line", first["line"])] == [lines[0], lines[-1]]

    page.goto((out / "report.html").as_uri())
    page.keyboard.type("ar")
    trees.exported(page, decisions := tmp_path / "d.jsonl")
    cli("treebank", "apply", file, "--decisions", decisions, "--out", tmp_path / "fixed")
    assert (tmp_path / "fixed" / "a.conll").read_text() == clean

    known = pd.DataFrame({"line": lines, "predicate": first.get("predicate")})
    known.to_csv(tmp_path / "known.csv", index=False)
    result = json.loads(
        cli("treebank", "evaluate", out, "--corrections", tmp_path / "known.csv", "--json").out
    )
    assert result["all"]["average_precision"] == 1

    name = f"treebank-{column}"
    assert silversmith.load(name).column == column
    (served,) = mlflow.pyfunc.load_model(f"models:/{name}@champion").predict([{"text": spoiled}])
    assert served["findings"][0]["line"] == lines[0]
    cli("treebank", "audit", file, "--model", name, "--decisions", decisions, "--out", tmp_path / "again")
    rejected = samples.read_jsonl(decisions)[1]
    again = pd.DataFrame(samples.read_jsonl(tmp_path / "again" / "candidates.jsonl"))
    assert again["line"][0] == lines[0]
    assert again[
        (again["line"] == rejected["line"]) & (again.get("predicate", 0) == rejected.get("predicate", 0))
    ].empty


@pytest.mark.usefixtures("client")
@pytest.mark.parametrize(
    ("column", "message"),
    [
        ("Numbr", "The features here are Number"),
        ("xpos", "nothing to audit"),
        ("ner", "no column has entity tags"),
    ],
)
def test_a_column_that_is_not_there_is_explained(cli, tmp_path, column, message):
    (tmp_path / "a.conllu").write_text(spoiled_texts("upos")[1])
    arguments = ["--column", column, "--encoder", "none", "--out", tmp_path / "out"]
    assert message in cli("treebank", "audit", tmp_path / "a.conllu", *arguments, status=2).err


@pytest.mark.usefixtures("client")
@pytest.mark.parametrize(("rare", "is_suspect"), [(1, True), (150, False)])
def test_a_unique_tag_is_suspect_only_where_those_are_unusual(cli, tmp_path, rare, is_suspect):
    numbers = iter(range(rare))
    text = re.sub("\tNOUN\t", lambda _: f"\tN{next(numbers)}\t", spoiled_texts("upos")[1], count=rare)
    (tmp_path / "a.conllu").write_text(text)
    flags = ["--column", "upos", "--profile", "quick", "--name", "rare", "--out", tmp_path / "out"]
    cli("treebank", "audit", tmp_path / "a.conllu", *flags)
    scores = pd.read_parquet(tmp_path / "out" / "scores.parquet")
    assert (
        scores.loc[scores["label"].str.fullmatch(r"N\d+"), "label_probability"].median() < 0.01
    ) == is_suspect
