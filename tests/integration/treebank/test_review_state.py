"""No decision on the review page is lost, or replaced unseen. The sentences are model-written."""

import json

import pytest
from reviewing import FILE, Audit, Reviewer, check_agreement, rows_of

import samples
import trees

ROWS = [
    ["Bakers", "NOUN", 2, "nsubj"],
    ["like", "VERB", 0, "root"],
    ["bread", "NOUN", 2, "obj"],
    ["to", "PART", 5, "mark"],
    ["rise", "VERB", 3, "acl"],
]
TEXT = trees.conllu([ROWS, ROWS[:3]])
SUGGESTIONS = {("s0", 3): (2, "nsubj"), ("s0", 4): (5, "acl"), ("s0", 5): (2, "obj"), ("s1", 1): (2, "obj")}
ARCS = [row[2:] for row in ROWS]

WORDS = ["Dr", "Ada", "Moss", "Port", "Ellen", "Road", "sleeps"]
TAGS = "B-PER I-PER I-PER B-LOC I-LOC O O"


@pytest.fixture
def audit(reviewer, tmp_path):
    reviewer.start(made := Audit(tmp_path, TEXT, SUGGESTIONS))
    return made


@pytest.fixture
def entities(reviewer, tmp_path):
    """The one candidate has both entities, and suggests that they are one."""
    text = trees.entity_records([list(zip(WORDS, TAGS.split(), strict=True))])
    reviewer.start(made := Audit(tmp_path, text, {("1", word): "I-LOC" for word in range(1, 6)}, "ner"))
    return made


def row(word, decision="edit", sent_id="s0", **fields):
    form, _, head, label = ROWS[word - 1]
    place = {"file": FILE, "sent_id": sent_id, "token_id": word, "line": word + 1}
    return place | {"form": form, "head": head, "label": label, "decision": decision} | fields


def store(reviewer, rows, suffix=""):
    arguments = [suffix, json.dumps(rows)]
    reviewer.page.evaluate("([suffix, rows]) => localStorage.setItem(STORE + suffix, rows)", arguments)


def test_the_page_waits_for_the_browser_before_it_opens_the_storage(audit, reviewer):
    assert trees.first_use_of_storage(reviewer.page) == "cookie"


def test_a_swap_with_a_head_that_ranks_higher_is_imported_whole(audit, reviewer, colleague):
    reviewer.click(5)
    reviewer.type("s")
    exported = check_agreement(reviewer, colleague)
    assert [saved["token_id"] for saved in samples.read_jsonl(exported)] == [3, 5]
    assert colleague.drawn() == [*ARCS[:2], [5, "acl"], ARCS[3], [2, "obj"]]


def test_half_of_a_swap_is_never_imported(audit, reviewer, tmp_path):
    lowered = row(3, new_head=5, new_label="acl", along_with=5)
    raised = row(5, new_head=2, new_label="obj")
    reviewer.load(samples.write_jsonl(tmp_path / "stale.jsonl", [lowered | {"label": "iobj"}, raised]))
    assert ("2 left out" in reviewer.told, reviewer.drawn()) == (True, ARCS)
    reviewer.type("r")
    reviewer.load(samples.write_jsonl(tmp_path / "theirs.jsonl", [lowered, raised]))
    assert ("1 conflict" in reviewer.text("tally"), reviewer.drawn()) == (True, ARCS)


def test_a_change_that_was_reverted_does_not_come_back(audit, reviewer, tmp_path):
    reviewer.type("a")
    reviewer.open(second := Audit(tmp_path, audit.applied(reviewer.export()), {("s0", 3): (2, "obj")}))
    assert reviewer.decided == 0
    reviewer.type("a")
    assert second.applied(reviewer.export()) == TEXT
    reviewer.open(third := Audit(tmp_path, TEXT, SUGGESTIONS))
    assert (reviewer.text("tally"), third.applied(reviewer.export())) == ("0 of 4 decided", TEXT)
    assert reviewer.page.locator(".notice:visible").count() == 0
    # Each earlier page still has the review that was made on it.
    for earlier in (audit, second):
        reviewer.open(earlier)
        assert reviewer.decided == 1


def test_a_change_that_was_reverted_by_hand_is_asked_about(audit, reviewer, tmp_path):
    reviewer.type("a")
    corrected = audit.applied(reviewer.export())
    reviewer.open(Audit(tmp_path, corrected, {("s1", 1): (2, "obj")}))
    assert "1 decision" in reviewer.page.inner_text("#set-aside")
    assert rows_of(reviewer.export()) == []
    reviewer.open(third := Audit(tmp_path, TEXT, SUGGESTIONS))
    assert (reviewer.text("tally"), third.applied(reviewer.export())) == ("0 of 4 decided, 1 conflict", TEXT)
    reviewer.page.click("#theirs")
    reviewer.page.reload()
    assert third.applied(reviewer.export()) == corrected


def test_a_review_follows_a_file_that_has_gained_a_sentence(audit, reviewer, tmp_path):
    reviewer.type("ar")
    reviewer.open(Audit(tmp_path, trees.conllu([ROWS, ROWS[:3], ROWS[:2]]), SUGGESTIONS))
    reviewer.page.click("#adopt")
    reviewer.page.reload()
    assert (reviewer.decided, reviewer.page.is_visible("#other-audits")) == (2, False)


def test_the_two_entities_of_a_candidate_are_edited_one_by_one(entities, reviewer, colleague):
    reviewer.click(1)
    reviewer.save("LOC")
    reviewer.click(4)
    reviewer.save()
    assert reviewer.labels() == "B-LOC I-LOC I-LOC B-LOC I-LOC O O"
    check_agreement(reviewer, colleague)
    reviewer.click(4)
    reviewer.save("PER")
    assert (reviewer.labels(), reviewer.told) == ("B-LOC I-LOC I-LOC B-PER I-PER O O", "")


@pytest.mark.parametrize(
    ("clicked", "shift_clicked", "label", "expected"),
    [
        (4, 6, None, "B-PER I-PER I-PER B-LOC I-LOC I-LOC O"),
        (6, 4, None, "B-PER I-PER I-PER B-LOC I-LOC I-LOC O"),
        (4, 3, None, "B-PER I-PER B-LOC I-LOC I-LOC O O"),
        (1, 1, "O", "O B-PER I-PER B-LOC I-LOC O O"),
        (2, 3, None, "O B-PER I-PER B-LOC I-LOC O O"),
        (2, 2, "O", "B-PER O B-PER B-LOC I-LOC O O"),
        (2, None, "O", "O O O B-LOC I-LOC O O"),
        (6, 7, "PER", "B-PER I-PER I-PER B-LOC I-LOC B-PER I-PER"),
    ],
)
def test_an_entity_is_stretched_and_trimmed(entities, reviewer, clicked, shift_clicked, label, expected):
    reviewer.click(clicked)
    if shift_clicked:
        reviewer.click(shift_clicked, shift=True)
    reviewer.save(label)
    assert reviewer.labels() == expected
    assert [tag for _, tag in reviewer.written()["1"]] == expected.split()


def test_a_filter_that_has_the_focus_gets_the_letters(audit, reviewer):
    reviewer.page.focus("#label")
    reviewer.type("mark")
    assert (reviewer.decided, reviewer.page.input_value("#label")) == (0, "mark")
    reviewer.type("\na")
    assert [saved["label"] for saved in rows_of(reviewer.export())] == ["mark"]


@pytest.mark.parametrize("button", ["accept", "reject", "accept-all", "swap"])
def test_a_typed_label_is_not_dropped_unasked(audit, reviewer, button):
    reviewer.page.fill("#new-label", "acl")
    reviewer.page.click(f"#{button}")
    assert ("unsaved edit of “bread”" in reviewer.told, reviewer.decided) == (True, 0)
    reviewer.press("Escape")
    reviewer.save()
    assert reviewer.written()["s0"][2] == [2, "acl"]


def test_a_stretched_entity_is_not_dropped_unasked(entities, reviewer):
    reviewer.click(4)
    reviewer.click(6, shift=True)
    reviewer.type("a")
    assert ("unsaved edit" in reviewer.told, reviewer.decided) == (True, 0)
    reviewer.press("Enter")
    assert reviewer.decided == 1
    reviewer.click(6, shift=True)
    reviewer.type("j")
    assert reviewer.told == "The unsaved edit was dropped."


def test_accept_asks_before_it_replaces_a_correction(audit, reviewer):
    reviewer.save("acl")
    reviewer.type("aa")
    assert "would replace your decision on “bread” (acl of “like”)" in reviewer.told
    reviewer.press("Escape")
    assert reviewer.written()["s0"][2] == [2, "acl"]
    reviewer.type("a\n")
    assert "Replaced your decision on “bread”" in reviewer.told
    assert reviewer.written()["s0"][2] == [2, "nsubj"]
    reviewer.type("z")
    assert reviewer.drawn()[2] == [2, "acl"]


@pytest.mark.parametrize("verdict", ["a", "r"])
def test_a_swap_asks_before_it_replaces_the_heads_decision(audit, reviewer, verdict):
    reviewer.type(verdict)
    before = rows_of(reviewer.export())
    reviewer.click(5)
    reviewer.type("s")
    assert "would replace your decision on “bread”" in reviewer.told
    reviewer.page.click("#keep")
    assert rows_of(reviewer.export()) == before


def test_a_suggestion_that_moves_a_rejected_word_is_not_accepted_unasked(reviewer, tmp_path):
    reviewer.start(Audit(tmp_path, TEXT, {("s0", 2): (0, "obj"), ("s0", 3): (0, "root")}))
    reviewer.type("r")
    reviewer.press("Shift+A")
    assert "1 not saved" in reviewer.told
    reviewer.type("a")
    assert ("would replace your decision on “like”" in reviewer.told, reviewer.drawn()) == (True, ARCS)


def test_an_unfinished_edit_that_was_left_can_be_had_back(audit, reviewer):
    reviewer.click(5, shift=True)
    reviewer.type("j")
    assert ("was dropped" in reviewer.told, reviewer.drawn()) == (True, ARCS)
    reviewer.type("z")
    assert (reviewer.text("verdict"), reviewer.drawn()[2]) == ("unfinished", [5, "obj"])


@pytest.mark.parametrize("sent_id", ["s0", "not on the page"])
def test_the_conflicts_of_two_files_are_both_kept(audit, reviewer, tmp_path, sent_id):
    for label in ("acl", "mark", "nsubj"):
        theirs = [row(3, sent_id=sent_id, new_label=label)]
        reviewer.load(samples.write_jsonl(tmp_path / f"{label}.jsonl", theirs))
    reviewer.page.reload()
    assert "2 conflicts" in reviewer.text("tally")
    assert "mark.jsonl" in reviewer.text("dispute")
    reviewer.page.click("#theirs")
    assert "yours mark of" in reviewer.text("differences")
    assert "theirs nsubj of" in reviewer.text("differences")
    reviewer.page.click("#mine")
    assert [saved["new_label"] for saved in rows_of(reviewer.export())] == ["mark"]


def test_an_import_into_a_full_storage_says_so_and_can_be_exported(audit, reviewer, tmp_path):
    reviewer.page.evaluate(
        """() => {
          for (let size = 2 ** 23; size >= 1; size /= 2)
            try { localStorage.setItem(size, "x".repeat(size)); } catch {}
        }"""
    )
    reviewer.load(samples.write_jsonl(tmp_path / "theirs.jsonl", [row(3, new_label="acl")]))
    assert "could not store them" in reviewer.told
    reviewer.type("jr")
    assert reviewer.page.is_visible("#unstored")
    assert not reviewer.page.evaluate("dispatchEvent(new Event('beforeunload', { cancelable: true }))")
    assert [saved["decision"] for saved in rows_of(reviewer.export())] == ["edit", "reject"]


def test_a_spreadsheet_that_is_not_utf_8_is_refused_whole(audit, reviewer, tmp_path):
    (file := tmp_path / "theirs.csv").write_text("form,decision\ncafé,reject\n", "cp1252")
    reviewer.load(file)
    assert "Nothing was imported from theirs.csv: it is not UTF-8" in reviewer.told


def test_two_tabs_share_a_review_and_undo_takes_nothing_from_the_other(audit, reviewer):
    with reviewer.page.context.new_page() as tab:
        reviewer.type("a")
        (other := Reviewer(tab)).open(audit)
        other.type("r")
        reviewer.page.wait_for_selector("text=2 of 4 decided")
        reviewer.type("z")
        assert [saved["decision"] for saved in rows_of(reviewer.export())] == ["accept", "reject"]


def test_a_review_that_release_0_2_0_left_in_the_browser_is_whole(audit, reviewer, colleague):
    # That release gave these names to the store and to the annotation of this text.
    key, arcs = "silversmith-review-cf8db67027979e7d48614a08", "04835a0a7826a94ee7559359"
    assert reviewer.page.evaluate("[STORE, data.arcs]") == [key, arcs]
    swap = [row(5, new_head=2, new_label="obj"), row(3, new_head=5, new_label="acl", along_with=5)]
    unlisted = row(1, "reject", "s9")
    store(reviewer, [saved | {"arcs": arcs} for saved in (unlisted, *swap, row(4, "reject"))])
    store(reviewer, [row(4, "accept", suggested_head=5, suggested_label="acl")], "-conflicts")
    reviewer.page.reload()
    assert reviewer.text("tally") == "3 of 4 decided, 1 conflict"
    assert len(rows_of(check_agreement(reviewer, colleague))) == 4
    reviewer.page.click("#all-theirs")
    assert reviewer.written()["s0"][2:] == [[5, "acl"], [5, "acl"], [2, "obj"]]


def test_an_edit_and_a_rejection_that_0_2_0_let_overlap_are_drawn_as_they_are_written(
    entities, reviewer, tmp_path
):
    place = {"file": FILE, "sent_id": "1", "column": "ner", "line": 1, "token_id": 1}
    rows = [
        {"last_token_id": 5, "form": " ".join(WORDS[:5]), "label": TAGS[:-4], "decision": "reject"},
        {"last_token_id": 3, "form": "Dr Ada Moss", "label": "PER", "decision": "edit", "new_label": "LOC"},
    ]
    reviewer.load(file := samples.write_jsonl(tmp_path / "old.jsonl", [place | fields for fields in rows]))
    assert reviewer.drawn() == entities.annotation(entities.applied(file))["1"]
    assert reviewer.text("tally") == "1 of 1 decided, 1 conflict"


def test_a_type_that_looks_like_a_tag_stays_whole(reviewer, tmp_path):
    text = trees.entity_records([[("a@b", "O"), ("or", "O"), ("c@d", "B-E-MAIL"), (".org", "O")]])
    reviewer.start(Audit(tmp_path, text, {("1", 1): "B-E-MAIL"}, "ner"))
    reviewer.type("a")
    reviewer.click(3)
    reviewer.click(4, shift=True)
    reviewer.save()
    assert [tag for _, tag in reviewer.written()["1"]] == ["B-E-MAIL", "O", "B-E-MAIL", "I-E-MAIL"]


def test_a_token_of_spaces_can_be_decided(reviewer, colleague, tmp_path):
    text = trees.entity_records([[("Ada", "B-PER"), (" ", "B-PER")]])
    reviewer.start(Audit(tmp_path, text, {("1", 2): "O"}, "ner"))
    reviewer.type("a")
    check_agreement(reviewer, colleague)
    assert reviewer.labels() == "B-PER O"


def test_a_whole_pattern_is_undecided_but_for_the_reviewers_own_edit(reviewer, tmp_path):
    suggestions = {(f"s{number}", 3): (2, "nsubj") for number in range(3)}
    reviewer.start(Audit(tmp_path, trees.conllu([ROWS] * 3), suggestions))
    reviewer.save("acl")
    reviewer.type("jr")
    reviewer.press("Shift+A")
    assert reviewer.decided == 3
    reviewer.press("Shift+U")
    assert reviewer.told.startswith("Took back the decisions on 2 candidates. Kept 1")
    assert [saved["new_label"] for saved in rows_of(reviewer.export())] == ["acl"]
    reviewer.type("z")
    assert reviewer.decided == 3


def test_filters_survive_back_and_a_reload(audit, reviewer, tmp_path):
    page = reviewer.page
    page.select_option("#label", "obj")
    page.fill("#search", "rise")
    page.check("#grouped")
    (elsewhere := tmp_path / "other.html").write_text("<p>Elsewhere")
    page.goto(elsewhere.as_uri())
    for come_back in (page.go_back, page.reload):
        come_back()
        filters = page.input_value("#label"), page.input_value("#search"), page.is_checked("#grouped")
        assert (filters, reviewer.text("place")[:6]) == (("obj", "rise", True), "1 of 1")


@pytest.mark.parametrize(
    ("query", "found"),
    [("l'université", 2), ("L’Université", 2), ("l' université", 2), ("du port", 1), ("luniversité", 0)],
)
def test_a_search_matches_the_text_as_it_is_written(reviewer, tmp_path, query, found):
    forms = ["l'", "université", "de", "le", "port"]
    rows = [[form, *row[1:]] for form, row in zip(forms, ROWS, strict=True)]
    text = "# text = l'université du port\n" + trees.conllu([rows, rows])
    reviewer.start(Audit(tmp_path, text, {(sent_id, 3): (2, "nsubj") for sent_id in ("s0", "s1")}))
    reviewer.page.fill("#search", query)
    assert reviewer.page.locator("#rows .row").count() == found
