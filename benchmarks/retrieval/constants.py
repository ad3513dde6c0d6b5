"""Refit the constants that a model stores, one at a time, on SciFact's train and NFCorpus's dev queries.

python -m benchmarks.retrieval.constants DATA [fast] [best] [minilm] [matcher] [keyphrases]

Each line of output sweeps one constant, and stars its present value. `minilm` is `best` with that encoder.
The matcher is measured on a small part of SciFact, and the keyphrases on Inspec's dev set.
"""

import json
from dataclasses import asdict, replace
from functools import cache, partial
from statistics import fmean

import bm25s
import numpy as np

import silversmith
from benchmarks.retrieval.command import index_folder, parser_for
from benchmarks.retrieval.parts import Parts, by_best, indexed, ndcg
from silversmith.models.nn.pretrained import Pretrained
from silversmith.models.retrieval.casper.encoder import CasperEncoder
from silversmith.models.retrieval.casper.initialization import initial_network
from silversmith.models.retrieval.casper.network import CasperArchitecture
from silversmith.models.retrieval.casper.tokenizer import PhraseTokenizer
from silversmith.models.retrieval.text import analyser
from silversmith.models.retrieval.text.passages import with_title
from silversmith.tasks.common.readers.records import read_all
from silversmith.tasks.common.readers.request import Request
from silversmith.tasks.common.training.hub_revisions import pin
from silversmith.tasks.keyphrases.data.documents import read_gold
from silversmith.tasks.keyphrases.evaluate.metrics import phrase_f1
from silversmith.tasks.retrieval.config import GRANITE, MINILM
from silversmith.tasks.retrieval.data.schemas import document_request
from silversmith.tasks.retrieval.evaluate.beir import read_benchmark
from silversmith.tasks.retrieval.train.casper import CASPER_MIX
from silversmith.tasks.retrieval.train.static import blend_weights

TUNING = {"scifact": "train", "nfcorpus": "dev"}
SCORING = {"mix": (0.3, 0.4, 0.5, 0.65, 0.8), "beta": (0, 0.1, 0.25, 0.5)}
TABLE = {"query_concepts": (2, 5, 10)}
BLEND = {"table_share": (0.2, 0.3, 0.4, 0.5, 0.6)}
MATCHER = {
    "token_floor": (0.35, 0.45, 0.55),
    "concept_floor": (0.05, 0.15, 0.25),
    "slope": (1.5, 3, 6),
    "context": (1, 3, 6),
    "idf_power": (0.5, 0.75, 1),
}


def sweep(measure, present, choices):
    """Print the measure for each value of each constant, with the other constants at their present values."""
    for name, values in choices.items():
        figures = {value: measure(**present | {name: value}) for value in values}
        cells = (
            f"{value:g}{'*' * (value == present[name])}: {figure:.4f}" for value, figure in figures.items()
        )
        print(f"{name:16}", *cells, sep="   ", flush=True)


def dense(data, scratch, model, encoder=None):
    """Sweep a dense model's constants by the mean nDCG@10 over the two collections."""
    label = encoder.rpartition("/")[2] if encoder else model
    collections = [
        Parts(indexed(data / name, model, scratch / f"{name}-{label}", encoder=encoder), data / name, split)
        for name, split in TUNING.items()
    ]
    choices = SCORING | TABLE | (BLEND if model == "best" else {})
    stored = asdict(collections[0].blend) | asdict(collections[0].encoder.scoring)
    sweep(
        lambda **given: fmean(parts.ndcg(**given) for parts in collections),
        {name: stored[name] for name in choices},
        choices,
    )
    if model == "best":
        for fitted in (GRANITE, MINILM):
            share, mix = blend_weights(Pretrained(fitted))
            figure = fmean(parts.ndcg(mix, stored["beta"], table_share=share) for parts in collections)
            print(f"With the weights of {fitted}: {figure:.4f}")


def matcher(data, scratch):
    """Sweep the untrained matcher's constants on 150 queries.

    The corpus is cut down to those queries' relevant papers and BM25's best two for each query.
    """
    from silversmith.flows.retrieval import TrainConfig

    benchmark = read_benchmark(str(data / "scifact"))
    judged = replace(benchmark.tuning, queries=dict(list(benchmark.tuning.queries.items())[:150]))
    queries, rows = list(judged.queries.values()), read_all([benchmark.corpus], document_request(Request()))
    texts, peer = [with_title(row["title"], row["text"]) for row in rows], bm25s.BM25()
    peer.index([analyser.stems(text).split() for text in texts], show_progress=False)
    by_words = np.stack([peer.get_scores(analyser.stems(query).split()) for query in queries])
    relevant = {paper for query in judged.queries for paper in judged.qrels[query]}
    chosen = sorted(
        {at for at, row in enumerate(rows) if row["id"] in relevant}.union(
            *np.argsort(-by_words)[:, :2].tolist()
        )
    )
    concepts, start = (
        indexed(data / "scifact", "fast", scratch / "scifact-fast").encoder.concepts,
        pin(MINILM),
    )
    reader, known = PhraseTokenizer(start.tokenizer(), len(start.tokenizer()), (), 256), {}
    usual = CasperArchitecture("matcher", False, "sum", 256)

    def measure(mix, beta, **constants):
        if (key := (shape := replace(usual, **constants), beta)) not in known:
            network = initial_network(
                start, shape, concepts, reader, [(row["title"], row["text"]) for row in rows]
            )
            known[key] = CasperEncoder(network, reader, concepts, None).scores(
                queries, [texts[at] for at in chosen], beta
            )
        scores = mix * by_best(known[key]) + (1 - mix) * by_best(by_words[:, chosen])
        return ndcg(judged, [rows[at]["id"] for at in chosen], scores)

    present = {"mix": CASPER_MIX, "beta": TrainConfig(papers=[str(data)], head="matcher").beta}
    present |= {name: getattr(usual, name) for name in MATCHER}
    sweep(measure, present, MATCHER)


def keyphrases(data, scratch):
    """Sweep the concepts' gain by F1@10, with a model trained on Inspec's texts without their keyphrases."""
    from silversmith.flows.retrieval import TrainConfig, train

    inspec, papers = data.with_name("keyphrases") / "inspec", scratch / "inspec.jsonl"
    halves = (paper.text.partition(". ") for paper in read_gold([str(inspec / "train.jsonl.gz")], Request()))
    papers.write_text("".join(json.dumps({"title": title, "text": text}) + "\n" for title, _, text in halves))
    version = train(TrainConfig(papers=[str(papers)], name="inspec")).model.version
    encoder, gold = (
        silversmith.load(f"inspec/{version}"),
        read_gold([str(inspec / "dev.jsonl.gz")], Request()),
    )
    encoder.encode, stored = cache(encoder.encode), encoder.scoring

    def measure(concept_gain):
        encoder.scoring = replace(stored, concept_gain=concept_gain)
        found = [
            [(phrase.text, []) for phrase in encoder.keyphrases(paper.text).keyphrases] for paper in gold
        ]
        return phrase_f1(gold, found)["f1_at_10"]

    sweep(measure, {"concept_gain": stored.concept_gain}, {"concept_gain": (0, 0.1, 0.25, 0.5, 1)})


if __name__ == "__main__":
    parts = {
        "fast": partial(dense, model="fast"),
        "best": partial(dense, model="best"),
        "minilm": partial(dense, model="best", encoder=MINILM),
        "matcher": matcher,
        "keyphrases": keyphrases,
    }
    arguments = parser_for(__doc__, parts).parse_args()
    with index_folder(arguments) as scratch:
        for part in arguments.parts:
            print(part)
            parts[part](arguments.data / "retrieval", scratch)
