"""The `silversmith treebank` commands: audit, apply and evaluate."""

from cyclopts import App

from silversmith.cli.commands import LazyModule, command
from silversmith.cli.output import Result, run_flow
from silversmith.flows.configs.treebank import AuditConfig
from silversmith.tasks.treebank.config import ApplyConfig, EvaluateConfig

app, here = App(name="treebank"), LazyModule("silversmith.tasks.treebank.commands")


@command(app, Input="files column decisions", Method="encoder model", Output="out")
def audit(config: AuditConfig) -> Result:
    """Rank the words by how likely their annotation is to be wrong, for review.

    Example: silversmith treebank audit train.conllu dev.conllu --out audit
    """
    here.preview_inputs(config.files, config.column or (None if config.model else "tree"), config.decisions)
    return run_flow("treebank:audit", config)


@command(app, Input="files decisions", Output="out json")
def apply(config: ApplyConfig) -> Result:
    """Write copies of the files with the decided arcs or labels changed, and nothing else.

    Example: silversmith treebank apply a.conllu --decisions d.jsonl --out fixed
    """
    return here.apply(config)


@command(app, Input="folder corrections file", Output="json")
def evaluate(config: EvaluateConfig) -> Result:
    """Measure an audit against errors that are known.

    Example: silversmith treebank evaluate audit --corrections corrections.tsv
    """
    return here.evaluate(config)
