"""Paths and URLs as strings."""

import os
import re

# The output file that stands for stdout.
PIPE = "-"

# In Azure's URLs, what stands before the @ is a container.
_USERINFO = re.compile(r"(?<=://)(?<!abfs://)(?<!abfss://)(?:[^/\s:]*:(?!\d+/)\S*|[^/\s]*)@")
_QUERY = re.compile(r"(https?://[^\s?]*)\?[^\s'\"]*")


def is_remote(url: str) -> bool:
    return "://" in url and not url.startswith("file://")


def is_web(url: str) -> bool:
    return url.startswith(("http://", "https://"))


def absolute(url: str) -> str:
    """A form that means the same in every process, whatever its working folder."""
    if is_remote(url):
        return url.rstrip("/")
    return os.path.abspath(os.path.expanduser(url.removeprefix("file://")))


def redact(text: str) -> str:
    """The text without the passwords and signed queries of the URLs in it."""
    return _QUERY.sub(r"\1", _USERINFO.sub("", text))


def name_of(url: str) -> str:
    return redact(url).rpartition("/")[2]
