"""A tiny trained model of each pipeline, which the tests of operations share with the pipelines' own."""

import json
import re
from types import SimpleNamespace

import pytest

import samples
import trees


@pytest.fixture(scope="session")
def keyphrases(client, tiny_encoder, tmp_path_factory):
    from silversmith.flows.keyphrases import TrainConfig, train

    folder = tmp_path_factory.mktemp("keyphrases")
    for row in map(samples.document, range(80)):
        (folder / "news" / row["topic"]).mkdir(parents=True, exist_ok=True)
        (folder / "news" / row["topic"] / f"{row['id']}.txt").write_text(row["text"])
    config = TrainConfig(
        documents=[str(folder / "news")],
        eval=samples.write_jsonl(folder / "gold.jsonl", map(samples.document, range(100, 110))),
        encoder=tiny_encoder,
        max_length=128,
        epochs=8,
    )
    return SimpleNamespace(config=config, outcome=train(config))


@pytest.fixture(scope="session")
def papers(tmp_path_factory):
    from silversmith.tasks.retrieval.data.synthetic_papers import write_papers

    write_papers(folder := tmp_path_factory.mktemp("papers"))
    return folder


@pytest.fixture(scope="session")
def beir(papers, tmp_path_factory):
    """Each query is the title of its one relevant paper, which has only its abstract.

    In every third, each word has a stray letter, which defeats stems and not word pieces.
    """
    folder, rows = tmp_path_factory.mktemp("beir"), samples.read_jsonl(papers / "metadata.jsonl")[::3]
    samples.write_jsonl(
        folder / "corpus.jsonl", [{"_id": r["paper_id"], "title": "", "text": r["abstract"]} for r in rows]
    )
    titles = [
        row["title"] if n % 3 else re.sub(r"\w+", r"\g<0>q", row["title"]) for n, row in enumerate(rows)
    ]
    samples.write_jsonl(folder / "queries.jsonl", [{"_id": n, "text": text} for n, text in enumerate(titles)])
    (folder / "qrels").mkdir()
    for first, split in enumerate(("train", "test")):
        lines = [f"{n}\t{rows[n]['paper_id']}\t1\n" for n in range(first, len(rows), 2)]
        (folder / "qrels" / f"{split}.tsv").write_text("query-id\tcorpus-id\tscore\n" + "".join(lines))
    return folder


@pytest.fixture(scope="session")
def retrieval(client, papers, beir, tmp_path_factory):
    """Its encoder knows the papers' words, and is wide enough for random vectors to tell them apart."""
    import tiny
    from silversmith.flows.retrieval import TrainConfig, train

    texts = [f"{row['title']} {row['abstract']}" for row in samples.read_jsonl(papers / "metadata.jsonl")]
    encoder = tiny.save_encoder(tmp_path_factory.mktemp("encoder"), width=128, texts=texts)
    config = TrainConfig(
        papers=[str(papers)], eval=str(beir), encoder=encoder, max_steps=8, validation_triplets=16
    )
    return SimpleNamespace(config=config, outcome=train(config))


@pytest.fixture(scope="session")
def trained(client, tiny_encoder, tmp_path_factory):
    """Its 20 labelled claims are too few to show that it beats the built-in checker, so it is promoted."""
    from silversmith.flows.factcheck import TrainConfig, train
    from silversmith.infra.tracking import registry

    folder = tmp_path_factory.mktemp("factcheck")
    rows = [
        *samples.articles(110),
        {"id": "copy", "text": samples.article(3).upper()},
        {"id": "blank", "text": ""},
    ]
    config = TrainConfig(
        articles=[samples.write_jsonl(folder / "articles.jsonl", rows)],
        eval=samples.write_jsonl(folder / "labelled.jsonl", samples.labelled(10)),
        encoder=tiny_encoder,
        max_steps=60,
        learning_rate=3e-3,
        invented_records=40,
        validation_claims=40,
    )
    outcome = train(config)
    registry.set_alias(registry.find_version(outcome.model.reference), registry.CHAMPION, "it was promoted")
    return SimpleNamespace(config=config, outcome=outcome)


@pytest.fixture(scope="session")
def audited(client, tmp_path_factory):
    """Three wrong labels of one pattern, a wrong head, a duplicate sentence and a broken one."""
    from silversmith.flows.treebank import AuditConfig, audit

    folder, clean = tmp_path_factory.mktemp("treebank"), [trees.sentence(n) for n in [*range(400), 10]]
    clean[0][-2][0] = trees.HOSTILE
    spoiled = json.loads(json.dumps(clean))
    mislabelled = [n for n in range(20, 60) if clean[n][0][0] == "the"][:3]
    for number in mislabelled:
        spoiled[number][0][3] = "obj"
    spoiled[0][-2][2] = next(
        at for at, row in enumerate(clean[0], 1) if row[3] in ("root", "obj") and at != clean[0][-2][2]
    )
    (folder / "toy.conllu").write_text(trees.conllu(spoiled) + "1\tbroken\n")
    errors = {("s0", len(clean[0]) - 1, "head"), *((f"s{number}", 1, "label") for number in mislabelled)}
    config = AuditConfig(
        files=[str(folder / "toy.conllu")],
        encoder="none",
        out=str(folder / "out"),
        label_rounds=15,
        head_rounds=30,
    )
    return SimpleNamespace(
        outcome=audit(config),
        config=config,
        file=folder / "toy.conllu",
        out=folder / "out",
        errors=errors,
        clean=trees.conllu(clean) + "1\tbroken\n",
    )
