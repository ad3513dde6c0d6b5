"""Refuting an abstention with a line of the source. The texts are model-written."""

import pytest

from silversmith.models.factcheck.evidence.source_index import index_passages
from silversmith.models.factcheck.preprocessor import find_line_stating


@pytest.mark.parametrize(
    ("topic", "line"),
    [
        ("the price", 0),
        ("who the owner is", 1),
        ("the owner's age", None),
        ("the date", None),
        ("why it is sold", None),
    ],
)
def test_a_silence_is_false_only_if_the_source_plainly_tells(topic, line):
    source = index_passages(
        ("The price is $40. Its owner was Tom Hale. The date was not announced. It is sold.",)
    )
    assert find_line_stating(topic, source) == line
