"""Make inputs of any size from varied copies of public data. A copy is one file, or one file of each kind."""

import gzip
import json
import re
import string
import zlib
from functools import cache
from itertools import count, islice

NEWS = ("cnn_train", "mixed_train", "cnn_val")
LONG_WORD = re.compile(r"\b[a-zA-Z][a-z]{6,}\b")


def read(file):
    with gzip.open(file, "rt") as lines:
        return list(map(json.loads, lines))


def write(file, rows):
    with gzip.open(file, "wt", compresslevel=1) as stream:
        stream.writelines(json.dumps(row) + "\n" for row in rows)


def respeller(number):
    """Return a function that changes two letters in a tenth of a text's long words, for copy `number`.

    The vocabulary then grows with the copies, while character offsets stay valid.
    """
    letters = string.ascii_lowercase[number % 26] + string.ascii_lowercase[number // 26 % 26]

    @cache
    def respelled(word):
        return word[:2] + letters + word[4:] if zlib.crc32(word.lower().encode(), number) % 10 == 0 else word

    return lambda text: LONG_WORD.sub(lambda match: respelled(match[0]), text) if number and text else text


def endless(rows):
    """Yield the rows for ever: first unchanged, and then in copies with new ids and some respelled words."""
    for number in count():
        respell = respeller(number)
        for at, row in enumerate(rows):
            yield {name: respell(row[name]) for name in ("title", "text") if name in row} | {
                "id": f"{number}-{at}"
            }


def articles(data):
    return endless([row for name in NEWS for row in read(data / "news" / f"{name}.jsonl.gz")])


def abstracts(data):
    return endless([row for row in read(data / "retrieval" / "acm-cr" / "corpus.jsonl.gz") if row["text"]])


def write_copies(rows, size, copies, folder):
    for number in range(copies):
        write(folder / f"{number:03}-rows.jsonl.gz", islice(rows, size))


def _varied_paper(value, number, respell, name=None):
    if isinstance(value, dict):
        return {key: _varied_paper(inner, number, respell, key) for key, inner in value.items()}
    if isinstance(value, list):
        return [_varied_paper(inner, number, respell, name) for inner in value]
    if value and name in ("paper_id", "link", "outbound_citations"):
        return f"{value}-{number}"
    return respell(value) if name in ("title", "abstract", "text") else value


def write_cited_papers(data, copies, folder):
    """Write copies of ScisummNet, in each of which the papers cite only that copy's papers."""
    for name in ("metadata", "pdf_parses"):
        rows = read(data / "papers" / "acl" / f"{name}.jsonl.gz")
        for number in range(copies):
            respell = respeller(number)
            write(
                folder / f"{number:03}-{name}.jsonl.gz", (_varied_paper(row, number, respell) for row in rows)
            )
