"""The retrieval pipeline's demo."""

from dataclasses import asdict
from typing import Any

import silversmith
from silversmith.cli.demos import quick_settings
from silversmith.flows import retrieval
from silversmith.infra.settings import home_folder
from silversmith.tasks.retrieval.cite.command import cite
from silversmith.tasks.retrieval.config import Citing
from silversmith.tasks.retrieval.data.synthetic_papers import write_papers
from silversmith.tasks.retrieval.search import hit_example

_QUERY = "lack of sleep in nurses on night duty"
_DRAFT = "Gliders have been used to follow whales as they migrate through Antarctic waters.\n"


def demo() -> list[Any]:
    """Train a retrieval model on fictional papers that an LLM wrote, and search them and their citations."""
    papers, out = home_folder("demo") / "invented-papers", str(home_folder("demo") / "index")
    count = write_papers(papers)
    outcome: Any = retrieval.train(retrieval.TrainConfig(papers=[str(papers)], **quick_settings("retrieval")))
    retrieval.index(retrieval.IndexConfig(corpus=[str(papers)], out=out, model=outcome.model.reference))
    hits = silversmith.open_index(out).search(_QUERY, 1)
    (draft := home_folder("demo") / "draft.md").write_text(_DRAFT)
    _, suggestions, *_ = cite(Citing(draft=str(draft), index=out, top_k=1))
    return [
        f'A search of {count} invented, model-written papers for "{_QUERY}":',
        *(hit_example(rank, asdict(hit)) for rank, hit in enumerate(hits, 1)),
        "\nA paper to cite for a sentence of a draft:",
        suggestions,
        f'\nOpen {outcome.report}\nTry  silversmith retrieval search {out} "dying reefs"',
    ]
