"""The regular expressions take linear time on long, repetitive input."""

import time

import pytest

from silversmith.models.factcheck.claims.decontextualization import standalone_statements
from silversmith.models.factcheck.evidence.source_index import index_passages


def reworded(claim, question="", source="Nothing."):
    statements = standalone_statements(claim, question, index_passages((source,)))
    return [one.assertion.text for one in statements if one.assertion]


@pytest.mark.parametrize(
    "piece",
    [" ", "\n", "- ", "(", "**", "one ", "1,", "<p ", "the text ", "a|", '{"a":', "a | b\n", "|-|-|\n"],
)
def test_no_pattern_is_slow_on_a_long_run(piece):
    """Quadratic time would take minutes."""
    text, started = f"A {piece * 20_000} b.", time.process_time()
    reworded(text, source=text[:3000])
    reworded(f"# {text}")
    index_passages((text,)).quantities  # noqa: B018
    assert time.process_time() - started < 20
