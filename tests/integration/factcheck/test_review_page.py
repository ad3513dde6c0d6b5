"""The review page of verdicts, in a browser. The texts are model-written."""

from dataclasses import asdict

import pytest

import samples
import trees
from silversmith import SilversmithError
from silversmith.models.factcheck.inputs import Pair
from silversmith.models.factcheck.scoring.weights import ScoreWeights
from silversmith.models.factcheck.verdicts import Assessment, Error, make_verdict
from silversmith.tasks.common.readers.columns import with_kept
from silversmith.tasks.factcheck.data.pairs import read_labelled
from silversmith.tasks.factcheck.review import page as review_page
from silversmith.tasks.factcheck.review.rates import Tally

SOURCE = ["🚢 Timetable.", "The ferry leaves Oban at noon."]
CLAIM = "🚢 Ferry {} leaves Mull at noon."
LONG_ID = 1234567890123456789


def written(folder, count=8, name="review.html"):
    """A page on which the even rows fail, the first most surely. The last has markup in every text."""
    page, results = review_page.ReviewPage(), []
    for at in range(count):
        extra = trees.HOSTILE * (at == count - 1)
        pair = {"id": LONG_ID + at, "text": [*SOURCE, extra], "claim": CLAIM.format(at % 10) + extra}
        pair |= {
            "question": extra or None,
            "kept column app": extra or "ab"[at % 2],
            "kept column Label": None,
        }
        pair["kept column day"] = f"2026-03-{1 + at % 4:02}"
        odds = (count - at) * (0.5 if at % 2 else -0.5)
        found = Assessment((0, 30), {"network": odds}, (13, 43), (Error((17, 21), "Oban"),), "contradicted")
        verdict = make_verdict(Pair.unchecked(pair), [found], ScoreWeights(), 0.5)
        results.append(with_kept({"id": pair["id"], "claim": pair["claim"], **asdict(verdict)}, pair))
        page.add(pair, results[-1])
    (path := folder / name).write_text(page.html("factcheck@built-in", 0.5, Tally(results, ["app", "day"])))
    return path.as_uri()


@pytest.fixture
def opened(page, tmp_path):
    page.goto(f"{written(tmp_path)}#order=input")
    return page


def row_in_view(page):
    return int(page.text_content("#place").split(" · ")[1].removeprefix("id ")) - LONG_ID


def test_it_opens_with_the_rates_and_each_is_a_filter(opened):
    assert opened.text_content("#rate") == "50.0% (21.5–78.5%) of 8 answers fail"
    assert opened.locator("#overview circle").count() == 4
    assert "“mull” → Oban" in opened.inner_text("#errors")
    for target, listed in (
        ("button[data-value=b]", 3),
        ("circle >> nth=0", 2),
        ("#errors button >> nth=1", 4),
    ):
        opened.click(target)
        assert opened.locator("#rows .row").count() == listed
    opened.reload()
    assert (opened.input_value("#error"), opened.locator("#rows .row").count()) == ("“mull” → Oban", 4)


@pytest.mark.parametrize(("order", "first"), [("worst", 0), ("doubtful", 7)])
def test_the_worst_or_the_most_doubtful_come_first(opened, order, first):
    opened.select_option("#order", order)
    assert row_in_view(opened) == first


def test_the_wrong_words_and_their_evidence_are_marked_and_markup_stays_text(opened):
    assert opened.locator("#answer mark.bad").all_text_contents() == ["Mull"]
    assert opened.locator("#source mark.evidence").all_text_contents() == [SOURCE[1]]
    opened.keyboard.press("PageDown")
    assert all(trees.HOSTILE in opened.text_content(f"#{name}") for name in ("answer", "source", "question"))
    assert opened.locator("img").count() == 0


def test_labels_by_keyboard_go_into_calibrate_and_training(opened, tmp_path):
    opened.keyboard.type("arr")
    opened.keyboard.type("hh")
    opened.keyboard.press("Shift+ArrowLeft")
    opened.keyboard.type("mjakuz")
    opened.reload()
    assert opened.text_content("#tally") == "5 labelled: 1 CORRECT, 4 INCORRECT; 3 overruled"
    rows = trees.exported(opened, path := tmp_path / "labels.jsonl")
    assert {(row["labelled_by"], row["input_Label"]) for row in rows} == {("person", None)}
    assert [row["id"] for row in rows] == [str(LONG_ID + at) for at in range(5)]
    assert [row["checker_label"] != row["label"] for row in rows] == [False, True, True, True, False]
    labelled = read_labelled(str(path), to_train=True).rows
    assert [row["label"] for row in labelled] == [False, False, True, False, False]
    assert [row["error_spans"] for row in labelled] == [None, None, None, [[0, 1]], None]
    assert (labelled[0]["text"], 0 < labelled[0]["prior"] < 1) == ([*SOURCE, ""], True)


@pytest.mark.parametrize("width", [1300, 380])
def test_labels_by_mouse(opened, tmp_path, width):
    opened.set_viewport_size({"width": width, "height": 800})
    opened.click("#answer mark.bad")
    opened.click("#mark")
    opened.click("#rows .row >> nth=1")
    opened.locator("#answer").scroll_into_view_if_needed()
    first, last = (opened.locator("#answer").get_by_text(word).bounding_box() for word in ("leaves", "noon"))
    opened.mouse.move(first["x"] + 3, first["y"] + 8)
    opened.mouse.down()
    opened.mouse.move(last["x"] + 12, last["y"] + 8, steps=3)
    opened.mouse.up()
    opened.click("#mark")
    opened.click("#rows .row >> nth=2")
    opened.dblclick("#overrule")
    rows = trees.exported(opened, tmp_path / "labels.jsonl")
    marked = [[row["claim"][start:end] for start, end in row["error_spans"] or []] for row in rows]
    assert marked == [["Mull"], ["leaves Mull at noon"], []]
    assert opened.evaluate("document.documentElement.scrollWidth") <= width


def test_two_tabs_and_a_later_page_share_the_labels(opened, tmp_path):
    opened.keyboard.type("a")
    (other := opened.context.new_page()).goto(f"{written(tmp_path, 9, 'later.html')}#order=input")
    assert row_in_view(other) == 1
    other.keyboard.type("a")
    opened.wait_for_function("document.getElementById('tally').textContent.startsWith('2 labelled')")


def test_the_page_waits_for_the_browser_before_it_opens_the_storage(opened):
    assert trees.first_use_of_storage(opened) == "cookie"


def test_a_sandboxed_frame_says_that_it_cannot_store_labels(page, tmp_path):
    written(tmp_path)
    (outer := tmp_path / "outer.html").write_text(
        '<iframe sandbox="allow-scripts" src="review.html"></iframe>'
    )
    page.goto(outer.as_uri())
    assert page.frames[1].is_visible("#unstored")
    assert page.frames[1].text_content("#tally").startswith("0 labelled")


def test_a_label_that_the_browser_cannot_store_is_still_exported(opened, tmp_path):
    opened.evaluate("() => { Storage.prototype.setItem = () => { throw new Error('full') } }")
    opened.keyboard.type("a")
    assert opened.is_visible("#unstored")
    assert len(trees.exported(opened, tmp_path / "labels.jsonl")) == 1


def test_a_page_with_too_many_verdicts_lists_some_of_each_order_and_counts_all(page, tmp_path, monkeypatch):
    monkeypatch.setattr(review_page, "MOST_VERDICTS", 6)
    page.goto(f"{written(tmp_path, 30)}#order=worst")
    assert "of 30 answers fail" in page.inner_text("summary")
    assert "The list has 6 of the answers" in page.inner_text("summary")
    assert row_in_view(page) == 0


def test_an_export_that_a_spreadsheet_has_damaged_names_its_line(opened, tmp_path):
    opened.keyboard.type("aa")
    rows = trees.exported(opened, tmp_path / "labels.jsonl")
    damaged = samples.write_jsonl(tmp_path / "damaged.jsonl", [rows[0], rows[1] | {"checker_score": "97%"}])
    with pytest.raises(
        SilversmithError, match="line 2: the checker_score is not as the review page wrote it"
    ):
        read_labelled(damaged)
