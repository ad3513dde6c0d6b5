"""The list of pipelines, from which the commands, the demo, the server and the deployments are derived.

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
        flow: The flow that the pipeline's deployment runs every night.
        hour: The hour of the nightly run, in UTC.
        queue: The Prefect work queue of the nightly run, `cpu` or `gpu`.
        nightly: The config of the nightly run.
        built_in: The function that writes the pipeline's built-in model into a given folder, if it has one.
    """

    purpose: str
    example: str
    trial: str
    loader: str
    packages: tuple[str, ...]
    flow: str
    hour: int
    queue: str
    nightly: dict[str, Any]
    built_in: str | None = None


# `silversmith demo` registers its models under this prefix, as in "demo-factcheck", so that a toy model never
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
        flow="silversmith.flows.factcheck:train",
        hour=1,
        queue="gpu",
        nightly={"articles": ["storage://inputs/factcheck"]},
        built_in="silversmith.tasks.factcheck.built_in:write_checker",
    ),
    "treebank": Pipeline(
        purpose="Find and correct annotation errors.",
        example="audit train.conllu --out audit",
        trial="audit new-files --out audit",
        loader="silversmith.models.treebank.auditor:load_auditor",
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
        loader="silversmith.models.keyphrases.extractor:load_extractor",
        packages=(*_NEURAL, "spacy"),
        flow="silversmith.flows.keyphrases:train",
        hour=3,
        queue="gpu",
        nightly={"documents": ["storage://inputs/keyphrases"]},
        built_in="silversmith.tasks.keyphrases.built_in:write_extractor",
    ),
    "retrieval": Pipeline(
        purpose="Search papers by word and by concept.",
        example="train papers.jsonl",
        trial="index papers.jsonl --out my-index",
        loader="silversmith.models.retrieval.encoders.loading:load_encoder",
        packages=(*_NEURAL, "spacy"),
        flow="silversmith.flows.retrieval:train",
        hour=4,
        queue="gpu",
        nightly={"papers": ["storage://inputs/retrieval"]},
    ),
}

BUILT_IN_RECIPES = {name: pipeline.built_in for name, pipeline in PIPELINES.items() if pipeline.built_in}
