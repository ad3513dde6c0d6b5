"""From text to stems, passages and snippets."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import tiny
from silversmith.models.retrieval.casper.tokenizer import PhraseTokenizer
from silversmith.models.retrieval.search.snippets import snippet
from silversmith.models.retrieval.text import analyser
from silversmith.models.retrieval.text.passages import split_passages, without_title
from silversmith.models.text.markup import plain

TEXTS = st.lists(
    st.sampled_from(
        [*"tide Tides. ΔΦ İ ﬁ <i> </i> &amp; - . , ( $ x^2 NO A 7 é".split(), " ", " ", "\n", "-\n"]
    ),
    max_size=120,
).map("".join)


def stems(text):
    return set(analyser.stems(text).split())


@pytest.mark.parametrize(
    ("asked", "written"),
    [
        ("Guillain-Barre", "Guillain–Barré"),
        ("Schrodinger", r"Schr\"{o}dinger"),
        ("Bronsted", "Brønsted"),
        ("CD19", "CD-19"),
        ("BRCA-2", "BRCA2"),
        ("IFN-gamma", "IFN-γ"),
        ("TGFβ", "TGF-beta"),
        ("beta-catenin", r"$\beta$-catenin"),
        ("H2O2", "H<sub>2</sub>O<sub>2</sub>"),
        ("NH3", "NH₃"),
        ("hibernation", "hiber\u00adnation"),
        ("hibernation", "hiber-\n  nation"),
        ("cold water", "cold-\nwater"),
        ("Crohn", "Crohn’s"),
        ("R&D", "R&amp;D"),
        ("hibernation", "hiber- nation"),
        ("coexistence", "co-existence"),
        ("immunohistochemistry", "immuno-\nhisto-\nchemistry"),
    ],
)
def test_a_text_has_every_stem_of_another_spelling(asked, written):
    assert stems(asked)
    assert stems(asked) <= stems(written)


@pytest.mark.parametrize(
    ("asked", "other"),
    [
        ("influenza A", "a influenza"),
        ("stage 3", "stage 4"),
        ("F#", "F"),
        ("C++", "C#"),
        ("AS lesions", "lesions as such"),
        ("AIDS", "hearing aids"),
        ("class II", "class III"),
        ("class 2", "class I, in 2 forms"),
        ("four", "for"),
        ("poet", "pet"),
        ("colon", "cola"),
        ("Michael", "Michel"),
        ("daemon", "demon"),
        ("1", "how do I"),
        ("U.S.", "helps us"),
        ("timbre", "timber"),
        ("E.coli", "Ecoli"),
    ],
)
def test_a_letter_a_digit_or_an_acronym_sets_a_text_apart(asked, other):
    assert stems(asked) - stems(other)


@pytest.mark.parametrize(
    "pair",
    """neighbourhood/neighborhood flavours/flavor haemorrhage/hemorrhage oesophagus/esophagus foetal/fetal
    diarrhoea/diarrhea polarisation/polarized catalysed/catalyze litres/liter centred/center analogue/analog
    defence/defense sulphate/sulfate programmes/program modelling/modeling ageing/aging greyscale/grayscale
    nuclei/nucleus bacteria/bacterium criteria/criterion vertices/vertex metastases/metastasis teeth/tooth
    women/woman wolves/wolf corneas/cornea U.S.A./USA M.Sc./MSc i.i.d./iid III/3 viii/8
    supervised/supervision precise/precision promising/promise biased/bias substring/substrings
    ionising/ionizing faeces/feces organisational/organizational manoeuvres/maneuvered catalogued/catalog
    crises/crisis lymphoedema/lymphedema XIV/14 gases/gas buses/bus hooves/hoof oxen/ox quizzes/quiz
    plateaux/plateau axes/axis calves/calf leaves/leaf lenses/lens testes/testis causes/caused uses/using
    curves/curved solves/solving focuses/focus""".split(),
)
def test_two_forms_of_a_word_have_one_stem(pair):
    first, second = map(analyser.phrase_stems, pair.split("/"))
    assert first == second != ""


@pytest.mark.parametrize(("roman", "number"), [("I", 1), ("II", 2), ("IV", 4), ("V", 5), ("X", 10)])
def test_a_numeral_is_bound_to_the_word_before_it(roman, number):
    assert stems(f"Stage {roman},") & stems(f"stage {number}") >= {"stage", f"stage{number}"}


def test_capitals_that_mark_no_acronym_leave_stop_words_out():
    assert stems("A study of tides. A second one") == stems("study tides second one")
    assert stems("SALINITY AT LOW TIDE") == stems("salinity low tide")


def test_what_only_looks_like_markup_stays():
    text = "List<String> costs $5 or $7, if a <b and c> d"
    assert plain(text) == text


def test_an_acronym_that_ends_in_s_is_its_concept():
    reader = PhraseTokenizer(tiny.tokenizer(), 1000, ["mers outbreak", "gpu"], 64)
    assert [number for number, _ in reader.phrases("MERS outbreaks on GPUs")] == [1000, 1001]


def test_only_a_repeated_title_is_cut_from_a_text():
    assert without_title("Tides.", "TIDES: two a day") == "two a day"
    assert without_title("Tides", "Tides turn twice a day") == "Tides turn twice a day"


@given(TEXTS, st.integers(1, 30))
def test_passages_are_short_in_order_and_lose_nothing(text, most):
    spans = split_passages(text, most)
    assert "".join("".join(text[slice(*span)].split()) for span in spans) == "".join(text.split())
    assert all(len(text[slice(*span)].split()) <= most for span in spans)


@given(TEXTS)
def test_a_snippet_marks_only_matches(text):
    shown, matches = snippet(text, {"tide": 1.0})
    assert bool(matches) <= ("tide" in stems(text))
    assert all("tide" in shown[slice(*span)].lower().replace("‐", "") for span in matches)


def test_a_snippet_goes_to_where_the_rarer_words_are():
    text = f"Tides rise. {'Nothing more is known. ' * 30}The <i>estuary</i> (tides) floods. {'So on. ' * 60}"
    shown, matches = snippet(text, {"tide": 1.0, "estuari": 3.0})
    assert [shown[slice(*span)] for span in matches] == ["estuary", "tides"]
    assert shown[0] == shown[-1] == "…"
