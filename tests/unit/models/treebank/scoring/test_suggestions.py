"""The corrections that are suggested for trees."""

from hypothesis import given
from hypothesis import strategies as st

import trees
from silversmith.models.treebank.features.ud_rules import violated_rules
from silversmith.models.treebank.formats.autodetect import parse
from silversmith.models.treebank.scoring.suggestions import Suggestions
from silversmith.models.treebank.sentences import word_frame
from silversmith.tasks.treebank.review.changes import tree_violation


def frame(sentences):
    return word_frame(parse(trees.conllu(sentences)).sentences())


@given(trees.random_trees(), st.data())
def test_any_suggestion_of_the_parsers_leaves_a_tree(rows, data):
    rows = [
        [form, tag, head, data.draw(st.sampled_from(["obj", "flat"])) if head else "root"]
        for form, tag, head, _ in rows
    ]
    (sentence,) = parse(trees.conllu([rows])).sentences()
    rivals = [
        data.draw(st.sampled_from([head for head in range(len(rows) + 1) if head not in (at, row[2])] or [0]))
        for at, row in enumerate(rows, 1)
    ]
    labels = ["dep" if head else "root" for head in rivals]
    offers = Suggestions(
        words := frame([rows]).assign(rival_label=None, parser_head=rivals, parser_label=labels)
    )
    offers.offer(words.index >= 0, offers.trees.rows_of(words["parser_head"]), words["parser_label"])
    seconds = offers.companion_changes(offers.from_rules(violated_rules(words, offers.trees)))
    for at, (head, label, also) in enumerate(
        zip(offers.ids_of(offers.head), offers.label, seconds, strict=True), 1
    ):
        changes = {at: (head, label)}
        if isinstance(also, str):
            other, other_head, other_label = also.split(":")
            changes[int(other)] = (int(other_head), other_label)
        assert tree_violation(sentence, changes) is None
