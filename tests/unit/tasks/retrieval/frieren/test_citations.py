"""Citation groups, and the sentences around them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from silversmith.tasks.retrieval.frieren.citations import citation_groups

SENTENCE = "Tidal turbines have been tried in many narrow straits before"


@pytest.mark.parametrize(
    ("marked", "contexts"),
    [
        ("{S} <(Ode, 1999;> <Ek et al. 2001)>.", [f"{SENTENCE}."]),
        ("{S} (see e.g., <Ode, 1999>; Ek and Li, 2001).", [f"{SENTENCE}."]),
        ("{S}.<12> {S} <[3]>", [f"{SENTENCE}.", SENTENCE]),
        ("{S} <[1]>, and on rivers (Ek, 2001).", [None, None]),
        ("Too short <[1]>.", [None]),
        ("{S}, as shown by <Ode (1999)>.", [f"{SENTENCE}, as shown."]),
    ],
)
def test_a_context_has_one_group_and_no_markers(marked, contexts):
    text, marks = "", []
    for at, piece in enumerate(marked.format(S=SENTENCE).replace(">", "<").split("<")):
        marks += [(len(text), len(text + piece), str(at))] * (at % 2)
        text += piece
    assert [group["context"] for group in citation_groups(text, marks)] == contexts


@given(
    st.text("ab. ([)];,\n\ue000", max_size=60),
    st.lists(st.tuples(st.integers(-2, 62), st.integers(-2, 62)), max_size=5),
)
def test_every_sound_mark_lands_in_one_group(text, spans):
    marks = [(start, end, str(at)) for at, (start, end) in enumerate(spans)]
    cited = [paper for group in citation_groups(text, marks) for paper in group["cited"]]
    assert sorted(cited) == [at for start, end, at in marks if max(start, 0) < end <= len(text)]
