"""Random reviews in a real browser. REVIEW_SEEDS=100 runs that many of each kind, and not one."""

import os
import random
from pathlib import Path

import pytest
from reviewing import READ_ALL, Audit, check_agreement

import trees
from silversmith.models.treebank.formats.autodetect import parse
from silversmith.models.treebank.formats.tag_schemes import recode

LABELS = {
    "tree": ["nsubj", "obj", "det", "root"],
    "upos": ["NOUN", "VERB", "DET"],
    "ner": ["PER", "LOC", "O"],
}
RANDOM_REVIEW = Path(__file__).with_name("random_review.js").read_text()


def random_audit(folder, rng, column, text=None, decisions=()):
    """Two sentences, in which suggestions crowd each other."""
    if column == "ner":
        text = text or trees.entity_records(trees.entities(rng.randrange(100)) for _ in range(2))
    else:
        text = text or trees.conllu(trees.sentence(rng.randrange(100)) for _ in range(2))
    suggestions = {}
    for sentence in parse(text, column).sentences():
        size = len(sentence.words)
        tags = recode(rng.choices(["O", "B-PER", "I-PER", "I-LOC", "I-LOC"], k=size))
        for number, word in enumerate(sentence.words, 1):
            label = rng.choice([label for label in LABELS[column][:3] if label != word.label])
            head = rng.choice([word.head, rng.randint(0, size)])
            if column == "ner":
                suggestions[sentence.sent_id, number] = tags[number - 1]
            elif number == 1 or rng.random() < 0.5:
                arc = (head, label if head else "root")
                is_new = head != number and arc != (word.head, word.label)
                if column == "upos" or is_new:
                    suggestions[sentence.sent_id, number] = arc if column == "tree" else label
    return Audit(folder, text, suggestions, column, decisions)


def review_at_random(reviewer, rng, files, actions):
    """Fails if a change is lost unsaid, or undo does not bring it back. Adds its exports to `files`."""
    labels = LABELS[reviewer.audit.column]
    arguments = {"seed": rng.randrange(1, 2**31 - 1), "actions": actions, "labels": labels, "files": files}
    files[:] = reviewer.page.evaluate(RANDOM_REVIEW, arguments)


@pytest.mark.parametrize("seed", range(int(os.environ.get("REVIEW_SEEDS", "1"))))
@pytest.mark.parametrize("column", LABELS)
def test_what_is_drawn_exported_imported_and_applied_is_the_same(reviewer, colleague, tmp_path, column, seed):
    rng, files, page = random.Random(f"{column} {seed}"), [], reviewer.page
    audit = random_audit(tmp_path, rng, column)
    # The colleague's files will conflict with the review.
    for person, actions in ((colleague, 25), (reviewer, 70)):
        person.start(audit)
        review_at_random(person, rng, files, actions)
    corrected = audit.applied(exported := check_agreement(reviewer, colleague))

    # Some more is decided after the export, and the review goes on in an audit of the corrected file.
    review_at_random(reviewer, rng, files, 10)
    seen = page.evaluate(READ_ALL), reviewer.text("tally")
    page.reload()
    assert (page.evaluate(READ_ALL), reviewer.text("tally")) == seen
    reviewer.open(random_audit(tmp_path, rng, column, corrected, [exported]))
    review_at_random(reviewer, rng, files, 30)
    check_agreement(reviewer, colleague)
