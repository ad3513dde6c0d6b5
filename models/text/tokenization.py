"""spaCy's tokens, at a cost that is linear in the length of the text.

spaCy takes one sign at a time off the ends of whatever lies between two spaces, and searches all that is left
for the next. That takes seconds for a few thousand signs, so it is never given many without a space.
"""

import re
from collections.abc import Iterator
from typing import Any

_MOST_SIGNS = 32
_SIGN, _LETTER = r"(?:[^\w\s]|_)", r"[^\W_]"
_CROWDED = re.compile(rf"(?<!\S)(?:{_LETTER}*+{_SIGN}){{{_MOST_SIGNS + 1}}}\S*")
_PART = re.compile(
    rf"(?P<rule>{_SIGN}{{{_MOST_SIGNS + 1},}})"
    rf"|(?:{_LETTER}++|(?!{_SIGN}{{{_MOST_SIGNS + 1}}}){_SIGN}){{1,{_MOST_SIGNS}}}"
)


def _parts(nlp: Any, text: str) -> Iterator[Any]:
    """Docs that make up the text. A long row of signs, such as a ruled line, is one token."""
    from spacy.tokens import Doc

    done = 0
    for crowded in _CROWDED.finditer(text):
        yield nlp.make_doc(text[done : crowded.start()])
        for part in _PART.finditer(crowded[0]):
            yield Doc(nlp.vocab, [part[0]], [False]) if part["rule"] else nlp.make_doc(part[0])
        done = crowded.end()
    yield nlp.make_doc(text[done:])


def tokenised(nlp: Any, text: str) -> Any:
    """The Doc that `nlp.make_doc` gives, unless the text has very many signs with no space between them."""
    from spacy.tokens import Doc

    if not _CROWDED.search(text):
        return nlp.make_doc(text)
    return Doc.from_docs(list(_parts(nlp, text)), ensure_whitespace=False, attrs=["NORM", "SPACY"])
