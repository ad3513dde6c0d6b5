"""The commands of `silversmith retrieval`."""

from cyclopts import App

from silversmith.cli.commands import LazyModule, command
from silversmith.cli.output import Result, run_flow
from silversmith.flows.configs.retrieval import (
    EvaluateConfig,
    IndexConfig,
    MineConfig,
    SampleConfig,
    TrainConfig,
    VocabConfig,
)
from silversmith.tasks.retrieval.config import Citing, Exporting, KeyphraseExtraction, Searching

app = App(name="retrieval")
commands = LazyModule("silversmith.tasks.retrieval.commands")
beir = LazyModule("silversmith.tasks.retrieval.evaluate.beir")
citing = LazyModule("silversmith.tasks.retrieval.cite.command")
searching = LazyModule("silversmith.tasks.retrieval.search")


@command(app, Input="papers", Sample="size min-year max-year fields", Output="out")
def sample(config: SampleConfig) -> Result:
    """Bring papers of any layout to one schema, and sample them.

    Example: silversmith retrieval sample s2orc --size 100000 --out papers
    """
    commands.preview_papers(config.papers, config, config.title_field)
    return run_flow("retrieval:sample", config, f"Papers: {config.out}")


@command(app, Input="papers size", Concepts="vocabulary-size extractor", Output="out")
def vocab(config: VocabConfig) -> Result:
    """Choose the phrases that together cover most papers.

    Example: silversmith retrieval vocab papers --out concepts
    """
    commands.preview_papers(config.papers, config, config.title_field)
    return run_flow("retrieval:vocab", config, f"Phrases: {config.out}")


@command(app, Input="papers queries exclude", Triplets="sources per-paper", Output="out")
def mine(config: MineConfig) -> Result:
    """Mine triplets from titles, citations, authors' keyphrases and searches.

    Example: silversmith retrieval mine papers --exclude scifact --out triplets
    """
    commands.preview_papers(config.papers, config, config.title_field)
    return run_flow("retrieval:mine", config, f"Triplets: {config.out}")


@command(app, Input="papers eval", Training="profile max-minutes", Output="name")
def train(config: TrainConfig) -> Result:
    """Train an encoder of words and concepts on papers, and register it.

    Example: silversmith retrieval train papers.jsonl --eval scifact
    """
    commands.preview_papers(config.papers, config, config.title_field, training=True)
    return run_flow("retrieval:train", config)


@command(app, Input="corpus model", Index="out add replace remove")
def index(config: IndexConfig) -> Result:
    """Build an index of a corpus, or update an existing index.

    Example: silversmith retrieval index papers.jsonl --out my-index

    Example: silversmith retrieval index new.jsonl --add --remove 17 --out my-index
    """
    commands.preview_papers(config.corpus, config, config.title_field)
    return run_flow("retrieval_index:index", config)


@command(app, Input="benchmark split queries qrels model", Output="json")
def evaluate(config: EvaluateConfig) -> Result:
    """Measure BM25, a model and their hybrid on a benchmark, and sweep their settings.

    Example: silversmith retrieval evaluate scifact
    """
    # Read the queries and relevance judgements only to validate them, so that errors are reported before the
    # flow's slow start-up.
    beir.read_benchmark(config.benchmark, config.split, config.queries, config.qrels, config.encoding)
    return run_flow("retrieval_index:evaluate", config)


@command(app, Input="folder text like queries where", Output="top-k out html json")
def search(config: Searching) -> Result:
    """Search an index, and show the words and concepts that made each score.

    Example: silversmith retrieval search my-index "does sleep help memory"

    Example: silversmith retrieval search my-index --queries q.tsv --out run.trec
    """
    return searching.search(config)


@command(app, Input="draft index where", Output="top-k bibtex out html json")
def cite(config: Citing) -> Result:
    """Suggest papers to cite for each sentence of a draft, with the evidence.

    Example: silversmith retrieval cite draft.md --index my-index --bibtex new.bib
    """
    return citing.cite(config)


@command(app, Input="folder queries", Output="out layout")
def export(config: Exporting) -> Result:
    """Write the documents' or some queries' vectors for Anserini and Seismic.

    Example: silversmith retrieval export my-index --out vectors.jsonl
    """
    return commands.export(config)


@command(app, Input="documents model", Output="top-k out html json")
def keyphrases(config: KeyphraseExtraction, as_json: bool) -> Result:
    """Find each document's keyphrases, and the concepts that it only implies.

    Example: silversmith retrieval keyphrases abstracts.jsonl --out phrases.jsonl
    """
    return commands.keyphrases(config, as_json)
