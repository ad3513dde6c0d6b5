"""Derive a job's cache key from its function, its arguments, and the code and libraries they use."""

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
# The results of parsing source files are cached on disk. This value goes into their cache keys, so that the
# files are parsed again whenever Python's version or this module changes.
_PARSER = sys.version.encode() + Path(__file__).read_bytes()


@dataclasses.dataclass(frozen=True)
class Function:
    """A function given as `module:name`, which is imported only when it is called.

    When it is passed to a step, the module's source code becomes part of the step's cache key, so editing the
    module makes the step run again.
    """

    path: str

    def __call__(self, *arguments: Any) -> Any:
        return resolve_name(self.path)(*arguments)


@cache
def _distributions() -> dict[str, list[str]]:
    """Map each import name to the installed distributions that provide it, such as `yaml` to PyYAML.

    The scan is slow, so the result is cached on disk. The cache key includes the modification times of the
    folders on `sys.path`, which change when a package is installed or removed.
    """
    folders = [(folder, os.stat(folder).st_mtime_ns) for folder in sys.path[1:] if os.path.isdir(folder)]
    return cached_on_disk(repr(folders).encode(), metadata.packages_distributions)


def _source_file(module: str) -> Path | None:
    """Return the path of a module's source file, without importing the module."""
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
    """Yield `(module, imported name)` for each import, including imports inside functions.

    The name is empty for a plain `import module`. Imports under `if TYPE_CHECKING` are skipped.
    """
    if isinstance(node, ast.Import):
        yield from ((alias.name, "") for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        yield from ((str(node.module), alias.name) for alias in node.names)
    elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            yield from _imports(child)


def _parse(source: bytes) -> tuple[str, list[tuple[str, str]]]:
    """Return a hash of the source's syntax tree without its docstrings, and the source's imports."""
    # Steps run in parallel threads, and Python 3.11's parser is not thread-safe.
    with _PARSER_LOCK:
        tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(node):
            del node.body[0]
    return fingerprint(ast.dump(tree)), list(_imports(tree))


@cache
def read_module(module: str) -> tuple[str, list[tuple[str, str]]]:
    """Return `(hash of a module's code, the module's imports)`, for use in cache keys.

    The hash ignores comments, docstrings and formatting. It includes the files of any `templates` or
    `examples` folder beside the module. Each process computes it only once, so a running worker keeps the old
    hash after the file is edited.
    """
    if not (file := _source_file(module)):
        return "not installed", []
    source = file.read_bytes()
    code, imports = cached_on_disk(source + _PARSER, partial(_parse, source))
    data = [*sorted(file.parent.glob("templates/**/*.*")), *sorted(file.parent.glob("examples/*"))]
    return fingerprint(code, [digest_of(other.read_bytes()) for other in data]), imports


def forget_code() -> None:
    """Clear the cached hashes of source files, since a notebook user may edit code between two runs."""
    read_module.cache_clear()
    _imported_modules.cache_clear()


@cache
def _imported_modules(module: str) -> list[str]:
    """Return the modules that a module imports. `from a import b` gives `a.b` if that is a module."""
    return [
        f"{source}.{name}"
        if name and not _is_library(source) and _source_file(f"{source}.{name}")
        else source
        for source, name in read_module(module)[1]
    ]


@cache
def _installed(distribution: str) -> tuple[str, list[str]]:
    """Return an installed library's version, and the names of the libraries that it requires."""
    for found in metadata.distributions(name=distribution):
        needs = map(Requirement, found.requires or ())
        return found.version, [need.name for need in needs if not need.marker or need.marker.evaluate()]
    return "not installed", []


def code_of(modules: Iterable[str]) -> tuple[dict[str, str], dict[str, str]]:
    """Find all the code that these modules depend on, by following their imports transitively.

    Return two dicts: the hash of each project module that is reached, and the version of each library.
    """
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
    """Convert a value that JSON cannot encode, such as a function or a dataclass, so that it can be hashed.

    The hash goes into a job's cache key. The module that defines the function or class is added to `modules`,
    so that the caller can hash its source code too.
    """
    if isinstance(value, frozenset):
        return sorted(value)
    if isinstance(value, partial):
        return [value.func, value.args, value.keywords]
    if isinstance(value, Function):
        modules.add(value.path.partition(":")[0])
    if isinstance(value, BaseModel):
        return [
            type(value),
            {name: setting for name, setting in value if name not in getattr(value, "UNKEYED", ())},
        ]
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return [type(value), content_of(value)]
    # A function is hashed by its qualified name. Refuse closures, lambdas and bound methods, because two of
    # them can have the same name and still behave differently.
    if "<" in getattr(value, "__qualname__", "<") or hasattr(value, "__func__"):
        raise TypeError(
            f"A step's key cannot be derived from {value!r}. Give it JSON values, settings, "
            "and dataclasses and functions from the top level of a module."
        )
    modules.add(value.__module__)
    return f"{value.__module__}.{value.__qualname__}"


def derive_keys(shared: Any, each: Iterable[Any]) -> tuple[list[str], dict[str, str]]:
    """Return a cache key for each job, and `{module name: hash}` for the source code that the jobs use.

    `shared` holds the function and the arguments that all the jobs have in common. The argument `each` has
    one element per job, with that job's own arguments.
    """
    modules: set[str] = set()

    def digest(value: Any) -> str:
        return digest_of(json.dumps(value, default=lambda inner: _describe(inner, modules)).encode())

    common, per_job = digest(shared), list(map(digest, each))
    digests, versions = code_of(modules)
    common = fingerprint(common, digests, versions)
    return [fingerprint(common, job) for job in per_job], digests
