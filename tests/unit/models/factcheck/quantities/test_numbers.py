"""Parsing and comparing quantities. The texts are model-written."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from silversmith.models.factcheck.quantities.numbers import find_quantities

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
    return all(any(one.is_supported_by(other) for other in known) for one in claimed)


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


@pytest.mark.parametrize(
    ("text", "shares"),
    [
        ("half of them", [50]),
        ("Three-quarters of it", [75]),
        ("a fifth of us", [20]),
        ("the second half of May", []),
    ],
)
def test_a_fraction_of_something_is_a_share(text, shares):
    assert [quantity.value for quantity in find_quantities(text) if quantity.kind == "share"] == shares
