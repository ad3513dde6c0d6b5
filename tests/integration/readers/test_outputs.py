"""No command replaces what it reads, or a user's own file."""

import json
import resource
import shutil
import subprocess
import sys

import pyarrow.parquet as pq
import pytest

import samples
import silversmith
import trees

pytestmark = pytest.mark.usefixtures("client")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def work(client, trained, retrieval, papers, tmp_path_factory):
    """A sample, an index, an exported checker, and some inputs."""
    from silversmith.flows.retrieval import IndexConfig, SampleConfig, index, sample
    from silversmith.tasks.common.registry.lookup import export_model

    folder = tmp_path_factory.mktemp("work")
    sample(SampleConfig(papers=[str(papers)], size=20, out=str(folder / "pv")))
    index(IndexConfig(corpus=[str(folder / "pv")], out=str(folder / "ix"), model="retrieval"))
    export_model("factcheck", folder / "fc")
    samples.write_jsonl(folder / "pairs.jsonl", samples.labelled(1))
    (folder / "link.jsonl").symlink_to(folder / "pairs.jsonl")
    (folder / "c.json").write_text("{}")
    return folder


@pytest.fixture
def apply(cli, tmp_path):
    """Two files, of which the second is the larger, and a decision about each."""
    decisions = []
    for name, count in (("a.conllu", 1), ("b.conllu", 50)):
        (tmp_path / name).write_text(trees.conllu(map(trees.sentence, range(count))))
        form, _, head, label = trees.sentence(0)[0]
        decisions.append(
            {"file": name, "sent_id": "s0", "token_id": 1, "form": form, "head": head, "label": label}
        )

    def arguments(label):
        file = samples.write_jsonl(tmp_path / "d.jsonl", [one | {"new_label": label} for one in decisions])
        return [
            "treebank",
            "apply",
            *sorted(tmp_path.glob("*.conllu")),
            "--decisions",
            file,
            "--out",
            tmp_path / "out",
        ]

    return arguments


@pytest.mark.parametrize(
    "command",
    [
        "retrieval vocab pv --out pv",
        "retrieval sample pv --out pv",
        "retrieval mine pairs.jsonl --exclude pv --out pv/",
        "retrieval sample pv/_cited --out pv",
        "retrieval search ix reefs --html ix/index.json",
        "retrieval search ix --queries pairs.jsonl --out pairs.jsonl",
        "retrieval export ix --out ix/index.json",
        "retrieval export ix --out {postings}",
        "retrieval index {part} --out ix",
        "retrieval keyphrases *.jsonl --out pairs.jsonl",
        "factcheck check pairs.jsonl --model fc --out fc/silversmith.json",
        "factcheck check pairs.jsonl --model fc --html fc/tokenizer.json",
        "factcheck check pairs.jsonl --model fc --distributed --out fc/config.json",
        "factcheck check pairs.jsonl --out link.jsonl",
        "factcheck check pairs.jsonl --out new.jsonl --html new.jsonl",
        "factcheck check pairs.jsonl --config c.json --out c.json",
        "factcheck check --source c.json --claim x --html c.json",
        "keyphrases extract . --out pairs.jsonl",
    ],
)
def test_an_output_that_the_command_reads_is_refused(cli, work, monkeypatch, command):
    monkeypatch.chdir(work)
    before, files = contents(work), {"postings": "ix/data-*/terms.npy", "part": "ix/data-*/documents.arrow"}
    command = command.format(**{name: next(work.glob(pattern)) for name, pattern in files.items()})
    assert "also an input or another output" in cli(*command.split(), status=2).err
    assert contents(work) == before


def test_a_flow_that_is_called_from_python_has_the_same_guard(work):
    from silversmith.flows.retrieval import SampleConfig, sample

    with pytest.raises(silversmith.SilversmithError, match="also an input"):
        sample(SampleConfig(papers=[str(work / "pv")], out=str(work / "pv")))


def test_a_result_may_lie_beside_an_index_or_a_model_and_be_written_again(cli, work, tmp_path):
    for name in ("ix", "fc"):
        shutil.copytree(work / name, tmp_path / name)
    for query in ("reefs", "nurses"):
        cli("retrieval", "search", tmp_path / "ix", query, "--html", tmp_path / "ix" / "hits.html")
        cli(
            "factcheck",
            "check",
            work / "pairs.jsonl",
            "--model",
            tmp_path / "fc",
            "--out",
            tmp_path / "fc" / "v.jsonl",
        )
    assert "nurses" in (tmp_path / "ix" / "hits.html").read_text()


def test_an_index_in_its_own_corpus_folder_does_not_read_itself(cli, client, tmp_path):
    for count in (10, 7):
        samples.write_jsonl(tmp_path / "papers.jsonl", samples.articles(count))
        cli("retrieval", "index", tmp_path, "--model", "fast", "--out", tmp_path)
        assert len(silversmith.open_index(tmp_path)) == count


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("factcheck synthesize a.jsonl", "_manifest.json"),
        ("factcheck synthesize a.jsonl", "_rejects.jsonl"),
        ("retrieval sample a.jsonl", "_cited/_manifest.json"),
        ("treebank audit a.conllu", "report.html"),
        ("treebank audit a.conllu", "scores.parquet"),
        ("treebank apply a.conllu --decisions d.jsonl", "a.conllu"),
        ("retrieval index a.jsonl --model bm25", "index.json"),
    ],
)
def test_a_users_file_in_an_out_folder_is_kept(cli, tmp_path, monkeypatch, command, name):
    monkeypatch.chdir(tmp_path)
    samples.write_jsonl(tmp_path / "a.jsonl", samples.articles(3))
    (tmp_path / "a.conllu").write_text(trees.conllu([trees.sentence(0)]))
    (tmp_path / "d.jsonl").touch()
    (own := tmp_path / "out" / name).parent.mkdir(parents=True)
    own.write_text('{"mine": true}')
    assert name in cli(*command.split(), "--out", "out", status=2).err
    assert contents(tmp_path / "out") == {own: b'{"mine": true}'}


def test_apply_replaces_its_own_copies_until_someone_edits_one(cli, apply, tmp_path):
    for label in ("first", "second"):
        cli(*apply(label))
    copy = tmp_path / "out" / "b.conllu"
    assert "\tsecond\t" in copy.read_text()
    copy.write_text(copy.read_text() + "# checked\n")
    before = contents(tmp_path / "out")
    assert "b.conllu has been edited" in cli(*apply("third"), status=2).err
    assert contents(tmp_path / "out") == before


@pytest.mark.parametrize("size", [20, 10])
def test_a_shard_that_was_edited_in_place_is_kept(cli, work, papers, tmp_path, size):
    shard = next(shutil.copytree(work / "pv", tmp_path / "pv").glob("part-*"))
    pq.write_table(pq.read_table(shard).slice(1), shard)
    before = contents(shard.parent)
    said = cli("retrieval", "sample", papers, "--size", size, "--out", shard.parent, status=2).err
    assert f"{shard.name} has been edited" in said
    assert contents(shard.parent) == before


def test_apply_writes_no_file_if_one_does_not_fit(apply, tmp_path):
    done = subprocess.run(
        [sys.executable, "-B", "-m", "silversmith", *apply("dep")],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000)),
        capture_output=True,
        text=True,
    )
    assert (done.returncode, "b.conllu" in done.stderr, contents(tmp_path / "out")) == (2, True, {})


def test_a_folder_with_no_ledger_is_refused_as_an_output_and_read_as_an_input(cli, papers, tmp_path):
    shutil.unpack_archive(
        samples.__file__.replace("samples.py", "stored/0.1.0.tar.xz"), tmp_path, filter="data"
    )
    before = contents(stored := tmp_path / "papers")
    said = cli("retrieval", "sample", papers, "--size", 20, "--out", stored, status=2).err
    assert "_manifest.json is not on record as a run's output" in " ".join(said.split())
    assert contents(stored) == before
    cli("retrieval", "sample", stored, "--out", tmp_path / "again")
    old, new = (json.loads((tmp_path / name / "_manifest.json").read_text()) for name in ("papers", "again"))
    assert new["rows"] == old["rows"] > 0


def test_an_audit_that_has_no_ledger_is_kept(cli, audited, tmp_path):
    out = shutil.copytree(audited.out, tmp_path / "audit", ignore=shutil.ignore_patterns(".*"))
    before = contents(out)
    assert "choose another --out" in cli("treebank", "audit", audited.file, "--out", out, status=2).err
    assert contents(out) == before


def test_a_workbook_is_refused(cli):
    assert "End the name in .csv" in cli("keyphrases", "extract", "a.txt", "--out", "a.xlsx", status=2).err
