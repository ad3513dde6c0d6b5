"""A key changes with the code and the libraries that a function uses, and with nothing else."""

import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from silversmith.infra.engine import keys

PACKAGE = {
    "__init__.py": "",
    "noise.py": '"""Add noise."""\nfrom toy import sentences\n\n# From the right.\nSHARE = 0.8\n',
    "sentences.py": "import spacy\n\nLONGEST = 600\n",
    "transform.py": "from toy.noise import SHARE\n",
    "loader.py": "def load():\n    import toy.sentences\n",
    "review/__init__.py": "",
    "review/page.py": "from typing import TYPE_CHECKING\n\nif TYPE_CHECKING:\n    import toy.noise\n",
    "review/templates/page.js": "const rows = [];\n",
    "unused.py": "WORDS = 9\n",
}


@pytest.fixture
def package(tmp_path, monkeypatch):
    for name, source in PACKAGE.items():
        (file := tmp_path / "toy" / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    return tmp_path / "toy"


def current_keys():
    keys.forget_code()
    modules = ("transform", "loader", "review.page")
    return {module: keys.derive_keys(keys.Function(f"toy.{module}:run"), [()])[0] for module in modules}


def changed_since(before):
    return {module for module, key in current_keys().items() if key != before[module]}


@pytest.mark.parametrize(
    ("name", "old", "new", "affected"),
    [
        pytest.param("noise.py", "0.8", "0.7", {"transform"}, id="a helper"),
        pytest.param("sentences.py", "600", "6", {"transform", "loader"}, id="a helper's helper"),
        pytest.param("review/templates/page.js", "const", "let", {"review.page"}, id="a template"),
        pytest.param("noise.py", "Add noise", "Corrupt", set(), id="a docstring"),
        pytest.param("noise.py", "# From the right", "\n# Backwards", set(), id="a comment"),
        pytest.param("unused.py", "9", "5", set(), id="a module that nothing imports"),
    ],
)
def test_an_edit_changes_only_the_keys_that_it_can_affect(package, name, old, new, affected):
    before = current_keys()
    assert old in PACKAGE[name]
    (package / name).write_text(PACKAGE[name].replace(old, new))
    assert changed_since(before) == affected


def test_a_new_version_of_a_library_changes_the_keys_of_the_code_that_uses_it(package, monkeypatch):
    before, installed = current_keys(), keys._installed
    # The package imports spaCy, which in turn needs thinc.
    monkeypatch.setattr(keys, "_installed", lambda name: ("99", []) if name == "thinc" else installed(name))
    assert changed_since(before) == {"transform", "loader"}


def test_a_closure_has_no_key():
    with pytest.raises(TypeError, match="top level of a module"):
        keys.derive_keys(lambda: None, [()])


def test_keys_can_be_derived_in_several_threads_at_once():
    class Cycle:
        """Collecting a cycle runs Python code, which lets another thread in while the parser works."""

        def __init__(self):
            self.itself = self

        def __del__(self):
            time.sleep(0.001)

    def digest(number):
        Cycle()
        return keys._parse(Path(keys.__file__).read_bytes())[0]

    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(digest, range(60)))) == 1
