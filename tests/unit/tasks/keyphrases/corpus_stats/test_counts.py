"""Counting a corpus's keyphrases by group."""

import pytest
from scipy.stats import chi2_contingency

from silversmith.models.keyphrases.ranking.ranker import Keyphrase
from silversmith.tasks.keyphrases.corpus_stats.counts import Tally, group_field, keyness


@pytest.mark.parametrize(
    ("cell", "groups"),
    [
        (2019.0, ["2019"]),
        ("31/12/2019", ["2019"]),
        (
            ["2020-03", "March 2021", "4 May 2022", "Jan. 5, 2023", "2024 Feb"],
            ["2020", "2021", "2022", "2023", "2024"],
        ),
        ("1990-99", ["1990-99"]),
        (["a", "b", "a"], ["a", "b"]),
        (float("nan"), []),
        (0, ["0"]),
    ],
)
def test_a_cell_names_its_groups(cell, groups):
    assert group_field("year").convert(cell) == groups


def test_keyness_is_the_g_test():
    expected = chi2_contingency([[12, 18], [5, 65]], correction=False, lambda_="log-likelihood").statistic
    assert (keyness(12, 30, 17, 100), keyness(5, 70, 17, 100)) == pytest.approx((expected, -expected))


def test_an_unexplained_abbreviation_joins_its_only_long_form():
    tally = Tally()
    named = [("heat pump", "HP"), ("HPs", None), ("sea level", "SL"), ("salt lake", "SL"), ("SL", None)]
    for number, (name, short) in enumerate(named):
        tally.add({"id": number}, [Keyphrase(name, 1, "a", [], short)])
    tally.merge_abbreviations()
    found = {row["phrase"]: row["ids"] for row in tally.phrase_rows(1)}
    assert found == {"heat pump": [0, 1], "sea level": [2], "salt lake": [3], "SL": [4]}
