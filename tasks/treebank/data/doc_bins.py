"""Read the entities of spaCy's binary `DocBin` files, and write corrected ones back.

A file is converted to JSON Lines of texts, tokens and spans, in which each document is one line.
"""

import json
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from silversmith.errors import SilversmithError
from silversmith.tasks.common.readers.opening import File, open_bytes

if TYPE_CHECKING:
    from spacy.tokens import Doc, DocBin

# A DocBin is a zlib stream. No UTF-8 text starts with these bytes.
_START = b"x\x9c"
# spaCy's codes for ENT_IOB.
_INSIDE, _OUTSIDE, _BEGIN = 1, 2, 3


def is_doc_bin(file: File) -> bool:
    with open_bytes(file) as stream:
        return bool(stream.read(len(_START)) == _START)


def _load(file: File) -> tuple["DocBin", list["Doc"]]:
    from spacy.tokens import DocBin
    from spacy.vocab import Vocab

    with open_bytes(file) as stream:
        content = stream.read()
    try:
        doc_bin = DocBin().from_bytes(content)
        return doc_bin, list(doc_bin.get_docs(Vocab()))
    except (ValueError, KeyError, TypeError) as error:
        raise SilversmithError(f"{file.shown} is not a whole DocBin. Save it again from spaCy.") from error


def _record(doc: "Doc") -> dict[str, Any]:
    """Lay out a document as Prodigy does. One with no entity annotation, not even an O, is not audited."""
    return {
        "text": doc.text,
        "tokens": [{"start": token.idx, "end": token.idx + len(token), "text": token.text} for token in doc],
        "spans": [
            {"start": span.start_char, "end": span.end_char, "label": span.label_} for span in doc.ents
        ],
        "answer": "accept" if doc.has_annotation("ENT_IOB") else "ignore",
    }


def as_json_lines(file: File) -> str:
    """Return the documents of a DocBin as JSON Lines."""
    _, docs = _load(file)
    if not any(doc.ents for doc in docs):
        raise SilversmithError(
            f"{file.shown} has no entities in `doc.ents`. Copy any from `doc.spans` there."
        )
    return "".join(json.dumps(_record(doc)) + "\n" for doc in docs)


def _changed_tokens(doc: "Doc", spans: list[dict[str, Any]]) -> Iterator[tuple[int, int, str]]:
    """Yield the index, ENT_IOB code and type of each token in an entity that is removed, and then added."""
    before = {(span.start_char, span.end_char, span.label_) for span in doc.ents}
    after = {(span["start"], span["end"], span["label"]) for span in spans}
    for start, end, _ in before - after:
        yield from ((token.i, _OUTSIDE, "") for token in doc.char_span(start, end) or ())
    for start, end, label in after - before:
        for at, token in enumerate(doc.char_span(start, end) or ()):
            yield token.i, _INSIDE if at else _BEGIN, label


def with_entities(file: File, json_lines: str) -> bytes:
    """Return a DocBin's bytes with the entities of `json_lines`, an edited result of `as_json_lines`.

    The arrays are edited in place, so that every other attribute, span group and user's datum stays.
    """
    from spacy.attrs import ENT_ID, ENT_IOB, ENT_KB_ID, ENT_TYPE

    doc_bin, docs = _load(file)
    doc_bin.store_user_data = any(data is not None for data in doc_bin.user_data)
    for number, (doc, line) in enumerate(zip(docs, json_lines.splitlines(), strict=True)):
        tokens = doc_bin.tokens[number] = doc_bin.tokens[number].copy()
        for at, code, label in _changed_tokens(doc, json.loads(line)["spans"]):
            doc_bin.strings.add(label)
            # A link to a knowledge base was about the former entity.
            values = {ENT_IOB: code, ENT_TYPE: doc.vocab.strings[label], ENT_KB_ID: 0, ENT_ID: 0}
            for column, attribute in enumerate(doc_bin.attrs):
                tokens[at, column] = values.get(attribute, tokens[at, column])
    return doc_bin.to_bytes()
