"""Forward the imports that have not yet moved to `extensions`."""

# ruff: noqa: F401
from silversmith.tasks.common.readers.extensions import (
    ENTITY_FILES,
    JSON,
    PAGES,
    SUFFIXES,
    TABLES,
    TEXTS,
    TREEBANKS,
)
