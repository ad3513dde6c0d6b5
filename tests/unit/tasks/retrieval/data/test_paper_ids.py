"""The ids of papers, and whether two records are one paper. The papers are model-written."""

import pytest

import samples
from silversmith.tasks.common.readers.columns import OTHERS
from silversmith.tasks.common.readers.records import read_all
from silversmith.tasks.common.readers.request import Request
from silversmith.tasks.retrieval.data.paper_ids import PaperText, are_different_papers
from silversmith.tasks.retrieval.data.schemas import document_request

GULLS = {"title": "Gulls in town", "abstract": "Gulls nest on flat roofs, and feed at the market."}
FROST = {"title": "Frost in orchards", "abstract": "Late budding spared the walnut trees."}
NO_ABSTRACT = "[No abstract available]"


def written(folder, name, *rows):
    return samples.write_jsonl(folder / name, rows)


def ids_in(file):
    return [row["id"] for row in read_all([str(file)], document_request(Request(), None, False, OTHERS))]


def test_a_paper_with_no_id_is_known_by_its_doi_or_its_content(tmp_path):
    dois = ["10.5555/Gull.1", "https://doi.org/10.5555%2Fgull.1", "doi: 10.5555/GULL.1"]
    assert set(ids_in(written(tmp_path, "a.jsonl", *(GULLS | {"DOI": doi} for doi in dois)))) == {
        "10.5555/gull.1"
    }
    assert ids_in(written(tmp_path, "a.jsonl", GULLS | {"id": "Own", "doi": dois[0]})) == ["Own"]
    first = ids_in(written(tmp_path, "a.jsonl", GULLS | {"cites": 1, "doi": "NA"}, FROST))
    assert ids_in(written(tmp_path, "b.jsonl", FROST, GULLS | {"cites": 2})) == first[::-1]
    (tmp_path / "c.bib").write_text(
        "@misc{{key, title = {{{title}}}, abstract = {{{abstract}}}}}".format(**FROST)
        + "\n@misc{other, title = {Gulls}, doi = {10.5555/GULL.1}}"
    )
    assert ids_in(tmp_path / "c.bib") == [first[1], "10.5555/gull.1"]
    editorials = [{"title": "Editorial", "year": 2019}, {"title": "Editorial", "year": 2019, "issue": 2}]
    later = written(tmp_path, "e.jsonl", {"title": "Editorial", "year": 2020})
    assert len({*ids_in(written(tmp_path, "d.jsonl", *editorials)), *ids_in(later)}) == 3


@pytest.mark.parametrize(
    ("title", "text", "is_another"),
    [
        ("GULLS IN <i>TOWN</i>.", "", False),
        ("Gulls in town: a census", NO_ABSTRACT, False),
        ("Gulls in town", "No abstract is available for this article.", False),
        ("Gulls in town", "Gulls nest on tiled roofs, and feed at the market.", False),
        ("Gulls in town", FROST["abstract"], True),
        ("Gulls in town: a census", FROST["abstract"], True),
        ("Urban seabirds", "Herring gulls nest on flat roofs, and feed at markets.", False),
        ("Gulls", "", False),
        ("", "Gulls nest on flat roofs.", False),
        ("Gulls at sea", "Gulls follow the trawlers.", True),
        ("Frost in orchards", "", True),
        ("", "Late budding spared the trees.", True),
    ],
)
def test_a_corrected_record_keeps_much_of_its_text(title, text, is_another):
    assert are_different_papers(PaperText(*GULLS.values()), PaperText(title, text)) == is_another


@pytest.mark.parametrize("text", ["", NO_ABSTRACT, "N/A", "Kein Abstract verfügbar", "Letter to the editor."])
@pytest.mark.parametrize(
    "titles",
    [
        ("Bees in winter", "Quantum dots"),
        ("Risk factors for type I diabetes", "Risk factors for type II diabetes"),
        ("Screening for hepatitis B", "Screening for hepatitis C"),
    ],
)
def test_a_short_text_does_not_make_one_paper_of_two_titles(titles, text):
    assert are_different_papers(*(PaperText(title, text) for title in titles))
