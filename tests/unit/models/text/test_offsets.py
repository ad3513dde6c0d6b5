"""Edits that keep each character's origin."""

import re

from silversmith.models.text.offsets import TracedText


def test_rules_run_in_order_and_may_replace_only_a_group():
    rules = [(re.compile("sea(?P<cut>-)wall"), " "), (re.compile(" wall"), lambda match: match[0].upper())]
    edited = TracedText.of("low-cost sea-wall").edited(rules)
    assert (edited.text, edited.origin((9, 12))) == ("low-cost sea WALL", (9, 12))
