"""The pipelines. A new one is added here, and in no other shared file.

Code is named as `module:attribute`, so that reading this imports none of it.
"""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Pipeline:
    """`flow` is what its deployment runs at `hour` UTC, on the work `queue`, with the config `nightly`.

    `trial` is a command that uses a trained model.
    `served` is the module that MLflow stores with each version, and `packages` are pinned beside it.
    `routes` is its part of `silversmith serve`: a module with a `router` and a `warm_up`.
    """

    purpose: str
    example: str
    trial: str
    commands: str
    demo: str
    loader: str
    served: str
    routes: str
    packages: tuple[str, ...]
    flow: str
    hour: int
    queue: str
    nightly: dict[str, Any]


# The demo registers its models under this prefix, so that none is ever the default for a user's data.
DEMO_PREFIX = "demo-"

_NEURAL = ("torch", "transformers", "tokenizers")

PIPELINES = {
    "factcheck": Pipeline(
        purpose="Check summaries against their sources.",
        example="train articles.jsonl",
        trial="check pairs.jsonl",
        commands="silversmith.cli.factcheck:app",
        demo="silversmith.cli.demos:check_claims",
        loader="silversmith.models.factcheck.checker:load_checker",
        served="silversmith.tasks.factcheck.pyfunc",
        routes="silversmith.server.routes.factcheck",
        packages=_NEURAL,
        flow="silversmith.flows.factcheck:train",
        hour=1,
        queue="gpu",
        nightly={"articles": ["storage://inputs/factcheck"]},
    ),
    "treebank": Pipeline(
        purpose="Find and correct annotation errors.",
        example="audit train.conllu --out audit",
        trial="audit new-files --out audit",
        commands="silversmith.cli.treebank:app",
        demo="silversmith.cli.demos:find_planted_errors",
        loader="silversmith.models.treebank.auditor:load_auditor",
        served="silversmith.tasks.treebank.pyfunc",
        routes="silversmith.server.routes.treebank",
        packages=(*_NEURAL, "gensim", "pandas"),
        flow="silversmith.flows.treebank:audit",
        hour=2,
        queue="cpu",
        nightly={"files": ["storage://inputs/treebank"], "out": "storage://outputs/treebank"},
    ),
    "keyphrases": Pipeline(
        purpose="Find the phrases that documents are about.",
        example="train abstracts.jsonl",
        trial="extract abstracts.jsonl",
        commands="silversmith.cli.keyphrases:app",
        demo="silversmith.cli.demos:extract_phrases",
        loader="silversmith.models.keyphrases.extractor:load_extractor",
        served="silversmith.tasks.keyphrases.pyfunc",
        routes="silversmith.server.routes.keyphrases",
        packages=(*_NEURAL, "spacy"),
        flow="silversmith.flows.keyphrases:train",
        hour=3,
        queue="gpu",
        nightly={"documents": ["storage://inputs/keyphrases"]},
    ),
    "retrieval": Pipeline(
        purpose="Search papers by word and by concept.",
        example="train papers.jsonl",
        trial="index papers.jsonl --out my-index",
        commands="silversmith.cli.retrieval:app",
        demo="silversmith.cli.demos:search_papers",
        loader="silversmith.models.retrieval.encoders.loading:load_encoder",
        served="silversmith.tasks.retrieval.pyfunc",
        routes="silversmith.server.routes.retrieval",
        packages=(*_NEURAL, "spacy"),
        flow="silversmith.flows.retrieval:train",
        hour=4,
        queue="gpu",
        nightly={"papers": ["storage://inputs/retrieval"]},
    ),
}
