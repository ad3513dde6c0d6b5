"""The command line of the benchmarks that build indexes, and can keep them for the next run."""

import argparse
import tempfile
from contextlib import contextmanager
from pathlib import Path

from benchmarks.harness import platform


def parser_for(description, parts=()):
    """Return a parser of the data folder, the parts to run, and --indexes."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path)
    if parts:
        parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--indexes", type=Path, help="Keep the indexes in this folder, for the next run.")
    return parser


@contextmanager
def index_folder(arguments):
    """Start the platform, and provide the folder that --indexes names, or else a temporary one."""
    with platform(), tempfile.TemporaryDirectory() as temporary:
        (folder := arguments.indexes or Path(temporary)).mkdir(parents=True, exist_ok=True)
        yield folder
