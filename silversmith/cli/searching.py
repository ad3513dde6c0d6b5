"""`silversmith retrieval`: the commands that answer at once, with no flow."""

from dataclasses import asdict, replace
from typing import Annotated, Any, Literal

from cyclopts import Parameter

from silversmith.cli.options import SETTINGS, AsJson, ConfigFile, Html
from silversmith.cli.output import print_json, print_phrases, write_phrases
from silversmith.errors import SilversmithError
from silversmith.flows.configs.base import DEVICE, Device
from silversmith.flows.configs.retrieval import KeyphrasesConfig
from silversmith.infra.urls import redact

Folder = Annotated[str, Parameter(help="An index's folder.")]
Queries = Annotated[
    str | None, Parameter(help="A file of queries: records with an id and a text, or one on each line.")
]


def _read_queries(file: str, out: str) -> list[dict[str, Any]]:
    from silversmith.tasks.reading.records import read_for_outputs
    from silversmith.tasks.retrieval.benchmarks import QUERIES
    from silversmith.tasks.retrieval.runs import check_ids

    check_ids(queries := read_for_outputs([file], QUERIES, out))
    return queries


def search(
    folder: Folder,
    text: Annotated[str | None, Parameter(help="What to search for.")] = None,
    /,
    *,
    queries: Queries = None,
    out: Annotated[str | None, Parameter(help="The TREC run to write for them.")] = None,
    top_k: Annotated[
        int | None, Parameter(help="Hits for a query. The default is 10, and 1000 in a run.")
    ] = None,
    method: Annotated[
        Literal["bm25", "casper", "casper++"] | None,
        Parameter(help="The default is casper++, if there is a model."),
    ] = None,
    beta: Annotated[
        float | None, Parameter(help="The weight of the concepts. The default is the model's.")
    ] = None,
    mix: Annotated[
        float | None, Parameter(help="CASPER's share beside BM25. The default is the model's.")
    ] = None,
    device: Annotated[Device, Parameter(help=DEVICE)] = "auto",
    html: Html = None,
    json: AsJson = False,
) -> None:
    """Search an index, and show the words and concepts that made each score.

    Example: silversmith retrieval search my-index "does sleep help memory"

    Example: silversmith retrieval search my-index --queries queries.jsonl --out run.trec
    """
    if (text is None) == (queries is None) or bool(queries) != bool(out) or (queries and html):
        raise SilversmithError(
            "Give either a text in quotes, or both --queries FILE and --out RUN, with no --html."
        )
    from silversmith.infra import storage
    from silversmith.tasks import terminal
    from silversmith.tasks.jobs import watched
    from silversmith.tasks.reports import Report
    from silversmith.tasks.retrieval.catalogue import open_index
    from silversmith.tasks.retrieval.reporting import hit_example
    from silversmith.tasks.retrieval.runs import write_run

    index, options = open_index(folder, device), {"method": method, "beta": beta, "mix": mix}
    if queries and out:
        asked = _read_queries(queries, out)
        rankings = index.rank([query["text"] for query in asked], 1000 if top_k is None else top_k, **options)  # type: ignore[arg-type]
        with terminal.progress_bar("search") as progress:
            write_run(out, asked, watched(rankings, len(asked), progress))
        return (
            print_json({"queries": len(asked)})
            if json
            else terminal.say(f"{len(asked):,} queries: {redact(out)}")
        )
    hits = [asdict(hit) for hit in index.search(str(text), 10 if top_k is None else top_k, **options)]  # type: ignore[arg-type]
    examples = [hit_example(rank, hit) for rank, hit in enumerate(hits, 1)]
    if html:
        storage.write_bytes(html, Report(str(text), examples={f"{len(hits)} hits": examples}).html().encode())
    if json:
        return print_json(hits)
    for example in examples:
        terminal.show_example(example)
    return None if hits else terminal.say("No document matches.")


def export(
    folder: Folder,
    /,
    *,
    out: Annotated[str, Parameter(help="The JSONL file to write.")],
    queries: Queries = None,
) -> None:
    """Write the documents' vectors, or those of some queries, as the JSONL that Anserini and Seismic read.

    Example: silversmith retrieval export my-index --out vectors.jsonl
    """
    from silversmith.tasks.retrieval.catalogue import open_index, read_card
    from silversmith.tasks.retrieval.runs import export_vectors

    asked = _read_queries(queries, out) if queries else None
    count = export_vectors(open_index(folder), read_card(folder), folder, asked, out)
    print(f"{count:,} vectors: {redact(out)}")


def keyphrases(
    settings: Annotated[KeyphrasesConfig, SETTINGS],
    *,
    evaluate: Annotated[
        bool, Parameter(negative="", help="Measure them against the documents' gold phrases.")
    ] = False,
    html: Html = None,
    config: ConfigFile = None,
    json: AsJson = False,
) -> None:
    """Find each document's present keyphrases, and the concepts that it implies and does not name.

    Example: silversmith retrieval keyphrases abstracts.jsonl --out keyphrases.jsonl
    """
    from json import loads

    from silversmith.flows.inputs import request_for
    from silversmith.tasks.reading.fields import KEYPHRASES
    from silversmith.tasks.reading.records import read_for_outputs
    from silversmith.tasks.retrieval.layouts import corpora

    request = request_for(settings, *[replace(KEYPHRASES, column=settings.keyphrases_field)] * evaluate)
    documents = read_for_outputs(list(corpora(settings.documents)), request, settings.out, html)
    gold = [loads(document.get("keyphrases") or "[]") for document in documents]
    if evaluate and not any(gold):
        raise SilversmithError(
            "--evaluate needs gold phrases, in a column `keyphrases` or that of --keyphrases-field."
        )

    from silversmith.tasks import terminal
    from silversmith.tasks.loading import load_model
    from silversmith.tasks.retrieval import phrase_quality

    encoder = load_model(settings.model, settings.device, "retrieval")
    found = (
        {"id": one["id"], **asdict(encoder.keyphrases(one["text"], settings.top_k, settings.gamma))}
        for one in documents
    )
    if not evaluate:
        return print_phrases(documents, found, settings.out, html, json)
    results = write_phrases(documents, found, settings.out, html)
    measured = phrase_quality.judge_phrases(results, gold, settings.judge, settings.device)
    return print_json(measured) if json else terminal.show_table(phrase_quality.quality_table(measured))
