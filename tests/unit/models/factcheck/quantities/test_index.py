"""The index of a source's quantities."""

from hypothesis import given
from hypothesis import strategies as st

from silversmith.models.factcheck.quantities.index import QuantityIndex
from silversmith.models.factcheck.quantities.numbers import find_quantities
from silversmith.models.factcheck.quantities.quantity import Quantity

NUMBERS = st.lists(
    st.tuples(
        st.sampled_from(
            ["", "about ", "nearly ", "at least ", "under ", "$", "-", "Python ", "04/09/20", "at "]
        ),
        st.sampled_from(["3", "3.1", "3.10", "3.1.2", "10", "11", "23", "48", "50", "950", "1,000", "2:30"]),
        st.sampled_from(["", " seats", " kg", " g", " km", "m", " pounds", " million", " pm", " May", " °C"]),
    ).map("".join),
    min_size=1,
    max_size=12,
)


@given(NUMBERS, NUMBERS)
def test_the_index_of_quantities_finds_what_comparing_each_would(claims, lines):
    by_line = list(map(find_quantities, lines))
    index = QuantityIndex(by_line)
    for claimed in (claimed for claim in claims for claimed in find_quantities(claim)):
        expected = {line for line, known in enumerate(by_line) if any(map(claimed.is_supported_by, known))}
        assert {line for line, _ in index.supporting(claimed)} == expected


def test_a_number_is_not_compared_with_every_cell_of_a_table(monkeypatch):
    index = QuantityIndex([find_quantities(f"It costs {7 * row}.") for row in range(3000)])
    compared = []
    monkeypatch.setattr(Quantity, "is_supported_by", lambda claimed, known: compared.append(known))
    assert not index.supports(*find_quantities("It costs 7001."))
    assert [known.value for known in compared] == [7000]
