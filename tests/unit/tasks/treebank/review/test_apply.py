"""`apply` on trees."""

import bz2
import gzip
import json
import lzma

import pytest

import samples
import trees

ROWS = [
    ["Cafés", "NOUN", 2, "nsubj"],
    ["serve", "VERB", 0, "root"],
    ["tea", "NOUN", 2, "obj"],
    ["daily", "ADV", 3, "amod"],
]
FIXED = [*ROWS[:3], ["daily", "ADV", 2, "advmod"]]


def decision(token_id=4, **fields):
    form, _, head, label = ROWS[token_id - 1]
    about = {
        "file": "a.conllu",
        "sent_id": "s0",
        "token_id": token_id,
        "form": form,
        "head": head,
        "label": label,
    }
    return about | {"decision": "accept", "suggested_head": 2, "suggested_label": "advmod"} | fields


@pytest.fixture
def apply(cli, tmp_path):
    def run(content, decisions, status=0):
        (tmp_path / "a.conllu").write_bytes(content if isinstance(content, bytes) else content.encode())
        file = samples.write_jsonl(tmp_path / "d.jsonl", decisions)
        result = cli(
            "treebank",
            "apply",
            tmp_path / "a.conllu",
            "--decisions",
            file,
            "--out",
            tmp_path / "out",
            status=status,
        )
        copy = tmp_path / "out" / "a.conllu"
        assert copy.exists() == (status == 0)
        return result.err if status else copy.read_bytes()

    return run


SAVED_AS = {
    "conllu": lambda s: trees.conllu(s).encode(),
    "windows": lambda s: (trees.conllu(s) + "1\tbroken").replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16": lambda s: trees.conllu(s).encode("utf-16"),
    "no last line end": lambda s: trees.conllu(s).rstrip().encode(),
    "klue": lambda s: trees.klue(s).encode(),
    "nikl": lambda s: trees.nikl(s, None).encode(),
    "nikl indented": lambda s: trees.nikl(s).encode(),
}


@pytest.mark.parametrize("name", SAVED_AS)
def test_only_the_decided_arc_changes(apply, name):
    save = SAVED_AS[name]
    assert apply(save([ROWS, ROWS]), [decision(), decision(1, decision="reject")]) == save([FIXED, ROWS])
    assert apply(save([ROWS, ROWS]), []) == save([ROWS, ROWS])


@pytest.mark.parametrize("codec", [gzip, bz2, lzma])
def test_a_copy_is_compressed_like_its_original(apply, codec):
    original = codec.compress(trees.conllu([ROWS, ROWS]).encode())
    copy = apply(original, [decision()])
    assert codec.decompress(copy).decode() == trees.conllu([FIXED, ROWS])
    assert codec is not gzip or copy[4:8] == bytes(4), "a timestamp would make each run's copy different"
    assert apply(original, []) == original


@pytest.mark.parametrize(
    ("deps", "edit", "expected"),
    [
        ("1:dep|3:amod:in", {"new_head": 2}, "1:dep|2:amod:in"),
        ("3:amod:in", {"new_label": "obj"}, "3:obj"),
        ("2.1:dep|3:amod", {"new_head": 1}, "1:amod|2.1:dep"),
        ("_", {"new_head": 1}, "_"),
    ],
)
def test_deps_follows_a_changed_arc(apply, deps, edit, expected):
    corrected = apply(trees.conllu([ROWS]).replace("3:amod", deps), [decision(decision="edit", **edit)])
    assert corrected.decode().splitlines()[4].split("\t")[8] == expected


def test_a_sentences_decisions_are_judged_together(apply):
    swap = [
        decision(2, decision="edit", new_head=3, new_label="acl"),
        decision(3, decision="edit", new_head=0, new_label="root"),
    ]
    corrected = json.loads(apply(trees.nikl([ROWS]), swap))["document"][0]["sentence"][0]["DP"]
    assert [(arc["head"], arc["dependent"]) for arc in corrected] == [
        (2, []),
        (3, [1]),
        (-1, [2, 4]),
        (3, []),
    ]


@pytest.mark.parametrize(
    ("decisions", "message"),
    [
        ([decision(form="weekly")], "line 5 now has 'daily'"),
        ([decision(head=1)], "now has"),
        ([decision(sent_id="gone")], "no valid sentence gone"),
        ([decision(file="b.conllu")], "not among the files"),
        ([decision(3, suggested_head=4)], "cycle"),
        ([decision(1, suggested_head=3), decision(3, suggested_head=1)], "cycle"),
        ([decision(suggested_head=0)], "2 roots"),
        ([decision(suggested_label="root")], "the label root"),
        ([decision(suggested_head=9)], "has 4 words"),
        ([decision(), decision(suggested_head=1)], "contradicts"),
        ([decision(), decision(decision="reject")], "contradicts the rejection in"),
        ([decision(suggested_label="a\tb")], "no treebank can hold"),
        ([decision(decision="maybe")], "accept, reject or edit"),
        ([decision(format_version=2)], "upgrade"),
    ],
)
def test_a_stale_or_harmful_decision_is_refused_by_line(apply, decisions, message):
    error = apply(trees.conllu([ROWS]), decisions, status=2)
    assert message in error
    assert "d.jsonl, line 1" in error


def test_encoding_is_about_the_treebank_and_not_its_decisions(cli, tmp_path):
    (tmp_path / "a.conllu").write_text(trees.conllu([ROWS]), "cp1252")
    text = json.dumps(decision(1, decision="edit", new_label="obj"), ensure_ascii=False)
    (file := tmp_path / "d.jsonl").write_text(text, "utf-8")
    flags = ["--decisions", file, "--encoding", "cp1252", "--out", tmp_path / "out"]
    cli("treebank", "apply", tmp_path / "a.conllu", *flags)
    assert (tmp_path / "out/a.conllu").read_text("cp1252") == trees.conllu([ROWS]).replace("nsubj", "obj")
    file.write_text(text, "cp1252")
    error = cli("treebank", "apply", tmp_path / "a.conllu", *flags, status=2).err
    assert ("line 1: not UTF-8" in error, "--encoding" in error) == (True, False)


def test_the_original_is_never_overwritten(cli, tmp_path):
    (tmp_path / "a.conllu").write_text(trees.conllu([ROWS]))
    file = samples.write_jsonl(tmp_path / "d.jsonl", [decision()])
    assert (
        "also an input"
        in cli(
            "treebank", "apply", tmp_path / "a.conllu", "--decisions", file, "--out", tmp_path, status=2
        ).err
    )


@pytest.mark.parametrize(
    ("name", "message"), [("decison", "Call it 'decision'"), ("verdict", "has no column 'decision'")]
)
def test_a_decision_in_a_column_of_another_name_is_refused(apply, name, message):
    row = decision()
    row[name] = row.pop("decision")
    assert message in apply(trees.conllu([ROWS]), [row], status=2)


def test_a_typed_value_outranks_the_suggestion_that_is_accepted(apply):
    expected = [*ROWS[:3], ["daily", "ADV", 2, "obl"]]
    assert apply(trees.conllu([ROWS]), [decision(new_label="obl")]) == trees.conllu([expected]).encode()


def test_a_suggestion_brings_its_second_change_unless_that_word_is_decided(apply):
    lifted = decision(3, suggested_head=0, suggested_label="root", also="2:3:acl")
    expected = [ROWS[0], ["serve", "VERB", 3, "acl"], ["tea", "NOUN", 0, "root"], ROWS[3]]
    assert apply(trees.conllu([ROWS]), [lifted]) == trees.conllu([expected]).encode()
    expected[1][3] = "amod"
    own = decision(2, decision="edit", new_head=3, new_label="amod")
    assert apply(trees.conllu([ROWS]), [lifted, own]) == trees.conllu([expected]).encode()


def test_a_second_change_to_a_rejected_word_is_refused(apply):
    lifted = decision(3, suggested_head=0, suggested_label="root", also="2:3:acl")
    message = apply(trees.conllu([ROWS]), [lifted, decision(2, decision="reject")], status=2)
    assert "line 1: it also moves word 2, which is rejected in" in message


BREAD = [
    ["Bakers", "NOUN", 2, "nsubj"],
    ["like", "VERB", 0, "root"],
    ["bread", "NOUN", 2, "obj"],
    ["from", "ADP", 5, "case"],
    ["Oban", "PROPN", 2, "obl"],
    ["and", "CCONJ", 7, "cc"],
    ["Mull", "PROPN", 5, "conj"],
]


@pytest.mark.parametrize(
    ("token_id", "arc", "deps", "lines"),
    [
        (5, (3, "nmod"), "3:nmod:from", {8: "DEPS has 2:obl:from", 6: "no other word has the label nmod"}),
        (5, (3, "obj"), "3:obj", {8: "DEPS has 2:obl:from"}),
        (4, (3, "case"), "3:case", {6: "preposition"}),
        (1, (3, "nsubj"), "3:nsubj", {}),
    ],
)
def test_enhanced_dependencies_are_mended_or_their_lines_are_named(cli, tmp_path, token_id, arc, deps, lines):
    text = trees.conllu([BREAD]).replace("2:obl", "2:obl:from").replace("5:conj", "2:obl:from|5:conj:and")
    (tmp_path / "a.conllu").write_text(text)
    form, _, head, label = BREAD[token_id - 1]
    about = {"token_id": token_id, "form": form, "head": head, "label": label}
    row = decision(suggested_head=arc[0], suggested_label=arc[1]) | about
    arguments = ["--decisions", samples.write_jsonl(tmp_path / "d.jsonl", [row]), "--out", tmp_path / "out"]
    result = json.loads(cli("treebank", "apply", tmp_path / "a.conllu", *arguments, "--json").out)
    assert (tmp_path / "out/a.conllu").read_text().splitlines()[token_id].split("\t")[8] == deps
    causes = {warning["line"]: warning["cause"] for warning in result["warnings"]}
    assert causes.keys() == lines.keys()
    assert all(lines[line] in cause for line, cause in causes.items())
