"""The review page, in a real browser."""

import json
import random

import pandas as pd
import pytest
from reviewing import Audit

import samples
import trees
from silversmith.models.treebank.formats.autodetect import parse
from silversmith.tasks.treebank.review.changes import tree_violation
from trees import HOSTILE, exported

pytestmark = pytest.mark.usefixtures("client")


@pytest.fixture
def review(audited, page):
    page.set_viewport_size({"width": 1280, "height": 720})
    page.goto((audited.out / "report.html").as_uri())
    return page


@pytest.fixture
def opened(page, tmp_path):
    """The page of one sentence, with a suggestion for each word but the root."""

    def audit(rows):
        suggestions = {
            ("s0", number): (1 + number % len(rows), "dep") for number, row in enumerate(rows, 1) if row[2]
        }
        page.set_viewport_size({"width": 1280, "height": 720})
        page.goto(Audit(tmp_path, trees.conllu([rows]), suggestions).page.as_uri())
        return page

    return audit


def word(page, number):
    return page.locator(f"#tree [data-id='{number}']")


def applied(page, cli, file):
    """The file's text with the page's decisions."""
    exported(page, decisions := file.with_name("d.jsonl"))
    cli("treebank", "apply", file, "--decisions", decisions, "--out", out := file.with_name("out"))
    return (out / file.name).read_text()


def decided(page):
    return int(page.inner_text("#tally").split()[0])


def test_a_review_by_keyboard_survives_a_reload_and_corrects_the_file(audited, review, cli, tmp_path):
    review.keyboard.type("aaaar")
    review.reload()
    assert decided(review) == 5
    assert sorted(row["decision"] for row in exported(review, tmp_path / "d.jsonl")) == ["accept"] * 4 + [
        "reject"
    ]
    cli("treebank", "apply", audited.file, "--decisions", tmp_path / "d.jsonl", "--out", tmp_path)
    assert (tmp_path / "toy.conllu").read_text() == audited.clean


def test_decisions_that_the_first_release_left_in_the_browser_are_there(audited, review):
    first = samples.read_jsonl(audited.out / "candidates.jsonl")[0]
    names = "file sent_id token_id line form head label suggested_head suggested_label".split()
    stored = json.dumps([{name: first[name] for name in names} | {"decision": "accept", "arcs": "other"}])
    review.evaluate("rows => localStorage.setItem(`silversmith-review-${data.treebank}`, rows)", stored)
    review.reload()
    assert decided(review) == 1


def test_a_filter_leaves_the_keys_to_the_review_and_a_pattern_is_one_step(review):
    review.select_option("#kind", "label")
    review.focus("#label")
    review.select_option("#label", "obj")
    review.keyboard.press("g")
    assert "3 undecided" in review.inner_text("#pattern")
    assert review.locator("#similar mark").all_inner_texts() == ["the"] * 3
    review.keyboard.press("Shift+A")
    assert (decided(review), review.input_value("#label")) == (3, "obj")
    review.keyboard.press("z")
    assert decided(review) == 0


def test_a_head_and_its_dependent_are_swapped_and_drawn_as_they_will_be_written(opened, cli, tmp_path):
    rows = [["dog", "NOUN", 0, "root"], ["sees", "VERB", 1, "nsubj"]]
    (tmp_path / "a.txt").write_text(trees.conllu([rows]))
    page = opened(rows)
    word(page, 2).click()
    page.keyboard.press("s")
    assert page.locator("#tree .edited text").all_text_contents() == ["nsubj", "root"]
    assert page.locator("#tree .former text").all_text_contents() == ["root", "nsubj"]
    page.keyboard.press("u")
    assert page.locator("#tree .edited").count() == 0
    page.keyboard.press("z")
    swapped = [["dog", "NOUN", 2, "nsubj"], ["sees", "VERB", 0, "root"]]
    assert applied(page, cli, tmp_path / "a.txt") == trees.conllu([swapped])


def test_a_cycle_is_held_back_until_another_edit_mends_it(review, tmp_path):
    review.select_option("#kind", "head")
    assert HOSTILE in review.inner_text("#sentence")
    assert review.locator("#tree .annotated, #tree .suggested").count() == 2
    noun = review.evaluate("shown[current].sentence.heads[0]")
    word(review, noun).click()
    word(review, 1).click(modifiers=["Shift"])
    assert "cycle" in review.inner_text("#warning")
    assert exported(review, tmp_path / "d.jsonl") == []
    word(review, 1).click()
    word(review, noun + 1).click(modifiers=["Shift"])
    rows = exported(review, tmp_path / "d.jsonl")
    assert {(row["token_id"], row["new_head"]) for row in rows} == {(noun, 1), (1, noun + 1)}


@pytest.mark.parametrize(
    ("label", "message"),
    [("ROOT", "Did you mean “root”"), ("root", "the label root"), ("_", "cannot be"), ("nsbuj", "“nsubj”?")],
)
def test_a_bad_label_is_not_saved(review, tmp_path, label, message):
    review.fill("#new-label", label)
    review.keyboard.press("Enter")
    assert message in review.inner_text("#warning")
    review.keyboard.press("Escape")
    assert exported(review, tmp_path / "d.jsonl") == []


def test_a_new_label_is_saved_once_it_is_confirmed(review, tmp_path):
    review.fill("#new-label", "iobj")
    review.check("#is-new")
    review.click("text=Save")
    assert [row["new_label"] for row in exported(review, tmp_path / "d.jsonl")] == ["iobj"]


def test_the_page_and_apply_refuse_the_same_trees(review):
    rng, rows = random.Random(0), trees.sentence(1)
    (sentence,) = parse(trees.conllu([rows])).sentences()

    def arc():
        return rng.randrange(len(rows) + 2), rng.choice(["obj", "obj", "root", "ROOT"])

    cases = [{rng.randint(1, len(rows)): arc() for _ in range(rng.randint(1, 3))} for _ in range(500)]
    tree = {"heads": [row[2] for row in rows], "labels": [row[3] for row in rows]}
    edits = [
        [
            {"decision": "edit", "token_id": at, "new_head": head, "new_label": label}
            for at, (head, label) in one.items()
        ]
        for one in cases
    ]
    refused = review.evaluate(
        "([tree, all]) => all.map(rows => Boolean(treeFault(tree, rows)))", [tree, edits]
    )
    assert refused == [bool(tree_violation(sentence, changes)) for changes in cases]
    assert 20 < sum(refused) < 480


def test_the_buttons_stay_put_and_a_double_click_decides_one(review):
    boxes = []
    for _ in range(3):
        boxes.append([review.locator(name).bounding_box() for name in ("#accept", "#reject-all", "#swap")])
        review.dblclick("#accept")
    assert (decided(review), boxes) == (3, [boxes[0]] * 3)


def test_a_search_finds_a_word_or_an_id_and_undo_goes_back_to_the_place(review):
    first = review.inner_text("#proposal"), review.inner_text("#place")
    review.keyboard.type("rr/ONERROR\n")
    assert HOSTILE in review.inner_text("#sentence")
    review.fill("#search", "s399")
    review.keyboard.type("\nzz")
    assert (review.inner_text("#proposal"), review.inner_text("#place"), decided(review)) == (*first, 0)
    assert "Undid the rejection of" in review.inner_text("#warning")
    review.keyboard.type("yy")
    assert (decided(review), review.inner_text("#place").split()[0]) == (2, "2")


@pytest.mark.parametrize("name", ["theirs.jsonl", "theirs.csv"])
def test_an_import_is_merged_and_its_conflicts_are_shown(audited, review, tmp_path, name):
    theirs = pd.DataFrame(samples.read_jsonl(audited.out / "candidates.jsonl")[:4]).assign(decision="accept")
    theirs.loc[3, "head"] = 99
    theirs.to_json(tmp_path / "theirs.jsonl", orient="records", lines=True)
    theirs.to_csv(tmp_path / "theirs.csv", sep=";", index=False, encoding="utf-8-sig")
    review.keyboard.type("ar")
    review.set_input_files("#file", tmp_path / name)
    review.wait_for_selector("#conflict")
    assert all(
        part in review.inner_text("#warning") for part in ("Imported 3", "in 1 sentence", "1 left out")
    )
    assert "yours stays" in review.inner_text("#differences")
    review.reload()
    review.select_option("#state", "conflicts")
    review.click("#theirs")
    assert [row["decision"] for row in exported(review, tmp_path / "d.jsonl")] == ["accept"] * 3


@pytest.mark.parametrize(
    ("change", "message", "count"),
    [
        ({"file": "other.conllu"}, "other.conllu is not among the audited files", 0),
        ({"column": "upos"}, "about the column upos", 0),
        ({"sent_id": "unlisted", "arcs": "earlier"}, "the annotation has changed since", 0),
        ({"sent_id": "unlisted"}, "1 are about sentences that are not on this page", 1),
        ({"decision": "edit", "new_label": "nsbuj"}, "No word had the label “nsbuj”", 1),
    ],
)
def test_an_import_says_what_does_not_belong(audited, review, tmp_path, change, message, count):
    row = samples.read_jsonl(audited.out / "candidates.jsonl")[0] | {"decision": "accept"} | change
    review.set_input_files("#file", samples.write_jsonl(tmp_path / "theirs.jsonl", [row]))
    review.wait_for_selector("text=Imported")
    assert message in review.inner_text("#warning")
    assert len(exported(review, tmp_path / "d.jsonl")) == count


def test_an_edit_beside_the_candidate_is_counted_listed_and_taken_back(review):
    first = review.inner_text("#proposal")
    other = review.evaluate(
        "range(1, 9).find(id => shown[0].sentence.heads[id - 1] && "
        "!shown[0].sentence.candidates.some(one => one.token_id === id))"
    )
    word(review, other).click()
    review.fill("#new-label", "iobj")
    review.check("#is-new")
    review.click("text=Save")
    review.select_option("#state", "decided")
    assert ("1 other edit" in review.inner_text("#tally"), review.inner_text("#proposal")) == (True, first)
    review.keyboard.press("r")
    word(review, other).click()
    review.keyboard.type("uu")
    assert (decided(review), "other edit" in review.inner_text("#tally")) == (0, False)


def test_a_file_that_is_no_decisions_file_changes_nothing(review, tmp_path):
    (tmp_path / "a.jsonl").write_text("{}\n{broken")
    review.set_input_files("#file", tmp_path / "a.jsonl")
    review.wait_for_selector("text=line 2 is not valid JSON")
    assert decided(review) == 0


def test_the_arcs_in_question_are_in_view_in_a_long_sentence(opened):
    page = opened(
        [["sees", "VERB", 0, "root"], *([["teacher", "NOUN", 1, "det"]] * 70), [".", "PUNCT", 1, "obj"]]
    )
    frame = page.locator("#tree").bounding_box()
    assert frame["y"] + frame["height"] < 720
    page.click("#rows :nth-child(15)")
    for _ in range(5):
        assert page.locator("#tree .gap").count()
        for arc in page.locator("#tree :is(.annotated, .suggested)").all():
            box = arc.bounding_box()
            for start, size in (("x", "width"), ("y", "height")):
                assert frame[start] <= box[start] <= box[start] + box[size] <= frame[start] + frame[size]
        page.keyboard.press("j")
    page.locator("#tree .gap").first.click()
    assert page.locator("#tree .word").count() == 72


def test_hebrew_is_drawn_right_to_left(opened):
    page = opened([["כלב", "NOUN", 2, "nsubj"], ["רואה", "VERB", 0, "root"]])
    assert word(page, 1).bounding_box()["x"] > word(page, 2).bounding_box()["x"]


def test_only_the_rows_in_sight_are_in_the_page(review):
    review.evaluate("document.getElementById('list').scrollTop = 1e6")
    review.wait_for_function("parseInt(document.querySelector('.row').style.top) > 5000")
    assert review.locator(".row").count() < 40
