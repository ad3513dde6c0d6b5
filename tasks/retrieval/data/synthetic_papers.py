"""Invented papers for the demo, in S2ORC's layout. The text is model-written, and none of it is true."""

import json
from itertools import product
from pathlib import Path
from typing import Any

from silversmith.infra.engine.hashing import seeded_random

# For each field of study: the methods, problems and settings from which the invented papers are composed.
_FIELDS = {
    "Oceanography": (
        ("acoustic tracking", "satellite altimetry", "sediment cores", "underwater gliders"),
        ("coral bleaching", "whale migration", "coastal erosion", "algal blooms"),
        ("tropical reefs", "the Southern Ocean", "shallow estuaries"),
    ),
    "Medicine": (
        ("wearable sensors", "randomised trials", "blood biomarkers", "brain imaging"),
        ("sleep deprivation", "memory loss", "heart failure", "chronic pain"),
        ("elderly patients", "shift workers", "young athletes"),
    ),
    "Computer Science": (
        ("graph networks", "contrastive learning", "sparse indexes", "beam search"),
        ("machine translation", "speech recognition", "spam filtering", "question answering"),
        ("low-resource languages", "mobile phones", "web archives"),
    ),
    "Agriculture": (
        ("drone surveys", "gene editing", "drip irrigation", "crop rotation"),
        ("drought tolerance", "soil salinity", "pest outbreaks", "wheat rust"),
        ("smallholder farms", "river deltas", "mountain terraces"),
    ),
}
_TITLES = ("{method} for {problem} in {place}", "Studying {problem} in {place} with {method}")
_SENTENCES = (
    ("Little is known about {problem} in {place}.", "In {place}, {problem} remains hard to measure."),
    (
        "We apply {method} to the problem, over {count} months.",
        "This study of {count} months relies on {method}.",
    ),
    (
        "Compared with {other}, our approach explains more of the variation in {problem} at a lower cost.",
        "The results agree with those from {other}, and reveal patterns of {problem} that had gone "
        "unnoticed.",
    ),
    (
        "We discuss what {method} can offer to future work in {place}.",
        "The data are released for further research.",
    ),
)


def _pdf_parse(paper: dict[str, Any], cited: list[dict[str, Any]]) -> dict[str, Any]:
    """Invent a paper's body text, in the layout of a PDF that S2ORC has parsed.

    The text cites the first two papers in `cited` together, and the third one alone.
    """
    sentences = [
        (f"Several groups have already examined {cited[0]['problem']} in a range of settings ", [0, 1]),
        (f"The use of {cited[2]['method']} against {cited[2]['problem']} was proposed some years ago ", [2]),
    ]
    body = []
    for text, numbers in sentences:
        spans = [
            {"start": len(text) + 4 * at, "end": len(text) + 4 * at + 3, "ref_id": f"B{n}"}
            for at, n in enumerate(numbers)
        ]
        body.append({"text": text + " ".join(f"[{n + 1}]" for n in numbers) + ".", "cite_spans": spans})
    links = {f"B{number}": {"link": reference["paper_id"]} for number, reference in enumerate(cited)}
    return {"paper_id": paper["paper_id"], "body_text": body, "bib_entries": links}


def write_papers(folder: Path) -> int:
    """Write `metadata.jsonl` and `pdf_parses.jsonl` into `folder`, and return the number of papers."""
    rng, papers, parses = seeded_random("invented papers"), list[dict[str, Any]](), []
    for field, (methods, problems, places) in _FIELDS.items():
        field_papers: list[dict[str, Any]] = []
        for method, problem in product(methods, problems):
            for place in rng.sample(places, 2):
                words = {"method": method, "problem": problem, "place": place}
                details = {
                    "other": rng.choice([other for other in methods if other != method]),
                    "count": rng.randint(6, 48),
                }
                title = rng.choice(_TITLES).format(**words)
                field_papers.append(
                    {
                        "paper_id": f"invented-{len(papers) + len(field_papers) + 1}",
                        "title": title[0].upper() + title[1:],
                        "abstract": " ".join(
                            rng.choice(choices).format(**words, **details) for choices in _SENTENCES
                        ),
                        "year": rng.randint(2010, 2024),
                        "mag_field_of_study": [field],
                        "note": "An invented paper, model-written.",
                        **words,
                    }
                )
        for paper in field_papers:
            alike = [
                other for other in field_papers if other["problem"] == paper["problem"] and other is not paper
            ]
            unlike = [other for other in field_papers if other["problem"] != paper["problem"]]
            parses.append(_pdf_parse(paper, [*rng.sample(alike, 2), rng.choice(unlike)]))
        papers += field_papers
    folder.mkdir(parents=True, exist_ok=True)
    for name, records in (("metadata", papers), ("pdf_parses", parses)):
        (folder / f"{name}.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    return len(papers)
