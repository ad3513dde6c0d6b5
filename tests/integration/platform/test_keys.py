"""A key changes with all that shapes a result, and with nothing else."""

import collections.abc
import dataclasses
import json
import pkgutil
import shutil
import subprocess
import sys
import time
import types
import typing
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from pathlib import Path
from unittest.mock import patch

import huggingface_hub.constants
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel

import samples
import silversmith.tasks
import steps
from silversmith import SilversmithError
from silversmith.infra.engine import Device, Shards, keys
from silversmith.infra.engine.jobs import holding
from silversmith.infra.engine.runner import Runner
from silversmith.infra.engine.steps import RUNNER, Step, job_keys
from silversmith.pipelines import PIPELINES
from silversmith.tasks.common.readers.ingest import read
from silversmith.tasks.common.readers.records import Request
from silversmith.tasks.common.training.revisions import pin
from silversmith.tasks.factcheck.data.article_claims import transform
from silversmith.tasks.factcheck.transforms.backtranslation import round_trips
from silversmith.tasks.treebank.config import Layout
from silversmith.tasks.treebank.data import treebanks as treebank_reading

ROOT = Path(__file__).parents[3]
MODULES = [
    one.name
    for one in pkgutil.walk_packages(silversmith.tasks.__path__, "silversmith.tasks.")
    if not one.name.endswith("pyfunc")
]
ALL_STEPS = {
    f"{name.removeprefix('silversmith.tasks.')}.{attribute}": value
    for name in MODULES
    for attribute, value in vars(import_module(name)).items()
    if isinstance(value, Step) and value.__module__ == name
}
# These only list or copy results, or decide on an alias. They have no jobs, and so nothing that is cached.
WITHOUT_JOBS = {
    name
    for name in ALL_STEPS
    if name.rpartition(".")[2]
    in ("publish", "publish_index", "register", "register_amended", "concept_names")
    or name == "factcheck.train.recalibration.calibrate"
}
# These read their input before they cut it into jobs. The retrieval tests change what they are given.
CUTTERS = {f"retrieval.{name}" for name in ("index.segments.invert", "index.update.find_changes")}
# Its `most` only sets a share, which stops at 1. `test_scanning.py` checks its results.
THIN = {"common.dataset.scan.thin"}
# These take paths. Their jobs are given the files, and other tests change those.
READERS = {name for name in ALL_STEPS if name.endswith(".read")}
# The only fields that no key holds: each says where something lies, and not what it is.
PLACES = {
    ("Shard", "url"),
    ("Folder", "url"),
    ("Device", "labelled"),
    ("Device", "awaits_gpu"),
    ("Device", "gpus"),
    ("DocumentEncoder", "folder"),
}


def values_of(kind):
    """Values with something in every collection, so that each leaf of the type can be changed."""
    origin, inner = typing.get_origin(kind) or kind, typing.get_args(kind)
    if origin in (typing.Union, types.UnionType):
        return st.one_of(values_of(one) for one in inner if one is not type(None))
    if origin is collections.abc.Callable:
        return st.just(samples.article)
    if origin is dict:
        return st.dictionaries(*map(values_of, inner), min_size=1, max_size=2)
    if origin is tuple and inner[-1] is not ...:
        return st.tuples(*map(values_of, inner))
    if origin in (list, tuple, frozenset):
        return st.lists(values_of(inner[0]), min_size=1, max_size=2).map(origin)
    if dataclasses.is_dataclass(kind):
        return st.builds(kind, **{name: values_of(one) for name, one in typing.get_type_hints(kind).items()})
    if isinstance(kind, type) and issubclass(kind, BaseModel):
        fields = {name: values_of(field.annotation) for name, field in kind.model_fields.items()}
        return st.builds(kind.model_construct, **fields)
    simple = {int: st.integers(1, 50), float: st.floats(0, 1), bool: st.booleans()}
    return st.sampled_from(inner) if origin is typing.Literal else simple.get(kind, st.text("ab", max_size=3))


def changes_of(value):
    """The value with each of its leaves changed in turn."""
    if dataclasses.is_dataclass(value):
        for name, field in vars(value).items():
            if (type(value).__name__, name) not in PLACES:
                yield from (dataclasses.replace(value, **{name: other}) for other in changes_of(field))
    elif isinstance(value, BaseModel):
        keyed = [(name, one) for name, one in value if name not in ("processes", "splits")]
        yield from (
            value.model_copy(update={name: other}) for name, one in keyed for other in changes_of(one)
        )
    elif isinstance(value, dict):
        yield from (value | {name: other} for name, one in value.items() for other in changes_of(one))
    elif isinstance(value, list | tuple):
        for at, one in enumerate(value):
            yield from (type(value)([*value[:at], other, *value[at + 1 :]]) for other in changes_of(one))
    elif isinstance(value, frozenset):
        yield value | {"another"}
    elif callable(value):
        yield samples.document
    else:
        yield (not value) if isinstance(value, bool) else value + ("x" if isinstance(value, str) else 1)


class KeyRecorder:
    """Stands in for the runner, and stops a step once it has asked for its last jobs."""

    class Recorded(Exception):
        pass

    def __init__(self):
        self.keys = []

    def run_jobs(self, function, each, shared):
        self.keys += job_keys(function, each, shared)[0]
        if function.__name__ != "_unwanted":
            raise self.Recorded
        return []


# A scan gives a small input no job, and so no key.
@patch("silversmith.tasks.common.dataset.scan.FEW_ROWS", 0)
@patch("silversmith.tasks.retrieval.index.encoding.FEW_ROWS", 0)
def keys_of(step, arguments):
    with holding(RUNNER, KeyRecorder()) as recorder, pytest.raises(KeyRecorder.Recorded):
        step.plan(step, *step.bind(*arguments))
    return recorder.keys


@pytest.mark.parametrize("name", sorted(ALL_STEPS.keys() - WITHOUT_JOBS - READERS - CUTTERS - THIN))
@settings(max_examples=4)
@given(data=st.data())
def test_every_argument_of_every_step_is_in_its_key(name, data):
    step, hints = ALL_STEPS[name], typing.get_type_hints(ALL_STEPS[name].function)
    given_shards = len(step.options.get("maps", "1")) if "schema" in step.options else 0
    kinds = [Shards if at < given_shards else hints[one] for at, one in enumerate(step.signature.parameters)]
    arguments = [data.draw(values_of(kind)) for kind in kinds]
    if step.name == "limit":
        arguments[:2] = Shards((dataclasses.replace(arguments[0].parts[0], count=9),)), 3
    key, others = keys_of(step, arguments), list(changes_of(arguments))
    assert keys_of(step, arguments) == key
    assert len(others) >= len(arguments)
    for other in others:
        assert keys_of(step, other) != key, other


@pytest.mark.parametrize("name", sorted(READERS))
def test_a_readers_key_holds_its_files_names_and_content_and_its_settings(name, tmp_path):
    (file := tmp_path / "a.tsv").write_text("one")
    request = Request(
        encoding="utf-8", adapt=samples.article, own_format=samples.article, id_maker=samples.article
    )
    if "common" in name:
        options, fewer = [request, 0], dataclasses.replace(request, fields=request.fields[:1])
        others = [[one, 0] for one in (fewer, *changes_of(dataclasses.replace(request, fields=())))]
    else:
        options = ["tree", Layout(encoding="utf-8")]
        others = [
            ["upos", options[1]],
            ["tree", Layout()],
            ["tree", Layout(encoding="utf-8", tag_names=["O"])],
        ]
    seen = [keys_of(ALL_STEPS[name], [[str(file)], *one]) for one in (options, *others)]
    file.write_text("two")
    seen.append(keys_of(ALL_STEPS[name], [[str(file)], *options]))
    seen.append(keys_of(ALL_STEPS[name], [[str(file.rename(tmp_path / "b.tsv"))], *options]))
    assert len(set(map(tuple, seen))) == len(seen)


def test_the_tests_above_find_the_steps_and_every_step_that_runs_a_network_is_given_the_device():
    assert len(ALL_STEPS) > 50
    trainings = [step for name, step in ALL_STEPS.items() if name.endswith((".train", ".pretrain"))]
    assert [typing.get_type_hints(step.function)["device"] for step in trainings] == [Device] * 4


def test_a_training_has_one_key_however_its_batches_are_shared_out():
    ways = [(steps.schedule(), Device("cuda", 1)), (steps.schedule(processes=2, splits=4), Device("cuda", 4))]
    assert len(set(keys.derive_keys(steps.fit_line, ways)[0])) == 1


def test_a_closure_has_no_key():
    with pytest.raises(TypeError, match="top level of a module"):
        keys.derive_keys(lambda: None, [()])


def test_a_new_version_of_a_library_changes_the_keys_of_the_steps_that_use_it(monkeypatch):
    def both():
        return [keys.derive_keys(one, [()])[0] for one in (transform, treebank_reading.read)]

    before, installed = both(), keys._installed
    # spaCy's own networks are thinc's, which no module of ours imports.
    monkeypatch.setattr(keys, "_installed", lambda name: ("99", []) if name == "thinc" else installed(name))
    assert [old == new for old, new in zip(before, both(), strict=True)] == [False, True]


def test_a_hub_model_is_pinned_to_its_commit_and_a_folder_to_its_content(tiny_encoder, tmp_path):
    (trip,) = round_trips(["de"], "google-t5/t5-small", tiny_encoder)
    commit = Path(
        huggingface_hub.constants.HF_HUB_CACHE, "models--google-t5--t5-small", "refs", "main"
    ).read_text()
    assert trip.out.revision == commit
    shutil.copytree(tiny_encoder, tmp_path / "copy")
    assert pin(str(tmp_path / "copy")).revision == trip.back.revision
    (tmp_path / "copy" / "model.safetensors").write_bytes(b"other weights")
    assert pin(str(tmp_path / "copy")).revision != trip.back.revision


def test_no_step_depends_on_the_code_of_another_pipeline():
    for name in ALL_STEPS.keys() - WITHOUT_JOBS:
        digests, _ = keys.code_of([ALL_STEPS[name].__module__])
        used = {part for module in digests for part in module.split(".") if part in PIPELINES}
        assert used <= {name.partition(".")[0]}, name
        assert "silversmith.pipelines" not in digests, name


EDITS = {
    "a helper": (
        "tasks/factcheck/transforms/noise.py",
        "DROP_SHARE = 0.8",
        "DROP_SHARE = 0.7",
        {"transform"},
    ),
    "a helper's helper": (
        "models/text/sentences.py",
        "MAX_CHARACTERS = 600",
        "MAX_CHARACTERS = 6",
        {"transform"},
    ),
    "a template": ("tasks/treebank/review/templates/review.js", "const", "let", {"rank"}),
    "a model's loader": ("models/keyphrases/ranking/ranker.py", "np.quantile", "np.percentile", {"predict"}),
    "a docstring": (
        "tasks/factcheck/transforms/noise.py",
        "The noisy claim",
        "The claim with its noise",
        set(),
    ),
    "a comment": ("tasks/factcheck/transforms/noise.py", "    # From the right", "\n    # Backwards", set()),
    "another pipeline": (
        "tasks/retrieval/frieren/citations.py",
        "CONTEXT_WORDS = 9",
        "CONTEXT_WORDS = 5",
        set(),
    ),
    "the list of pipelines": ("silversmith/pipelines.py", "hour=1", "hour=5", set()),
}
PRINT_KEYS = """
import json
from silversmith.infra.engine.keys import Function, derive_keys
paths = {
    "transform": "tasks.factcheck.data.article_claims:transform",
    "rank": "tasks.treebank.audit.ranking:rank",
    "predict": "models.keyphrases.extractor:load_extractor",
}
keys = {name: derive_keys(Function(f"silversmith.{path}"), [()])[0] for name, path in paths.items()}
print(json.dumps(keys))
"""


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    folder = tmp_path_factory.mktemp("checkout")
    for name in ("silversmith", "flows", "tasks", "models", "infra"):
        shutil.copytree(
            ROOT / name, folder / name, symlinks=True, ignore=shutil.ignore_patterns("__pycache__")
        )

    def keys_now():
        return json.loads(subprocess.check_output([sys.executable, "-B", "-c", PRINT_KEYS], cwd=folder))

    return folder, keys_now, keys_now()


@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_changes_the_keys_of_the_steps_that_it_can_affect(checkout, edit):
    (folder, keys_now, before), (path, old, new, expected) = checkout, EDITS[edit]
    source = (folder / path).read_text()
    assert old in source
    (folder / path).write_text(source.replace(old, new))
    after = keys_now()
    (folder / path).write_text(source)
    affected = expected | ({"predict"} if path == "models/text/sentences.py" else set())
    assert {name for name in before if before[name] != after[name]} == affected


def test_workers_with_other_code_than_the_flow_refuse_its_jobs(runner, tmp_path, monkeypatch):
    data = read([samples.write_jsonl(tmp_path / "a.jsonl", [{"text": "a"}])], Request(), 0)
    real = keys.read_module
    monkeypatch.setattr(
        keys, "read_module", lambda name: ("edited", real(name)[1]) if name == "steps" else real(name)
    )
    with pytest.raises(SilversmithError, match=r"another version of steps.*silversmith down"):
        steps.shout(data, "!")


def test_keys_can_be_derived_in_several_threads_at_once():
    class Cycle:
        """Collecting one runs Python code, which lets another thread in while the parser works."""

        def __init__(self):
            self.itself = self

        def __del__(self):
            time.sleep(0.001)

    def digest(number):
        Cycle()
        return keys._parse(Path(keys.__file__).read_bytes())[0]

    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(digest, range(60)))) == 1


def test_each_run_reads_the_code_afresh(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    found = set()
    for code in ("VALUE = 1", "VALUE = 2"):
        (tmp_path / "edited_between_runs.py").write_text(code)
        with Runner(str(tmp_path), None):
            found.update(keys.derive_keys(keys.Function("edited_between_runs:VALUE"), [()])[0])
    assert len(found) == 2
