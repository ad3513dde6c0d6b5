"""Filters on numbers and dates, however a spreadsheet wrote them."""

import operator
import tempfile
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from segments import found, index_of, segment_of
from silversmith import SilversmithError

RELATIONS = {
    "<": operator.lt,
    "<=": operator.le,
    "=": operator.eq,
    "!=": operator.ne,
    ">=": operator.ge,
    ">": operator.gt,
}
NUMBERS = st.one_of(st.integers(-50, 3_000_000), st.integers(-9999, 99_999).map(lambda whole: whole / 1000))
DATES = st.dates(date(2019, 1, 1), date(2021, 12, 31))
SWAPPED = str.maketrans(",.", ".,")
# Each style's values, how it writes one, and whether a column of them can be ambiguous.
STYLES = {
    "JSON": (NUMBERS, lambda number: number, False),
    "English": (NUMBERS, lambda number: f"{number:,}", True),
    "German": (NUMBERS, lambda number: f"{number:,}".translate(SWAPPED), True),
    "French": (NUMBERS, lambda number: f"{number:,}".replace(",", "\u202f").replace(".", ","), True),
    "ISO": (DATES, str, False),
    "US": (DATES, lambda day: f"{day.month}/{day.day}/{day.year}", True),
    "British": (DATES, lambda day: f"{day:%d/%m/%Y} 00:00", True),
    "dotted": (DATES, lambda day: f"{day:%d.%m.%Y}", True),
    "named": (DATES, lambda day: f"{day:%B} {day.day}, {day.year}", False),
    "PubMed": (DATES, lambda day: f"{day:%Y %b} {day.day}", False),
}


def index_with(values, folder, cut=0, removed=()):
    """`cut` starts a second segment."""
    papers = [{"text": "ice", "x": value} for value in values]
    segments = [segment_of(papers[:cut], folder, removed=removed)] if cut else []
    segments.append(segment_of(papers[cut:], folder, first=cut))
    return index_of(*segments)


def answer(index, where):
    try:
        return found(index.search("ice", where=where))
    except SilversmithError as error:
        return str(error)


@given(st.data(), st.sampled_from(list(STYLES)))
def test_a_filter_gives_the_right_rows_or_names_an_ambiguous_value(data, style):
    kind, write, may_be_ambiguous = STYLES[style]
    values = data.draw(st.lists(kind, min_size=2, max_size=8))
    bound, cut = data.draw(st.sampled_from(values) | kind), data.draw(st.integers(1, len(values) - 1))
    cells = [*map(write, values), "n.d."]
    with tempfile.TemporaryDirectory() as folder:
        whole, parted = index_with(cells, folder), index_with(cells, folder, cut)
    for relation, holds in RELATIONS.items():
        where = f"x{relation}{bound if isinstance(bound, date) else format(bound, '.4f')}"
        rows = [str(number) for number, value in enumerate(values) if holds(value, bound)]
        right = "".join(rows) + str(len(values)) * (relation == "!=")
        answered = answer(whole, where)
        assert answered == answer(parted, where)
        if answered != right:
            assert may_be_ambiguous
            assert any(answered.startswith(f"The field 'x' has {cell!r}, which may have") for cell in cells)


@pytest.mark.parametrize(
    ("values", "where", "expected"),
    [
        (["3/4/2021", "12/25/2018", "9/1/1999"], "x>=2020-01-01", "0"),
        (["3/4/2021", "12/25/2018"], "x=2021-03", "0"),
        (["3/4/2021", "25/12/2018"], "x=2021-04-03", "0"),
        (["3/4/2021", "25/12/2018", "2/4/2021"], "x>2/4/2021", "0"),
        (["2021-03-09T18:30:00Z", "3/9/2021 9:15 AM", "3/19/2021"], "x<2021-03-09 12:00", "1"),
        (["2019 Mar-Apr", "2019 Winter", "2020", "n.d."], "x<=2019", "01"),
        (["01/02/2024", "03/04/2024"], "x=01/02/2024", "0"),
        (["2,400", "85", "17,000"], "x>=100", "02"),
        (["2,400", "1,250,000", "0.5"], "x>=2,000", "01"),
        (["12,5", "3", "1.200", "+4"], "x>3,5", "023"),
        (["12,5", "1.5"], "x>2", "0"),
        ([1.234, 2.345], {"x": 1.234}, "0"),
        (["03", "11"], "x=3", "0"),
        (["007", "7"], "x=7", "1"),
        (["3.1", "3.10", "3.9"], "x=3.10", "1"),
        (["2101.0010", "2101.001", "2101.00100"], "x=2101.001", "1"),
        (["12.50", "3"], "x=12.5", "0"),
        (["2020", "2020.0"], "x=2020", "01"),
        (["2021-Q3", "2020-Q4", "none"], "x>=2021-Q1", "0"),
        (["Mice and Men", "<18"], ["x=Mice and Men", "x=Rats"], "0"),
        (["Mice and Men", "<18"], {"x": "<18"}, "1"),
    ],
)
def test_a_field_is_read_by_the_convention_that_its_values_show(tmp_path, values, where, expected):
    assert answer(index_with(values, tmp_path), where) == expected


@pytest.mark.parametrize(
    ("values", "where", "message"),
    [
        (["01/02/2024", "03/04/2024"], "x>2024-01-15", "has '01/02/2024'.*as 2024-01-31"),
        (["01/02/2024", "03/04/2024"], "x=2024-01-02", "has '01/02/2024'"),
        (["13/02/2024", "02/13/2024", "01/02/2024"], "x>2020", "has '01/02/2024'"),
        (["1.234", "5"], "x>2", r"has '1\.234'.*thousands separator"),
        (["3/4/21", "2021-01-01"], "x>2020", "has '3/4/21', which cannot be read as a date"),
        (["3/4/21"], "x=2021", "cannot be compared"),
        (["3/4/21"], "x>1/1/20", "cannot be compared"),
        (["12", "5 mg"], "x>3", "has '5 mg', which cannot be read as a number"),
        (["12", "１３", "inf"], "x>3", "has '１３'"),
        ([2019, 2020], "x>=2019 and x<2021", "each condition by itself"),
        ([2019, 2020], "x=2020-2022", '"x>=2020" "x<=2022"'),
        ([2019, 2020], "x=2019,2020", "Give one value"),
        ([2019, 2020], {"x": ">=2021"}, "not a dict"),
        ([2019, 2020], {"x": {">=": 2021}}, "as text"),
        ([900, 2000], "x>1,200", "a number as 1234.5"),
        (["Sleep", "Neuron"], "x=Sleep and year>2020", "each condition by itself"),
        (["Sleep", "Neuron"], "x=Sleep or Neuron", '"x=A" "x=B"'),
        (["Sleep", "Neuron"], "x='Sleep'", "as the field does"),
    ],
)
def test_what_cannot_be_read_is_refused_with_the_value_and_the_fix(tmp_path, values, where, message):
    with pytest.raises(SilversmithError, match=message):
        index_with(values, tmp_path).search("ice", where=where)


def test_a_removed_document_settles_nothing_and_lends_no_field(tmp_path):
    index = index_with(["25/12/2018", "01/02/2024"], tmp_path, cut=1, removed=[0])
    assert "has '01/02/2024'" in answer(index, "x>2024-01")
    segment = segment_of([{"text": "ice", "x": 1}, {"text": "ice", "y": 1}], tmp_path, removed=[0])
    assert answer(index_of(segment), "x=1") == "No document has a field 'x'. Choose among y."


def test_the_columns_of_two_exports_are_one_field_whatever_their_case(tmp_path):
    papers = [{"text": "ice", "Cited by": "7"}, {"text": "ice", "cited_by": 9}]
    index = index_of(segment_of(papers[:1], tmp_path), segment_of(papers[1:], tmp_path, first=1))
    assert answer(index, "cited by>5") == "01"
