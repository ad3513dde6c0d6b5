"""The retrieval pipeline's demo."""

from dataclasses import asdict
from typing import Any

import silversmith
from silversmith.flows import retrieval
from silversmith.infra.settings import home_folder
from silversmith.tasks.retrieval.cite.command import cite
from silversmith.tasks.retrieval.config import Citing
from silversmith.tasks.retrieval.data.synthetic_papers import write_papers
from silversmith.tasks.retrieval.search import hit_example

_QUERY = "lack of sleep in people who work night shifts"
_DRAFT = "Gliders can follow whales as they migrate.\n"


def demo() -> list[Any]:
    """Index fictional papers and their citations with the default model, search them, and cite one."""
    folder = home_folder("demo")
    papers, draft, out = folder / "invented-papers", folder / "draft.md", str(folder / "index")
    count = write_papers(papers)
    draft.write_text(_DRAFT)
    # The model is named, since the index of an earlier demo would keep its own.
    outcome = retrieval.index(retrieval.IndexConfig(corpus=[str(papers)], out=out, model="best"))
    hits = silversmith.open_index(out).search(_QUERY, 1)
    _, suggestions, *_ = cite(Citing(draft=str(draft), index=out, top_k=1))
    return [
        f'A search of {count} invented, model-written papers for "{_QUERY}":',
        *(hit_example(rank, asdict(hit)) for rank, hit in enumerate(hits, 1)),
        "\nA paper to cite for a sentence of a draft:",
        suggestions,
        f'\nOpen {outcome.report}\nTry  silversmith retrieval search {out} "dying reefs"',
    ]
