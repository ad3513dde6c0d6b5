"""Quantities, JSON, tables, and the signals that compare a claim with them. The texts are model-written."""

import json
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

import samples
from silversmith import SilversmithError
from silversmith.models.factcheck.evidence.source_index import index_passages
from silversmith.models.factcheck.evidence.structured_data import leaves, read_lines
from silversmith.models.factcheck.quantities.index import QuantityIndex
from silversmith.models.factcheck.quantities.numbers import Quantity, find_quantities
from silversmith.models.factcheck.scoring.copy_rates import CopyRates
from silversmith.models.factcheck.scoring.features import compare_words, signals_of
from silversmith.tasks.factcheck.commands import _source
from silversmith.tasks.factcheck.config import LocalCheck
from silversmith.tasks.factcheck.data.pairs import as_passages, read_labelled

SAME = """
    40 years = its 40th anniversary;
    £ 50 m = £50 million; 79 °F = 79 degrees; 25 = 25 has; $5 million = $3-5 million;
    1200 = 1,200; 12 = twelve; twenty-one = 21; 305 = three hundred and five; $2.5 million = $2,500,000;
    $48m = 48 million dollars; 64% = 64 per cent; about 50 = 48; nearly 100 = 97; over 300 = 340; 4 = 4.0;
    1.2 million = 1,234,000; 5 pm = 17:00; 9:30 a.m. = 9:30; noon = 12:00; 2 kg = 2,000 g;
    3 million = 3-5 million; minus 7 = -7; a dozen = 12; half a million = 500,000; 2 hours = 120 minutes;
    about 10 miles = 16 km; 3rd = 3; 34 = 34 years; 3-5 days = three to five days; $2B = $2 billion;
    3M = 3,000,000; one million two hundred thousand = 1,200,000; 0.00002 = 2e-05; 7% = 6.96%;
    no more than 50 = 48; at least 21 = over 21; 09:00 = 9 am; Python 3.10 = Python 3.10.4;
    Python 3 = Python 3.10; version 2.0 = v2; $3.10 = $3.1; a 4.3 rating = 4.27; 9 April 2023 = 2023-04-09;
    April 9th = the 9th of April; 2021-11-17 = Nov. 17, 2021; in 2023 = 2023-04-09;
    4 September = 04/09/2023; 9 April = 04/09/2023; 3 May = 3-5 May; May 5 = May 3-5, 2020;
    the 9th = 9 April; at least 10 seats = 40 seats; more than 10 seats = seats: 40;
    fewer than 100 seats = 40 seats; weighs over 2 kg = weighs 9,000 g; 40 people = 40 passengers;
    5 days = 5 working days; 30 °C = 86 degrees Fahrenheit; 5 pounds = £5; 5 pounds = 5 lb;
    5m users = 5 million users; 5m long = 5 metres; 5m = 5,000,000; 2 ms = 2 milliseconds;
    pH 7.4 = pH 7.40; AUC 0.9 = AUC 0.90; about 27.5 = Mean TSH 27.46; 100 Mbps = 100 Mb/s; $5/mo = $5/month;
    25 December = 25/12/21; at least 100 staff = Acme Limited has 400 staff; can seat over 300 = can seat 340;
    at least 100 seats = it has 400 seats and needs a roof; an average 4.3 stars = 4.27;
    9 km2 = 900 hectares; 34 years = aged 34 died; $3-5 million = $3 million to $5m"""
DIFFERENT = """
    a loss of over $5 = sales of $90;
    12 = -12; -12 = 12; 3.5 = 3-5; $48 = $48 million; 50 g = 50 mg; 5.2% = 2.5%; 50 = 48; about 90 = 48;
    over 300 = 280; under 300 = 340; $5 = £5; 5 pm = 5 am; 5 km = 5 kg; 2 billion = 2 million; 120 = 1,200;
    over 20 = under 20; around 2019 = 2020; 3 weeks = 3 days; 4 = 4.5; up to 7 = up to 6;
    at least 16 = at least 18; no more than 40 = 48; no fewer than 60 = 48; $2 billion = $1,600 million;
    2025550143 = 2025550144; 9 pm = 09:00; 08:00 = 20:00; Python 3.1 = Python 3.10;
    Python 3.10 = Python 3.1; Python 3.1 = Python 3.12; v1.2.3 = v1.2.30; 3.1 = Python 3.9, 3.10 and 3.11;
    section 4.2 = 4.20; 4 September = 2023-04-09; 2021-12-17 = 17 November 2021; 25 October = 25/08/2022;
    9 April 2022 = 9 April 2023 and 1 May 2022; 4 May = 4 rooms in May; at least 50 seats = 40 seats;
    at least 10 seats = 40 windows; fewer than 10 seats = 40 seats; at least 10 seats = built in 1940;
    up to 8 tablets = 2 tablets; must be at least 10 years = 40 years;
    at least 10 days = 30 days are required; 1.3 pounds = 1.3kg; 5 firkins = 5 kg; 5 km = 5 laps;
    500 baht = $500; 12 volts = 12 amps; 20 mph = 20 km/h; 30 °C = 30 °F; 2 ms = 2 m; 5m users = 5 metres;
    may take up to 5 tablets = may take 4 tablets; must have at least 8 digits = must have 12 digits;
    can carry no more than 9 people = can carry 8 people; have at most 60 days = have 14 days;
    the version is 3.1 = the version is 3.10; Python >= 3.1 = Python >= 3.10; numpy 1.2 = numpy 1.20;
    100 MB/s = 100 Mb/s; 10 mg/L = 10 mg/dL; 25 December 2020 = 25/12/21;
    9 acres = 9 hectares; 2 cups = 2 tablespoons; 3 km = 3 square km"""


def borne_out(pair):
    claim, source = pair.split(" = ")
    known, claimed = find_quantities(source), find_quantities(claim)
    assert known
    assert claimed
    return all(any(one.fits(other) for other in known) for one in claimed)


@pytest.mark.parametrize("pair", [one.strip() for one in SAME.split(";")])
def test_one_quantity_in_two_spellings(pair):
    assert borne_out(pair)


@pytest.mark.parametrize("pair", [one.strip() for one in DIFFERENT.split(";")])
def test_another_quantity_in_like_spelling(pair):
    assert not borne_out(pair)


@pytest.mark.parametrize("word", ["fİve", "ſix"])
def test_a_word_that_only_folds_to_a_number_is_none(word):
    assert find_quantities(f"{word} rooms") == []


@given(st.integers(-(10**12), 10**12))
def test_a_whole_number_is_read_with_or_without_commas(number):
    assert [one.value for one in find_quantities(f"From {number:,} up to {number}.")] == [number] * 2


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


@pytest.mark.parametrize(
    ("given_as", "source"),
    [
        ("['One.', \"It's two.\"]", ["One.", "It's two."]),
        ("['One.'\n 'Two.']", ["One.", "Two."]),
        ("['One.\nTwo.']", ["One.\nTwo."]),
        ([{"title": "Ports", "text": "One.", "chunk_id": 3}], ["One.\n\nPorts"]),
        ([SimpleNamespace(page_content="One.")], ["One."]),
        ([{"stars": 5, "text": "Good."}], '[{"stars": 5, "text": "Good."}]'),
        ('["One.", "Two."]', ["One.", "Two."]),
        ("['Tis the season]", "['Tis the season]"),
        ([{"text": "One.", "score": 0.9}], ["One."]),
        ([{"port": "Oban"}], '[{"port": "Oban"}]'),
        ({"open": False}, '{"open": false}'),
    ],
)
def test_sources_as_tools_write_them(given_as, source):
    assert as_passages(given_as) == source


def test_a_field_keeps_the_keys_above_it():
    plans = {"pro": {"limits": {"seats": 9}, "extras": [{"name": "Backup", "price": 4}]}, "note": "\ud83d"}
    lines = [line.text for line in read_lines(json.dumps(plans))]
    assert lines == ["pro limits seats: 9.", "pro extras name: Backup, price: 4.", "note: ?."]


def test_deepevals_context_stands_in_only_if_nothing_was_asked_of_the_retriever(tmp_path):
    row = {"input": "When?", "actual_output": "1887", "context": ["Known."], "label": 1}
    rows = [row | {"retrieval_context": found} for found in (None, [], ["Found."])] + [
        row | {"label": 0, "retrieval_context": None}
    ]
    read = read_labelled(samples.write_jsonl(tmp_path / "a.jsonl", rows)).rows
    assert [one["text"] for one in read] == [["Known."], [], ["Found."], ["Known."]]
    (tmp_path / "a.csv").write_text(
        "actual_output,retrieval_context,context,label\n7,One.|Two.,,1\n8,,Known.,0\n"
    )
    assert [one["text"] for one in read_labelled(str(tmp_path / "a.csv")).rows] == [
        ["One.", "Two."],
        ["Known."],
    ]


def test_a_row_with_its_source_in_another_column_is_refused(tmp_path):
    rows = [{"contexts": ["One."], "answer": "A", "label": 1}, {"context": "Two.", "answer": "B", "label": 0}]
    with pytest.raises(SilversmithError, match="line 2: the text is empty"):
        read_labelled(samples.write_jsonl(tmp_path / "a.jsonl", rows))


def test_a_long_labelled_file_is_not_taken_for_ranked_pairs(tmp_path):
    rows = [{"text": "One.", "claim": "Two.", "label": number % 2} for number in range(1500)]
    labelled = read_labelled(samples.write_jsonl(tmp_path / "a.jsonl", rows))
    assert (len(labelled.rows), labelled.paired) == (1500, False)


def test_only_training_needs_error_spans_to_be_offsets(tmp_path):
    rows = [{"text": "One.", "claim": "Two.", "label": label, "error_spans": ["Two"]} for label in (0, 1)]
    file = samples.write_jsonl(tmp_path / "a.jsonl", rows)
    assert len(read_labelled(file).rows) == 2
    with pytest.raises(SilversmithError, match="not a list of"):
        read_labelled(file, to_train=True)


@pytest.mark.parametrize(
    ("name", "content", "source"),
    [
        ("a.json", '{"city": "Oban", "reviews": [{"text": "Good food."}]}', None),
        ("a.json", '["One.", "Two."]', ["One.", "Two."]),
        ("a.json", '{"id": 3, "text": "One."}', "One."),
        ("a.csv", "port,berths\nOban,4\n", None),
        ("a.csv", "id,text\n3,One.\n", "One."),
    ],
)
def test_a_source_file_is_data_unless_it_has_a_column_of_text(tmp_path, name, content, source):
    (file := tmp_path / name).write_text(content)
    assert _source(str(file), LocalCheck())["text"] == (source or content)


def signals(claim, text, rates=None):
    source = index_passages((text,))
    return signals_of(compare_words(claim, source, source.evidence(claim, 4)), rates or CopyRates())


@pytest.mark.parametrize(
    ("claim", "doubts"),
    [
        ("It has a sauna.", set()),
        ("It has no gym.", set()),
        ("A gym is not available.", set()),
        ("Although it has no gym, guests can use the sauna.", set()),
        ("It has a gym.", {"opposed_field"}),
        ("It offers neither a gym nor a sauna.", {"opposed_field"}),
        ("It has a lift.", {"unknown_field"}),
        ("It has no lift.", {"unknown_field"}),
    ],
)
def test_a_claim_is_compared_with_the_flags_that_it_names(claim, doubts):
    found = signals(claim, '{"hasSauna": true, "gym": false, "lift": null}')
    assert {name for name, value in found.items() if value and name.endswith("field")} == doubts


def test_one_is_a_number_only_against_another_count():
    source = "The inn has 2 saunas. Guests liked it."
    assert not signals("One of the guests liked it, and one guest said so.", "Guests liked it.")[
        "wrong_number"
    ]
    assert signals("The inn has one sauna.", source)["wrong_number"]


def test_a_word_that_responses_always_bring_themselves_is_no_surprise():
    rates = CopyRates({"report": (100, 95), "burst": (100, 1)})
    claims = ["The dam held.", "The dam reportedly held.", "The dam creaked.", "The dam burst."]
    doubts = [signals(claim, "The dam held.", rates)["new_words"] for claim in claims]
    assert 0 == doubts[0] < doubts[1] < doubts[2] < doubts[3]


def test_evidence_gathers_support_from_several_sentences_and_stops_when_it_has_all():
    source = index_passages(
        ("Ann joined the club. She rows daily. It rained.", "The club is in Kelby. Rain fell.")
    )
    assert source.evidence("Someone rows daily in Kelby.", 4) == [1, 3, 0]
    assert source.evidence("The club is in Kelby.", 4) == [3]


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
        expected = {line for line, known in enumerate(by_line) if any(map(claimed.fits, known))}
        assert {line for line, _ in index.bearing_out(claimed)} == expected


def test_a_number_is_not_compared_with_every_cell_of_a_table(monkeypatch):
    index = QuantityIndex([find_quantities(f"It costs {7 * row}.") for row in range(3000)])
    compared = []
    monkeypatch.setattr(Quantity, "fits", lambda claimed, known: compared.append(known))
    assert not index.bears_out(*find_quantities("It costs 7001."))
    assert [known.value for known in compared] == [7000]
