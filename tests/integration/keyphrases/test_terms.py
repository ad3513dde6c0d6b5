"""Whole phrases, from model-written sentences."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from silversmith.infra.english import english
from silversmith.models.keyphrases.candidates.finder import CandidateFinder, TermCandidates
from silversmith.models.keyphrases.candidates.terms import find_terms

is_word = {"trans", "former", "water", "proof", "waterproof", "rain", "soaked", "long", "lived"}.__contains__


def terms_of(text):
    return find_terms(english(*CandidateFinder("terms", "").unused_components), [text], is_word)[0]


def test_a_worker_forgets_the_words_that_it_has_met(monkeypatch):
    unused_components, text = (
        CandidateFinder("terms", "").unused_components,
        "The zorblat engine burns wet sand.",
    )
    before = terms_of(text)
    assert "zorblat" in english(*unused_components).vocab.strings
    monkeypatch.setattr("silversmith.spacy_loading._MOST_WORDS", len(english(*unused_components).vocab))
    assert "zorblat" not in english(*unused_components).vocab.strings
    assert terms_of(text) == before


def phrases(text):
    terms = terms_of(text)
    return {one.name: one for one, _ in TermCandidates(terms, terms.runs).phrases(range(len(terms.runs)))}


@pytest.mark.parametrize(
    ("text", "whole"),
    [
        ("New Delhi has opened a metro line. The new line is busy.", {"New Delhi", "line"}),
        ("They sailed past the Great Barrier Reef.", {"Great Barrier Reef"}),
        ("We fit the curve by least squares.", {"least squares"}),
        ("The electric current heats the wire.", {"electric current"}),
        ("Surgeons removed a stage 3 tumour.", {"stage 3 tumour"}),
        ("The probe Voyager 2 is still sending data.", {"probe", "Voyager 2"}),
        ("The trial enrolled 40 nurses, as Table 2 shows.", {"trial", "nurses"}),
        ("Nurses screen for hepatitis B. Clinics are busy.", {"hepatitis B", "Clinics"}),
        ("Hodgkin’s lymphoma is often cured.", {"Hodgkin’s lymphoma"}),
        ("Pupils learn Newton's third law.", {"Newton's third law"}),
        ("Oslo's harbour was dredged.", {"Oslo", "harbour"}),
        ("The tool is written in F#. AT&T uses it.", {"F#", "AT&T"}),
        ("They ported the server from Node.js to C++.", {"Node.js", "C++"}),
        ("Masts for 5G went up during COVID-19.", {"5G", "COVID-19"}),
        ("The arm has six degrees of freedom.", {"degrees of freedom"}),
        ("The Bank of Japan is worried about the price of rice.", {"Bank of Japan", "price", "rice"}),
        ("We map the zone of silence. The zone of silence is wide.", {"zone of silence"}),
        ("Windbreaks slow sand drift on the coast.", {"Windbreaks", "sand drift"}),
        ("The Geneva Convention (1949) protects prisoners.", {"Geneva Convention"}),
        ("The arms control treaty was signed.", {"arms control treaty"}),
        ("It costs US$5 and the cloud backup costs A$ 9.", {"cloud backup"}),
        ("We use public key cryptography and A* search.", {"public key cryptography", "A* search"}),
        ("Funds that track the S&P 500 are sold for Windows 11.", {"S&P 500", "Windows 11"}),
        ("McArdle's disease is studied at King's College.", {"McArdle's disease", "King's College"}),
        ("Type 1 diabetes differs from gout.", {"Type 1 diabetes"}),
        ("She left Acme Inc. Shareholders were glad.", {"Acme Inc", "Shareholders"}),
        ("<h1>Coral reefs</h1><summary>Water quality</summary>", {"Coral reefs", "Water quality"}),
        ("Frost limits root growth.", {"root growth"}),
    ],
)
def test_a_phrase_is_whole(text, whole):
    assert whole <= phrases(text).keys()


@pytest.mark.parametrize(
    "text",
    [
        "The sea wall is holding back floods.",
        "The **sea wall** is holding back _floods_.",
        "> The [sea wall](https://example.org/a_(b)) is holding back `floods`. ![photo](a.png)",
        "```\nimport tides\n```\nThe sea wall is holding back floods.",
        '<div id=x>The <a href="/w">sea</a>&nbsp;wall is holding back floods.</div><script>var a</script>',
        "The sea wall<sup>12</sup> is holding back floods.<!-- draft note -->",
        r"The \textbf{sea wall}~\cite[p.~3]{dykes} is holding back $h_{max} > 2$ floods.\label{wall}",
        r"The \textcolor{red}{sea wall} (van der Berg & de Vries, 2018) [Ito19] is holding back floods.3,4",
        "The sea wall [3, 4] is holding back floods.[5]¹²",
        "The sea wall (Meyer et al., 2019; Ito, 2020) is holding back floods.",
        "The sea wall is holding back floods: https://example.org/tides?a=b or tides@example.org.",
        "The \x1b[32msea wall\x1b[0m is holding back floods.\x00",
        "The sea\u00a0wall is holding back flo\u00adods.",
        "It is said here and there that the sea\r\nwall is holding back flo-\r\nods.",
    ],
)
def test_markup_changes_no_phrase_and_spans_are_of_the_text_as_given(text):
    found = phrases(text)
    assert list(found) == ["sea wall", "floods"]
    wall, floods = (text[slice(*phrase.mentions[0])] for phrase in found.values())
    assert (wall[:3], wall[-4:], floods[:3], floods[-3:]) == ("sea", "wall", "flo", "ods")


@pytest.mark.parametrize(
    "text",
    [
        "Coastal defence\nsand dunes\n",
        "# Coastal defence\nsand dunes",
        "- Coastal defence\n- sand dunes",
        "<li>Coastal defence</li><li>sand dunes</li>",
        "Coastal defence\tsand dunes",
        r"\section{Coastal defence} sand dunes",
        "Coastal defence.sand dunes",
    ],
)
def test_no_phrase_crosses_a_boundary(text):
    assert list(phrases(text)) == ["Coastal defence", "sand dunes"]


@pytest.mark.parametrize(
    "definition", ["A wave energy converter (WEC) floats.", "A WEC (wave energy converter) floats."]
)
def test_an_abbreviation_is_merged_with_its_long_form(definition):
    text = f"{definition} Storms can wreck WECs."
    found = phrases(text)
    assert not any("WEC" in name for name in found)
    phrase = found["wave energy converter"]
    assert phrase.abbreviation == "WEC"
    assert {text[slice(*span)] for span in phrase.mentions} == {"wave energy converter", "WEC", "WECs"}


def test_an_abbreviation_means_what_it_was_last_defined_as():
    found = phrases("The sea level (SL) is high. SL is watched. A salt lake (SL) is near. The SL is dry.")
    assert [len(found[name].mentions) for name in ("sea level", "salt lake")] == [3, 3]


def test_no_variant_cuts_a_name_or_a_set_phrase():
    terms = terms_of("Clinics in New Delhi treat type 2 diabetes, and count degrees of freedom.")
    names = set(map(terms.words.text_of, terms.variants()))
    assert {"type 2 diabetes", "Clinics in New Delhi"} <= names
    assert names.isdisjoint({"Delhi", "2", "type 2", "2 diabetes", "degrees of", "freedom"})


def test_brackets_that_define_nothing_merge_nothing():
    assert {"harbour", "UK"} <= phrases("They dredged the harbour (UK) in spring.").keys()


PIECES = ["sea wall", "C++", "Ohm", "'s", "law", "(SW)", "of", "type 2", " ", " ", "\n", "-\n", ".", "**"]
PIECES += ["<b>", "</p>", "&amp;", "$", "\\emph{", "}", "[1]", "](x)", "[", "é", "\u200b", "#", "\t", "\r\n"]


@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_terms_never_overlap_and_begin_and_end_where_they_do_in_the_text(text):
    terms = terms_of(text)
    spans = list(map(terms.original_span, terms.runs))
    assert [edge for span in spans for edge in span] == sorted(edge for span in spans for edge in span)
    for run in terms.variants():
        name, given_as = terms.words.text_of(run), text[slice(*terms.original_span(run))]
        assert name[0] == given_as[0]
        assert name[-1] == given_as[-1] or "&amp;" in given_as
