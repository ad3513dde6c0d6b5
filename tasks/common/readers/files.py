"""Forward the imports that have not yet moved to `opening`, `decoding` and `compression`."""

# ruff: noqa: F401
import sys

from silversmith.tasks.common.readers.compression import compression_of
from silversmith.tasks.common.readers.decoding import UTF8_ONLY, open_text, start_of
from silversmith.tasks.common.readers.opening import File, open_bytes, open_seekable

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd
