"""The lists of pipelines and of deployments, from which the commands, the demo and the server are derived.

A pipeline called NAME also has these modules, which are found by that name:

- `cli/NAME.py`, with a cyclopts `app` of its commands;
- `cli/demos/NAME.py`, with a `demo` function;
- `server/routes/NAME.py`, with a FastAPI `router` and a `warm_up` function;
- `tasks/NAME/pyfunc.py`, the script that MLflow stores with each registered version.

Other code is named as `module:attribute`, so that importing this list imports none of the pipelines.
"""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Pipeline:
    """What the shared code needs to know about one pipeline.

    Attributes:
        purpose: The pipeline's line in `silversmith --help`.
        example: The command that the help gives as an example, without `silversmith NAME`.
        trial: The command that a training's report suggests for trying the new model.
        loader: The function that takes a model's folder and a device, and returns the predictor.
        packages: The packages that are pinned in the requirements of each registered version.
        built_in: The function that writes the pipeline's built-in model into a given folder, if it has one.
    """

    purpose: str
    example: str
    trial: str
    loader: str
    packages: tuple[str, ...]
    built_in: str | None = None


# `silversmith demo` registers its models under this prefix, as in "demo-treebank", so that a toy model never
# becomes the one that commands use by default.
DEMO_PREFIX = "demo-"

_NEURAL = ("torch", "transformers", "tokenizers")

PIPELINES = {
    "factcheck": Pipeline(
        purpose="Check summaries against their sources.",
        example="train articles.jsonl",
        trial="check pairs.jsonl",
        loader="silversmith.models.factcheck.checker:load_checker",
        packages=_NEURAL,
        built_in="silversmith.tasks.factcheck.built_in:write_checker",
    ),
    "treebank": Pipeline(
        purpose="Find and correct annotation errors.",
        example="audit train.conllu --out audit",
        trial="audit new-files --out audit",
        loader="silversmith.models.treebank.auditor:load_auditor",
        packages=(*_NEURAL, "gensim", "pandas"),
    ),
    "keyphrases": Pipeline(
        purpose="Find the phrases that documents are about.",
        example="train abstracts.jsonl",
        trial="extract abstracts.jsonl",
        loader="silversmith.models.keyphrases.extractor:load_extractor",
        packages=(*_NEURAL, "spacy"),
        built_in="silversmith.tasks.keyphrases.built_in:write_extractor",
    ),
    "retrieval": Pipeline(
        purpose="Search papers by word and by concept.",
        example="train papers.jsonl",
        trial="index papers.jsonl --out my-index",
        loader="silversmith.models.retrieval.encoders.loading:load_encoder",
        packages=(*_NEURAL, "spacy"),
    ),
}

BUILT_IN_RECIPES = {name: pipeline.built_in for name, pipeline in PIPELINES.items() if pipeline.built_in}


@dataclass(frozen=True)
class Deployment:
    """A flow that Prefect runs every night.

    Attributes:
        flow: The flow, as `module:attribute`.
        hour: The hour of the run, in UTC.
        queue: The Prefect work queue, `cpu` or `gpu`.
        config: The run's config. Its first setting lists the folder that the run reads.
    """

    flow: str
    hour: int
    queue: str
    config: dict[str, Any]

    @property
    def inbox(self) -> str:
        return str(next(iter(self.config.values()))[0])


DEPLOYMENTS = {
    "factcheck": Deployment(
        "silversmith.flows.factcheck:train", 1, "gpu", {"articles": ["storage://inputs/factcheck"]}
    ),
    "treebank": Deployment(
        "silversmith.flows.treebank:audit",
        2,
        "cpu",
        {"files": ["storage://inputs/treebank"], "out": "storage://outputs/treebank"},
    ),
    "keyphrases": Deployment(
        "silversmith.flows.keyphrases:train", 3, "gpu", {"documents": ["storage://inputs/keyphrases"]}
    ),
    "retrieval": Deployment(
        "silversmith.flows.retrieval:train", 4, "gpu", {"papers": ["storage://inputs/retrieval"]}
    ),
    # The logs lie within the checker's inputs, so that it also trains on them.
    "factcheck-logs": Deployment(
        "silversmith.flows.factcheck:monitor",
        5,
        "gpu",
        {"logs": ["storage://inputs/factcheck/logs"], "out": "storage://outputs/factcheck"},
    ),
}
