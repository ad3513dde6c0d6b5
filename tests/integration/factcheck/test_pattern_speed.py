"""The regular expressions take linear time on long, repetitive input."""

import time

import pytest

from silversmith.models.factcheck.claims.respelling import respell_like_source
from silversmith.models.factcheck.claims.statements import split_statements
from silversmith.models.factcheck.evidence.source_index import index_passages


def reworded(claim, question="", source="Nothing."):
    statements = split_statements(claim, question)
    return [respell_like_source(one.text, index_passages((source,))) for one in statements if one.text]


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
