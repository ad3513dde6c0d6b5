"""Forward the imports that have not yet moved to `opening` and `decoding`."""

# ruff: noqa: F401
from silversmith.tasks.common.readers.decoding import UTF8_ONLY, open_text, start_of
from silversmith.tasks.common.readers.opening import File, open_bytes, open_seekable
