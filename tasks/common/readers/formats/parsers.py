"""Forward the imports that have not yet moved to `decoding` and `formats`."""

# ruff: noqa: F401
from silversmith.tasks.common.readers.decoding import bounded_lines, whole_text
from silversmith.tasks.common.readers.formats import Parsed
