"""Train CASPER on the `ml` papers, and measure it beside its step 0, BM25 and the paper's ablations.

python -m benchmarks.retrieval.ablations DATA [full] [variants] [mlm] [--split dev]

No index has citing sentences. `full` trains with the default settings, and searches all the papers.
`variants` and `mlm` train for less time, and search the judged papers among a sample of the others.
Set SILVERSMITH_HOME and give --indexes to keep the trainings and the indexes for the next run.
"""

import json

from benchmarks.harness import show
from benchmarks.retrieval.command import index_folder, parser_for
from benchmarks.retrieval.paired import difference, searched
from benchmarks.retrieval.parts import indexed, trained
from silversmith.infra.engine.hashing import draw
from silversmith.tasks.common.readers.records import read_all
from silversmith.tasks.common.readers.request import Request
from silversmith.tasks.retrieval.data.schemas import document_request
from silversmith.tasks.retrieval.evaluate.beir import read_split

STEP_0 = {"max_steps": 1, "learning_rate": 1e-12, "head_learning_rate": 1e-12, "validation_triplets": 10}
SHORT = {"max_steps": 120, "validation_steps": 120, "validation_triplets": 100}
SOURCES = ("title", "citation_context", "co_citation")
VARIANTS = {
    **{f"no {source}": {"sources": [other for other in SOURCES if other != source]} for source in SOURCES},
    "concepts by max": {"phrase_pooling": "max"},
    "concepts by frequency": {"selection": "frequency"},
}
# The paper's network and backbone, with the matcher's data and about the time of its short training.
MLM = {
    "head": "mlm",
    "encoder": "distilbert/distilbert-base-uncased",
    "phrase_inputs": True,
    "max_minutes": 5,
    "validation_triplets": 50,
}
OTHERS_SHARE = 0.1


def index_of(name, corpus, prune=1, **settings):
    """Train a sparse model on the `ml` papers, and index a corpus with it."""
    model = trained(name := name.replace(" ", "-"), DATA / "papers" / "ml", **{"head": "matcher"} | settings)
    return indexed(corpus, model, SCRATCH / name, prune=prune)


def postings(index):
    """Return the mean number of a document's non-zero weights."""
    return sum(len(segment.vectors.documents) for segment in index.collection.segments) // len(index)


def compare(title, runs):
    """Show each run's nDCG@10, and its difference from the first run."""
    first = next(iter(runs.values()))
    rows = [
        [name, f"{run.mean():.3f}", "" if run is first else difference(run, first)]
        for name, run in runs.items()
    ]
    show(f"{title}, {len(first)} {SPLIT} queries", ["", "nDCG@10", "Difference"], rows)


def full():
    index, start = index_of("casper", ML, validation_steps=250), index_of("casper step 0", ML, **STEP_0)
    runs = {
        "CASPER": searched(index, JUDGED, method="casper"),
        "at step 0": searched(start, JUDGED, method="casper"),
        "at step 0, with beta 0.25": searched(start, JUDGED, method="casper", beta=0.25),
        "BM25": searched(index, JUDGED, method="bm25"),
    }
    for mix in (0.5, 0.7, 0.9):
        runs[f"CASPER++, mix {mix}"] = searched(index, JUDGED, mix=mix)
    for beta in (0, 0.25, 0.5, 0.75, 1.5):
        runs[f"beta {beta}"] = searched(index, JUDGED, method="casper", beta=beta)
    for share in (0.9, 0.7, 0.5):
        pruned = indexed(ML, None, SCRATCH / "casper", prune=share)
        runs[f"pruned to {share}: {postings(pruned)} weights"] = searched(pruned, JUDGED, method="casper")
    compare(f"{len(index):,} papers, with {postings(index)} weights each", runs)


def small_corpus():
    """Write the papers that any query is judged on, with a sample of the others, and return the file."""
    splits = (read_split(str(ML), name) for name in ("dev", "test"))
    judged = {paper for split in splits for papers in split.qrels.values() for paper in papers}
    rows = read_all([str(ML / "corpus.jsonl.gz")], document_request(Request()))
    kept = (row for row in rows if row["id"] in judged or draw(row["id"]) < OTHERS_SHARE)
    file = SCRATCH / "papers.jsonl"
    file.write_text(
        "".join(json.dumps({key: row[key] for key in ("id", "title", "text")}) + "\n" for row in kept)
    )
    return file


def short_trainings(choices):
    corpus = small_corpus()
    index = index_of("short", corpus, **SHORT)
    runs = {
        "CASPER": searched(index, JUDGED, method="casper"),
        "BM25": searched(index, JUDGED, method="bm25"),
    }
    for name, settings in choices.items():
        runs[name] = searched(index_of(name, corpus, **SHORT | settings), JUDGED, method="casper")
    compare(f"{len(index):,} papers", runs)


if __name__ == "__main__":
    parts = {
        "full": full,
        "variants": lambda: short_trainings(VARIANTS),
        "mlm": lambda: short_trainings({"mlm": MLM}),
    }
    parser = parser_for(__doc__, parts)
    parser.add_argument("--split", default="test", help="The queries to measure on. Tune only on dev.")
    arguments = parser.parse_args()
    DATA, SPLIT = arguments.data, arguments.split
    JUDGED = read_split(str(ML := DATA / "retrieval" / "ml"), SPLIT)
    with index_folder(arguments) as SCRATCH:
        for part in arguments.parts:
            parts[part]()
