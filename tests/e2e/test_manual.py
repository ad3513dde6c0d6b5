"""The commands, flags, Python names, files and links that the manual shows must exist."""

import dataclasses
import inspect
import re
import shlex
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name

import pytest

import silversmith
from silversmith.cli import app
from silversmith.pipelines import PIPELINES

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/**/*.md"))]
MANUAL = "\n".join(page.read_text() for page in PAGES)

# What docs/python.md promises. A name may be added here, and is removed only with an upgrade step.
MEMBERS = {
    "factcheck.checker:Checker": "check check_many",
    "treebank.auditor:Auditor": "audit",
    "keyphrases.extractor:Extractor": "extract extract_many results",
    "retrieval.encoders.base:Encoder": "encode encode_many keyphrases",
    "retrieval.search.searcher:Index": "search like rank",
}
FLOWS = {
    "factcheck": "synthesize train calibrate check",
    "treebank": "audit",
    "keyphrases": "train extract",
    "retrieval": "sample vocab mine train index evaluate",
}


def commands(group=app):
    for name in group:
        if not name.startswith("-"):
            yield from commands(group[name])
    if group.default_command:
        yield group


def test_every_command_line_parses():
    scripts = "".join(re.findall(r"(?s)```sh\n(.*?)```", MANUAL)).replace("\\\n", "")
    lines = re.findall(r"(?m)^silversmith (.*)", scripts)
    assert len(lines) > 20
    for line in lines:
        words = shlex.split(line.replace("--help-all", "--help"), comments=True)
        app.parse_args(words, exit_on_error=False, print_error=False)


def test_every_flag_exists():
    known = {
        name for command in commands() for one in command.assemble_argument_collection() for name in one.names
    }
    scripts = [*ROOT.glob("benchmarks/**/*.py"), ROOT / ".ci" / "installed"]
    known |= {"--help", "--help-all", *re.findall(r"--[a-z][\w-]*", "".join(map(Path.read_text, scripts)))}
    shown = set(re.findall(r"`(--[a-z][\w-]*)", MANUAL))
    assert len(shown) > 100
    assert shown - known == set()


def test_every_python_name_exists():
    names = set(re.findall(r"(?<![\w./-])silversmith(?:\.[a-z_]\w*)+\b(?!\.?<)", MANUAL)) - {
        "silversmith.json"
    }
    assert len(names) > 5
    assert all(resolve_name(name) for name in names)


def test_every_source_file_and_link_exists():
    paths = set(re.findall(r"`((?:flows|tasks|models|infra|silversmith|benchmarks|tests)/[\w/.]*)`", MANUAL))
    assert [path for path in paths if "NAME" not in path and not (ROOT / path).exists()] == []
    broken = []
    for page in [*PAGES, ROOT / "CHANGELOG.md"]:
        for path, anchor in re.findall(r"\]\((?!http)([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
            target = page.parent / path if path else page
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text()) if anchor and target.exists() else []
            anchors = {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
            if not target.exists() or (anchor and anchor not in anchors):
                broken.append((page.name, path, anchor))
    assert broken == []


def public_functions():
    yield from (silversmith.load, silversmith.open_index)
    for owner, names in MEMBERS.items():
        yield from (getattr(resolve_name(f"silversmith.models.{owner}"), name) for name in names.split())
    for pipeline, names in FLOWS.items():
        module = import_module(f"silversmith.flows.{pipeline}")
        for name in names.split():
            assert getattr(module, f"{name.title()}Config")
            yield getattr(module, name).fn


def test_every_public_function_documents_its_arguments_result_and_an_example():
    assert FLOWS.keys() == PIPELINES.keys()
    lacking = [
        (function.__qualname__, part)
        for function in map(inspect.unwrap, public_functions())
        for part in ("Args:", "Returns:", ">>> ", *inspect.signature(function).parameters.keys() - {"self"})
        if part not in (function.__doc__ or "")
    ]
    assert lacking == []


@pytest.mark.parametrize(
    "result",
    [
        "models.factcheck.verdicts:Verdict",
        "models.treebank.findings:Finding",
        "models.keyphrases.extractor:Keyphrase",
        "models.retrieval.search.hits:Hit",
        "flows.runtime.outcome:Outcome",
    ],
)
def test_every_public_result_documents_its_fields(result):
    kind = resolve_name(f"silversmith.{result}")
    assert [field.name for field in dataclasses.fields(kind) if f"{field.name}:" not in kind.__doc__] == []
