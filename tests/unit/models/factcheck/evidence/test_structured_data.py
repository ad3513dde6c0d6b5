"""JSON and tables as lines of evidence. The texts are model-written."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from silversmith.models.factcheck.evidence.structured_data import leaves, read_lines

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=4), inner, max_size=3),
)


def flattened(value):
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else None
    return [value] if inner is None else [leaf for one in inner for leaf in flattened(one)]


@given(st.lists(VALUES, max_size=3), st.sampled_from([None, 2]), st.booleans())
def test_each_value_of_any_json_is_found_in_its_place(value, indent, ascii_only):
    text = json.dumps(value, indent=indent, ensure_ascii=ascii_only)
    assert [json.loads(text[slice(*leaf.value)]) for leaf in leaves(text)] == flattened(value)
    assert all(0 <= line.span[0] < line.span[1] <= len(text) for line in read_lines(text))


def test_json_becomes_lines_that_point_into_it():
    review = 'We said "wow" at the view.\nThe rooms were small but very clean, and the staff were kind.'
    text = json.dumps({"petsAllowed": None, "rooms": [{"name": "Loft", "beds": 2}], "review": review})
    assert [(line.text, text[slice(*line.span)]) for line in read_lines(text)][:3] == [
        ("pets allowed: unknown.", '"petsAllowed": null'),
        ("name: Loft, beds: 2.", '"name": "Loft", "beds": 2'),
        ('We said "wow" at the view.', r"We said \"wow\" at the view."),
    ]


@pytest.mark.parametrize(
    "table",
    [
        "| Port | Berths |\n|---|--:|\n| Oban | 4 |\n| Mull | 2 |",
        "Port,Berths\r\nOban,4\r\nMull,2\r\n",
        "Port\tBerths\nOban\t4\nMull\t2",
        '{"Port": "Oban", "Berths": 4}\n{"Port": "Mull", "Berths": 2}',
    ],
)
def test_a_row_of_a_table_keeps_its_cells_together(table):
    lines = [line.text for line in read_lines(f"Two ports, both small.\n{table}\nThey are busy.")]
    assert lines == [
        "Two ports, both small.",
        "port: Oban, berths: 4.",
        "port: Mull, berths: 2.",
        "They are busy.",
    ]


@pytest.mark.parametrize(
    "prose",
    ["First, we left.\nThen, it rained.", "Home | News\nSport | Weather", "Rent: $1,200\nFood: $3,400"],
)
def test_prose_and_menus_are_no_tables(prose):
    assert not any(line.is_field for line in read_lines(prose))


def test_a_field_keeps_the_keys_above_it():
    plans = {"pro": {"limits": {"seats": 9}, "extras": [{"name": "Backup", "price": 4}]}, "note": "\ud83d"}
    lines = [line.text for line in read_lines(json.dumps(plans))]
    assert lines == ["pro limits seats: 9.", "pro extras name: Backup, price: 4.", "note: ?."]


def test_the_output_of_a_query_is_a_table():
    assert read_lines("port | boats | crew\nOban | 4 | 9")[0].text == "port: Oban, boats: 4, crew: 9."
