"""Review pages whose suggestions a test chooses, and a reviewer who works in one."""

import json
import os
import time
from collections import Counter
from itertools import count

import numpy as np

import trees
from silversmith.infra.engine.hashing import int_hash
from silversmith.models.treebank.features.lexicon import normalize_form
from silversmith.models.treebank.findings import findings
from silversmith.models.treebank.formats.autodetect import parse
from silversmith.models.treebank.scoring.suggestions import Suggestions
from silversmith.models.treebank.sentences import word_frame
from silversmith.tasks.common.readers.opening import File
from silversmith.tasks.treebank.config import FileSettings
from silversmith.tasks.treebank.review.apply import apply_decisions
from silversmith.tasks.treebank.review.decisions import read_decisions
from silversmith.tasks.treebank.review.page import ReviewPage

FILE = "a.txt"
# Each page is written a minute after the last.
_TIMES = count(int(time.time()) - 10**8, 60)

# The head and label of each word of the sentence in view, from the drawing alone. An arc runs from near
# the middle of its head to the middle of its dependent, and a root's comes straight down.
READ_DRAWING = """() => {
  const words = [...document.querySelectorAll("#tree .word")];
  if (!document.querySelector("#tree svg"))
    return words.map(word => [0, word.children[1].textContent.replace("·", "O")]);
  const middles = words.map(word => Number(word.querySelector(".form").getAttribute("x")));
  const wordAt = x => middles.findIndex(middle => Math.abs(middle - x) < 15) + 1;
  const drawn = [];
  for (const arc of document.querySelectorAll("#tree g:has(path):not(.suggested, .former)")) {
    const [, start, end] = arc.firstChild.getAttribute("d").match(/^M([\\d.]+)(?:.*H([\\d.]+))?/);
    drawn[wordAt(end ?? start) - 1] = [end ? wordAt(start) : 0, arc.lastChild.textContent];
  }
  return drawn;
}"""
# Goes down the list of candidates, and notes each one's sentence, drawing and verdict.
READ_ALL = f"""() => {{
  const press = key => document.body.dispatchEvent(new KeyboardEvent("keydown", {{ key, bubbles: true }}));
  const text = id => document.getElementById(id).textContent;
  const [at, total] = text("place").match(/\\d+/g).map(Number);
  const seen = [];
  for (let step = 1; step < at; step++) press("ArrowUp");
  for (let step = 0; step < total; step++, press("ArrowDown"))
    seen.push([text("place").split("sentence ")[1], ({READ_DRAWING})(), text("verdict")]);
  for (let step = total; step > at; step--) press("ArrowUp");
  return seen;
}}"""


def _with_suggestions(words, column, suggestions):
    places = zip(words["sent_id"], words["token_id"], strict=True)
    offered = [suggestions.get(place) for place in places]
    if column != "tree":
        labels = np.array(offered, object)
        best = words["label"].where([label is None for label in offered], labels)
        return words.assign(kind="tag", best_label=best, suggested_label=None if column == "ner" else labels)
    offers = Suggestions(words.assign(rival_label=None))
    heads, labels = zip(*(arc or (0, None) for arc in offered), strict=True)
    offers.offer(True, offers.trees.rows_of(words.assign(head=heads)["head"]), np.array(labels, object))
    return words.assign(
        kind=np.where(offers.head != offers.annotated_head, "head", "label"),
        suggested_head=offers.ids_of(offers.head),
        suggested_label=offers.label,
        also=offers.companion_changes(np.zeros(len(words), bool)),
        breach=None,
    )


class Audit:
    """A file and its review page, in a new folder.

    `suggestions` maps a sentence's id and a word's to a label, or in a tree to a head and a label.
    The candidates are listed in the order of the file.
    """

    def __init__(self, folder, text, suggestions, column="tree", decisions=()):
        self.folder, self.text, self.column = folder / f"audit-{(made := next(_TIMES))}", text, column
        self.folder.mkdir()
        (self.folder / FILE).write_text(text)
        sentences = list(parse(text, column).sentences())
        keys = [int_hash([normalize_form(word.form) for word in sentence.words]) for sentence in sentences]
        words = word_frame(sentences).assign(
            file=FILE, key=np.repeat(keys, [len(sentence.words) for sentence in sentences])
        )
        words = words.assign(score=np.linspace(0.9, 0.1, len(words)), flagged=False, rule=None)
        review = ReviewPage(scored := _with_suggestions(words, column, suggestions), column)
        candidates = findings(scored, column)
        candidates["pattern"] = review.patterns(candidates)
        earlier = read_decisions([str(path) for path in decisions])
        self.page = self.folder / "report.html"
        self.page.write_text(review.page(candidates, earlier, [], Counter()))
        os.utime(self.page, (made, made))

    def applied(self, *decisions):
        """The file's text as `apply` writes it."""
        file, out = File(str(self.folder / FILE), FILE), self.folder / "out"
        apply_decisions([file], read_decisions([str(path) for path in decisions]), str(out), FileSettings())
        return (out / FILE).read_text()

    def annotation(self, text):
        """The head and label of each word of a text, by sentence."""
        return {
            sentence.sent_id: [[word.head * (self.column == "tree"), word.label] for word in sentence.words]
            for sentence in parse(text, self.column).sentences()
        }


class Reviewer:
    """Works with the keyboard and the mouse, in a browser's tab."""

    def __init__(self, page):
        self.page, self.audit = page, None
        page.set_viewport_size({"width": 1400, "height": 800})

    @classmethod
    def at_work(cls, page):
        """For a fixture. A script's error fails the test."""
        errors = []

        def note(error):
            errors.append(error)

        page.on("pageerror", note)
        yield cls(page)
        page.remove_listener("pageerror", note)
        assert not errors

    def start(self, audit):
        """Open a page with nothing in the browser's storage."""
        if self.page.url.startswith("file:"):
            self.page.evaluate("localStorage.clear()")
        self.open(audit)

    def open(self, audit):
        self.audit = audit
        self.page.goto(audit.page.as_uri())

    def type(self, keys):
        self.page.keyboard.type(keys)

    def press(self, key):
        self.page.keyboard.press(key)

    def click(self, word, shift=False):
        self.page.click(f"#tree [data-id='{word}']", modifiers=["Shift"] * shift, force=True)

    def save(self, label=None):
        self.page.fill("#new-label", label) if label else self.page.focus("#new-label")
        self.press("Enter")

    def text(self, name):
        return self.page.text_content(f"#{name}")

    @property
    def told(self):
        return self.text("warning")

    @property
    def decided(self):
        return int(self.text("tally").split()[0])

    def drawn(self):
        return self.page.evaluate(READ_DRAWING)

    def labels(self):
        return " ".join(label for _, label in self.drawn())

    def export(self):
        trees.exported(self.page, path := self.audit.folder / f"decisions-{next(_TIMES)}.jsonl")
        return path

    def written(self):
        """The annotation that `apply` makes of an export."""
        return self.audit.annotation(self.audit.applied(self.export()))

    def load(self, path):
        self.page.evaluate("document.getElementById('warning').textContent = ''")
        self.page.set_input_files("#file", path)
        self.page.wait_for_function("/mported/.test(document.getElementById('warning').textContent)")


def rows_of(path):
    """A decisions file's rows by their place. An audit keeps only the place of a rejection."""
    rows = [json.loads(line) for line in path.read_text().splitlines()]
    for row in rows:
        for name in ("score", "pattern", "along_with") * (row["decision"] == "reject"):
            row.pop(name, None)
    return sorted(rows, key=lambda row: (row["sent_id"], row["token_id"]))


def check_agreement(reviewer, colleague):
    """What is drawn, exported, restored from that in a new browser, and written by `apply` are the same.

    Gives the exported file.
    """
    seen, exported = reviewer.page.evaluate(READ_ALL), reviewer.export()
    written = reviewer.audit.annotation(reviewer.audit.applied(exported))
    drawn = {sent_id: drawing for sent_id, drawing, _ in seen}
    assert [drawing for _, drawing, _ in seen] == [written[sent_id] for sent_id, _, _ in seen]
    assert written == reviewer.audit.annotation(reviewer.audit.text) | drawn
    if rows := rows_of(exported):
        colleague.start(reviewer.audit)
        colleague.load(exported)
        assert colleague.told.startswith(f"Imported {len(rows)} decision")
        assert "left out" not in colleague.told
        assert "conflict" not in colleague.told
        assert colleague.page.evaluate(READ_ALL) == seen
        assert rows_of(colleague.export()) == rows
    return exported
