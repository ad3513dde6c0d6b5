"""A job's key: a hash of its function, its arguments, the code that they import, and its libraries."""

import ast
import dataclasses
import json
import os
import platform
import sys
import threading
from collections.abc import Iterable, Iterator
from functools import cache, partial
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from packaging.requirements import Requirement
from pydantic import BaseModel

from silversmith.infra.engine.hashing import content_of, digest_of, fingerprint
from silversmith.infra.storage.digests import cached_on_disk

_PARSER_LOCK = threading.Lock()
# What a module parses to depends on Python, and on this file.
_PARSER = sys.version.encode() + Path(__file__).read_bytes()


@dataclasses.dataclass(frozen=True)
class Function:
    """A function as `module:name`. Its code enters a key, but is imported only when it is called."""

    path: str

    def __call__(self, *arguments: Any) -> Any:
        return resolve_name(self.path)(*arguments)


@cache
def _distributions() -> dict[str, list[str]]:
    """Each package's distributions. To install or remove one changes the time of its folder."""
    folders = [(folder, os.stat(folder).st_mtime_ns) for folder in sys.path[1:] if os.path.isdir(folder)]
    return cached_on_disk(repr(folders).encode(), metadata.packages_distributions)


def _source_file(module: str) -> Path | None:
    """Where a module's source lies. This imports nothing."""
    package, *inner = module.split(".")
    spec = find_spec(package)
    if not (spec and spec.origin):
        return None
    base = Path(spec.origin).parent.joinpath(*inner)
    files = (base / "__init__.py", base.with_suffix(".py")) if inner else (Path(spec.origin),)
    return next(filter(Path.is_file, files), None)


def _is_library(module: str) -> bool:
    package = module.partition(".")[0]
    return package != "silversmith" and (package in sys.stdlib_module_names or package in _distributions())


def _imports(node: ast.AST) -> Iterator[tuple[str, str]]:
    """Each module with a name that is taken from it. Imports inside functions count too."""
    if isinstance(node, ast.Import):
        yield from ((alias.name, "") for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        yield from ((str(node.module), alias.name) for alias in node.names)
    elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            yield from _imports(child)


def _parse(source: bytes) -> tuple[str, list[tuple[str, str]]]:
    # Steps run side by side, and Python 3.11's parser fails at random in two threads at once.
    with _PARSER_LOCK:
        tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(node):
            del node.body[0]
    return fingerprint(ast.dump(tree)), list(_imports(tree))


@cache
def read_module(module: str) -> tuple[str, list[tuple[str, str]]]:
    """The digest of a module's code and of the templates beside it, and the module's imports.

    Comments, docstrings and layout do not count. A worker reads a module once, as Python imports it once.
    """
    if not (file := _source_file(module)):
        return "not installed", []
    source = file.read_bytes()
    code, imports = cached_on_disk(source + _PARSER, partial(_parse, source))
    templates = [digest_of(one.read_bytes()) for one in sorted(file.parent.glob("templates/*"))]
    return fingerprint(code, templates), imports


def forget_code() -> None:
    """A flow's process may outlive an edit, as a notebook does, so each run reads the code afresh."""
    read_module.cache_clear()
    _imported_modules.cache_clear()


@cache
def _imported_modules(module: str) -> list[str]:
    return [
        f"{source}.{name}"
        if name and not _is_library(source) and _source_file(f"{source}.{name}")
        else source
        for source, name in read_module(module)[1]
    ]


@cache
def _installed(distribution: str) -> tuple[str, list[str]]:
    """A library's version, and the libraries that it needs."""
    for found in metadata.distributions(name=distribution):
        needs = map(Requirement, found.requires or ())
        return found.version, [one.name for one in needs if not one.marker or one.marker.evaluate()]
    return "not installed", []


def code_of(modules: Iterable[str]) -> tuple[dict[str, str], dict[str, str]]:
    """The digest of each project module that these import, directly or not, and each library's version."""
    digests, waiting, needed = {}, list(modules), list[str]()
    while waiting:
        if _is_library(module := waiting.pop()):
            needed += _distributions().get(module.partition(".")[0], [])
        elif module not in digests:
            digests[module] = read_module(module)[0]
            waiting += _imported_modules(module)
    versions = {"python": platform.python_version()}
    while needed:
        if (library := needed.pop()) not in versions:
            versions[library], more = _installed(library)
            needed += more
    return digests, versions


def _describe(value: Any, modules: set[str]) -> Any:
    """What JSON cannot say of a value by itself. The module that defines the value goes into `modules`."""
    if isinstance(value, frozenset):
        return sorted(value)
    if isinstance(value, Function):
        modules.add(value.path.partition(":")[0])
    if isinstance(value, BaseModel):
        return [type(value), {name: one for name, one in value if name not in getattr(value, "UNKEYED", ())}]
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return [type(value), content_of(value)]
    # A closure, a lambda or a bound method carries values that its name does not show.
    if "<" in getattr(value, "__qualname__", "<") or hasattr(value, "__func__"):
        raise TypeError(
            f"A step's key cannot be derived from {value!r}. Give it JSON values, settings, "
            "and dataclasses and functions from the top level of a module."
        )
    modules.add(value.__module__)
    return f"{value.__module__}.{value.__qualname__}"


def derive_keys(shared: Any, each: Iterable[Any]) -> tuple[list[str], dict[str, str]]:
    """A key for each job, from what all share and what it is given alone; and the digests of their code."""
    modules: set[str] = set()

    def described(value: Any) -> str:
        return digest_of(json.dumps(value, default=lambda inner: _describe(inner, modules)).encode())

    common, own = described(shared), list(map(described, each))
    digests, versions = code_of(modules)
    common = fingerprint(common, digests, versions)
    return [fingerprint(common, one) for one in own], digests
