"""The audit flow, on tags, features, entities and roles."""

import json
import re

import mlflow
import pandas as pd
import pytest

import samples
import silversmith
import trees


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
