"""Load spaCy's English pipeline. It is not on PyPI, so it is downloaded to SILVERSMITH_HOME on first use."""

import importlib.util
import shutil
import subprocess
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from silversmith.errors import SilversmithError
from silversmith.infra.settings import cached_folder
from silversmith.spacy_loading import has_met_many_words, load_pipeline

NAME, VERSION = "en_core_web_sm", "3.8.0"

_FOLDER = f"{NAME}-{VERSION}"
_TIMEOUT_SECONDS = 600


def _download_commands(target: Path) -> Iterator[list[str]]:
    """Yield alternative commands that download spaCy's English model: conda's first, then spaCy's own."""
    for program in ("micromamba", "mamba", "conda"):
        if shutil.which(program):
            channel = ["--override-channels", "-c", "conda-forge", f"spacy-model-{NAME}={VERSION}"]
            yield [program, "create", "-y", "--no-deps", "-p", str(target / program), *channel]
    spacy_download = [sys.executable, "-m", "spacy", "download", "--direct", _FOLDER]
    yield [*spacy_download, "--no-deps", "--target", str(target / "pip")]


def _fetch(scratch: Path) -> Path:
    """Download spaCy's English model into `scratch`, trying each installer in turn, and return its folder."""
    failures = []
    for command in _download_commands(scratch):
        try:
            done = subprocess.run(command, capture_output=True, text=True, timeout=_TIMEOUT_SECONDS)
        except subprocess.TimeoutExpired:
            cause = f"no answer in {_TIMEOUT_SECONDS} s"
        else:
            if done.returncode == 0 and (config := next(scratch.rglob(f"{_FOLDER}/config.cfg"), None)):
                return config.parent
            cause = (done.stderr or done.stdout).strip().rpartition("\n")[2]
        failures.append(f"  {Path(command[0]).name}: {cause[:200]}")
    raise SilversmithError(
        "\n".join([f"Could not download spaCy's English model, {NAME}.", *failures])
        + f"\nWith a connection, run: {sys.executable} -m spacy download {NAME}"
    )


def english_folder() -> Path:
    """Return the folder of spaCy's en_core_web_sm. If not installed, it is downloaded to SILVERSMITH_HOME."""
    package = importlib.util.find_spec(NAME)
    if package and package.origin and (installed := Path(package.origin).parent / _FOLDER).exists():
        return installed
    return cached_folder("spacy", _FOLDER, _fetch)


@cache
def _loaded(*excluded: str) -> Any:
    return load_pipeline(english_folder(), ["senter", *excluded])


def english(*excluded: str) -> Any:
    """Return spaCy's English pipeline without the `excluded` components.

    The pipeline is cached in the process, and is loaded again when its vocabulary has grown too large.
    """
    if has_met_many_words(_loaded(*excluded)):
        _loaded.cache_clear()
    return _loaded(*excluded)
